package notify

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/scaler"
)

// A sender does this replica's work for one receiver.
type sender struct {
	opts       Options
	logger     *slog.Logger
	configured atomic.Pointer[configured]

	// err is the Error of the record. The counts are of this replica's attempts.
	err                    atomic.Pointer[string]
	sent, retried, dropped atomic.Int64

	// busy is held during a step, and guards the rest.
	busy   sync.Mutex
	record sharedRecord
	// sawFiring holds the fingerprints of the record's alerts that have fired on this replica.
	sawFiring map[string]bool
	// unsettled puts the last attempt into the record. It is nil once that is done.
	unsettled func(*record)
}

// configured is a receiver's settings, and when they were loaded.
type configured struct {
	*Receiver
	at time.Time
}

func newSender(r *Receiver, opts Options) *sender {
	logger := opts.Logger.With("receiver", r.Name)
	return &sender{opts: opts, logger: logger, record: sharedRecord{store: opts.Store, key: r.key(), logger: logger}, sawFiring: map[string]bool{}}
}

func (s *sender) now() time.Time { return s.opts.Now().UTC() }

func (s *sender) lastError() string {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return ""
}

// step puts the news into the record, and sends at most one message.
func (s *sender) step(ctx context.Context, alerts evaluation, targets func() []scaler.Status) {
	r := s.configured.Load()
	for id := range alerts.firing {
		s.sawFiring[id] = true
	}
	var statuses []scaler.Status
	if r.scaling {
		statuses = targets()
	}
	var m *message
	updated := s.update(ctx, func(rec *record) {
		now := s.now()
		mayEnd := func(id, name string) bool { return s.sawFiring[id] || alerts.warm(name, now) }
		rec.followAlerts(r.Receiver, alerts.firing, mayEnd, now)
		rec.Scaling.follow(r.Receiver, statuses, r.at)
		m = rec.claim(r.Receiver, now)
	})
	if !updated || m == nil {
		return
	}
	a := r.post(ctx, s.opts.Transport, m, s.now())
	if a.err != nil && ctx.Err() != nil {
		return // The process is ending. Whoever finds the claim expired tries again.
	}
	at := s.now()
	s.report(m, a, at)
	s.unsettled = func(rec *record) { rec.settle(m, a, at) }
	s.update(ctx, func(*record) {})
}

func (s *sender) update(ctx context.Context, change func(*record)) bool {
	rec := s.record.update(ctx, s.now(), func(rec *record) {
		if s.unsettled != nil {
			s.unsettled(rec)
		}
		change(rec)
	})
	if rec == nil {
		return false
	}
	s.unsettled = nil
	s.err.Store(new(rec.Error))
	maps.DeleteFunc(s.sawFiring, func(id string, _ bool) bool { return rec.Alerts[id] == nil })
	return true
}

// report counts an attempt, and logs a failure unless it is the same as the last.
func (s *sender) report(m *message, a attempt, at time.Time) {
	switch {
	case a.err == nil:
		s.sent.Add(1)
		s.logger.Debug("Sent a notification", "subject", m.subject())
	case a.givesUp(m, at):
		s.dropped.Add(1)
		s.logger.Error("Gave up on a notification", "subject", m.subject(), "err", a.err)
	default:
		if s.retried.Add(1); a.err.Error() != s.lastError() {
			s.logger.Warn("Could not send a notification; it will be tried again", "subject", m.subject(), "err", a.err)
		}
	}
}
