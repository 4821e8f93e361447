package scaler

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"
)

// heartbeatKey holds the newest heartbeat, since a load balancer hands each one
// to a single replica.
const heartbeatKey = "heartbeat"

type heartbeatRecord struct {
	Format int `json:"format"`
	// Value is the sender's, and only tells a new heartbeat from a repeat. At is
	// when a scaler received it, so the sender's clock does not matter.
	Value float64   `json:"value"`
	At    time.Time `json:"at"`
}

type pipeline struct {
	mu     sync.Mutex
	last   heartbeatRecord
	since  time.Time // When this process began to listen.
	silent bool
}

func decodeHeartbeat(raw []byte) (b heartbeatRecord, ok bool) {
	return b, raw == nil || json.Unmarshal(raw, &b) == nil && b.Format == stateFormat
}

func (s *Scaler) handleHeartbeat(ctx context.Context, labels, annotations map[string]string) Result {
	field, text := "annotation sent_at", annotations["sent_at"]
	if text == "" { // An older rule file has the time in the label.
		field, text = "label spillway_heartbeat", labels["spillway_heartbeat"]
	}
	value, ok := parseNumber(text)
	now := s.opts.Now()
	// A value from the far future would make every later heartbeat look like a repeat.
	if !ok || value > float64(now.Add(time.Hour).Unix()) {
		return s.report(nil, decision{}, refuse(outcomeInvalid, fmt.Sprintf("the %s is %s: want Unix seconds, not in the future", field, quote(text))))
	}
	s.pipeline.mu.Lock()
	b, isNew := heartbeatRecord{Format: stateFormat, Value: value, At: now}, value > s.pipeline.last.Value
	if isNew {
		s.pipeline.last = b
	}
	s.pipeline.mu.Unlock()
	if isNew {
		if err := s.shareHeartbeat(ctx, b); err != nil {
			s.opts.Logger.Debug("Could not share a heartbeat", "err", err)
		}
	}
	return Result{Outcome: outcomeHeartbeat, Reason: "the pipeline is alive"}
}

func (s *Scaler) shareHeartbeat(ctx context.Context, b heartbeatRecord) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	old, err := s.opts.Store.Load(ctx, heartbeatKey)
	if stored, ok := decodeHeartbeat(old); err != nil || !ok || stored.Value >= b.Value {
		return err
	}
	raw, err := json.Marshal(b)
	if err == nil {
		_, err = s.opts.Store.Swap(ctx, heartbeatKey, old, raw)
	}
	return err
}

// syncPipeline takes in what other replicas and earlier processes have heard, and
// says whether the pipeline has been silent for a whole timeout of listening.
func (s *Scaler) syncPipeline(ctx context.Context, records map[string][]byte) bool {
	p, timeout := &s.pipeline, s.opts.HeartbeatTimeout
	p.mu.Lock()
	if stored, ok := decodeHeartbeat(records[heartbeatKey]); ok && stored.Value > p.last.Value {
		p.last = stored
	}
	last := p.last
	p.mu.Unlock()

	listened := s.opts.Now().Sub(p.since)
	if s.appliesFloors() {
		listened = max(listened, s.syncSilence(ctx, records[silenceKey], last))
	}
	_, alive := s.Heartbeat()
	silent := timeout > 0 && !alive && listened >= timeout

	p.mu.Lock()
	defer p.mu.Unlock()
	if silent && !p.silent {
		s.opts.Logger.Warn("No heartbeat from the alert pipeline", "timeout", timeout)
	} else if p.silent && !silent {
		s.opts.Logger.Info("The alert pipeline is back")
	}
	p.silent = silent
	return silent
}

// Heartbeat returns when the alert pipeline last showed that it lives, and
// whether that is within the timeout.
func (s *Scaler) Heartbeat() (last time.Time, alive bool) {
	s.pipeline.mu.Lock()
	defer s.pipeline.mu.Unlock()
	last = s.pipeline.last.At
	return last, s.opts.Now().Sub(last) < s.opts.HeartbeatTimeout
}

// appliesFloors says whether this scaler must act when the pipeline is silent.
func (s *Scaler) appliesFloors() bool {
	return s.opts.HeartbeatTimeout > 0 && s.opts.NoOtherEvaluator && s.opts.Mode.acts()
}

// applyFloor does the work of the rule SpillwayScaleToFloor while no rule can be
// heard. The caller holds the lock.
func (s *Scaler) applyFloor(ctx context.Context, t *target) {
	st := t.current().state
	d := decision{
		target: t.Name, action: scaleUp, revision: &st.Revision, workers: &t.Policy.NoDataWorkers,
		reason: "the alert pipeline is silent, so the floor applies",
	}
	if held, _ := hold(st, t.now()); held == nil && st.CountKnown && st.Workers < min(t.Policy.NoDataWorkers, t.bounds(st, t.now()).max) {
		s.report(t, d, t.decide(context.WithoutCancel(ctx), d))
	}
}
