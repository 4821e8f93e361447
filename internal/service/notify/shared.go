package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/spillway/spillway/scaler"
)

const (
	storeTimeout = 3 * time.Second
	// aloneAfter is how long the store must fail before a replica goes on without it.
	// Each then sends its own messages, which is better than none on a dead store.
	aloneAfter = 30 * time.Second
)

var errContended = errors.New("other replicas keep changing the record")

// A sharedRecord is a receiver's record in the store, and this replica's copy of it.
type sharedRecord struct {
	store  scaler.Store
	key    string
	logger *slog.Logger

	// stored is what the store last held. own is the same, unless this replica is alone.
	stored, own  []byte
	failingSince time.Time
	alone        bool
}

// update changes the record by compare-and-swap, so change may be called more than once.
// It returns the result, or nil if nothing may be done on the strength of it.
func (s *sharedRecord) update(ctx context.Context, now time.Time, change func(*record)) *record {
	rec, err := s.swap(ctx, change)
	switch {
	case err == nil:
		s.failingSince, s.alone = time.Time{}, false
		return rec
	case errors.Is(err, errContended), ctx.Err() != nil:
		return nil
	case s.failingSince.IsZero():
		s.failingSince = now
	}
	if now.Sub(s.failingSince) < aloneAfter {
		return nil
	}
	if !s.alone {
		s.alone = true
		s.logger.Warn("Cannot share notifications through the state store, so each replica sends its own", "err", err)
	}
	rec = decode(s.own)
	change(rec)
	own, err := json.Marshal(rec)
	if err != nil {
		return nil
	}
	s.own = own
	return rec
}

func (s *sharedRecord) swap(ctx context.Context, change func(*record)) (*record, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for range 5 {
		stored, err := s.store.Load(ctx, s.key)
		if err != nil {
			return nil, err
		}
		rec := s.latest(stored)
		change(rec)
		next, err := json.Marshal(rec)
		done := bytes.Equal(next, stored)
		if err == nil && !done {
			done, err = s.store.Swap(ctx, s.key, stored, next)
		}
		if err != nil {
			return nil, err
		} else if done {
			s.stored, s.own = next, next
			return rec, nil
		}
	}
	return nil, errContended
}

// latest prefers this replica's copy if the store has nothing newer, or has lost its data.
func (s *sharedRecord) latest(stored []byte) *record {
	if len(stored) == 0 || bytes.Equal(stored, s.stored) {
		return decode(s.own)
	}
	rec := decode(stored)
	if s.alone {
		rec.adopt(decode(s.own), s.failingSince)
	}
	return rec
}

// decode begins anew on a damaged record, which costs no more than a repeated message.
func decode(raw []byte) *record {
	rec := newRecord()
	if json.Unmarshal(raw, rec) != nil || !rec.whole() {
		return newRecord()
	}
	return rec
}

// whole says whether the record has every part that the code relies on.
func (rec *record) whole() bool {
	hasAlerts := func(m *message) bool {
		return m.Type == typeScaling || len(m.Alerts) > 0 && !slices.ContainsFunc(m.Alerts, func(a alert) bool { return a.Labels == nil })
	}
	return rec.Alerts != nil && rec.QuietUntil != nil && (rec.Outgoing == nil || hasAlerts(rec.Outgoing)) &&
		!slices.Contains(slices.Collect(maps.Values(rec.Alerts)), nil) && !slices.Contains(slices.Collect(maps.Values(rec.Scaling.Waiting)), nil)
}
