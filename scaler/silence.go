package scaler

import (
	"context"
	"encoding/json"
	"time"
)

// silenceKey holds how long scalers have waited for a heartbeat, so that one that
// restarts more often than the timeout still applies the no-data floors.
const silenceKey = "heartbeat_silence"

// A silence is the time for which some scaler has listened since the last
// heartbeat. Time in which none ran does not count: none could have heard one.
type silence struct {
	Format int `json:"format"`
	// After is the Value of that heartbeat. A newer one ends the silence.
	After float64 `json:"after"`
	// Seconds are counted up to Until, so that replicas count no time twice.
	Seconds float64   `json:"seconds"`
	Until   time.Time `json:"until"`
}

// syncSilence adds the time for which this process has listened to the stored
// silence, raw, and returns the total.
func (s *Scaler) syncSilence(ctx context.Context, raw []byte, last heartbeatRecord) time.Duration {
	now, timeout := s.opts.Now(), s.opts.HeartbeatTimeout
	// The usual gap between two heartbeats is not worth a write at every Sync.
	if now.Sub(last.At) < timeout/3 {
		return 0
	}
	var stored silence
	if raw != nil && (json.Unmarshal(raw, &stored) != nil || stored.Format != stateFormat) {
		return 0 // It is left alone, and only this process's own wait counts.
	}
	if raw == nil || stored.After < last.Value {
		stored = silence{Format: stateFormat, After: last.Value}
	}
	total := time.Duration(stored.Seconds * float64(time.Second))
	uncounted := min(now.Sub(s.pipeline.since), now.Sub(last.At), now.Sub(stored.Until))
	if total >= timeout || uncounted <= 0 {
		return total
	}
	total += uncounted
	stored.Seconds, stored.Until = total.Seconds(), now

	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	next, err := json.Marshal(stored)
	if err == nil {
		_, err = s.opts.Store.Swap(ctx, silenceKey, raw, next) // If another replica was first, it counted this time.
	}
	if err != nil {
		s.opts.Logger.Debug("Could not store the time without a heartbeat", "err", err)
	}
	return total
}
