package scaler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// backoffAfter returns the wait after so many failures in a row: 0, 1, 2, 4
// seconds and so on.
func backoffAfter(failures int) time.Duration {
	if failures <= 1 {
		return 0
	}
	return min(time.Second<<min(failures-2, 10), maxBackoff)
}

func (t *target) timeout() time.Duration {
	if p, ok := t.Provider.(interface{ Timeout() time.Duration }); ok {
		return max(p.Timeout(), providerTimeout)
	}
	return providerTimeout
}

func providerRefusal(err error) *Result {
	switch {
	case errors.Is(err, ErrMaintenance):
		return refuse(outcomeMaintenance, err.Error())
	case errors.Is(err, ErrRejected):
		return refuse(outcomeRejected, err.Error())
	}
	return refuse(outcomeFailed, err.Error())
}

// read asks the provider for its count, unless it is backing off after failures.
func (t *target) read(ctx context.Context, st state) (int, error) {
	if v := t.current(); v.reads.backingOff(t.now()) {
		return 0, v.reads.err
	}
	live, err := t.count(ctx, st)
	if errors.Is(ctx.Err(), context.Canceled) {
		return 0, ctx.Err() // Shutting down is no fault of the provider's.
	}
	t.updateSnapshot(func(v *snapshot) {
		switch {
		case err != nil && v.reads.err == nil:
			t.logger.Error("Cannot read the worker count", "err", err)
		case err == nil && v.reads.err != nil:
			t.logger.Info("The provider is back")
		}
		if v.reads = v.reads.after(err, t.now()); err == nil {
			v.live, v.readAt = live, t.now()
			if live == st.Workers || !st.CountKnown || t.mode == Disabled {
				v.confirmedAt = v.readAt
			}
		}
	})
	return live, err
}

func (t *target) count(ctx context.Context, st state) (int, error) {
	if t.Provider == nil && st.CountKnown {
		return st.Workers, nil
	} else if t.Provider == nil {
		return t.PretendWorkers, nil
	}
	ctx, cancel := context.WithTimeout(ctx, t.timeout())
	defer cancel()
	live, err := t.Provider.Workers(ctx)
	if err == nil && live < 0 {
		err = fmt.Errorf("the provider reports %d workers", live)
	}
	return live, err
}

// observe reads the provider, and returns the state that follows. st must have
// been loaded before the read: saving the result then fails if another replica
// wrote to the provider in between, and so its write is never taken for a person's.
func (t *target) observe(ctx context.Context, st state) (state, *Result) {
	live, err := t.read(ctx, st)
	if err != nil {
		return st, providerRefusal(err)
	}
	if t.Local && st.CountKnown && live != st.Workers && (st.Intent == nil || live != st.Intent.Workers) {
		st = st.restarted(live, t.now())
	}
	next := st.observed(live, t.now(), t.Policy)
	if st.CountKnown || t.Inherit == nil {
		return next, nil
	}
	if next, err = t.adopt(ctx, next); err != nil {
		err = fmt.Errorf("look for an event to take over: %w", err)
		t.recordSaveResult(err) // The first state cannot be saved without the answer.
		return st, storeRefusal(err)
	}
	return next, nil
}

// saveObservation saves an observation, and logs what it found.
func (t *target) saveObservation(ctx context.Context, st, next state) *Result {
	if err := t.save(ctx, next); err != nil {
		return storeRefusal(err)
	}
	if n := len(next.History); n > 0 && !slices.Equal(st.History, next.History) {
		e := next.History[n-1]
		t.logger.Info("Noticed a change", "kind", e.Kind, "from", e.From, "to", e.To, "baseline", next.Baseline, "reason", e.Reason)
	}
	return nil
}

// reconcile brings the state in line with the provider.
func (t *target) reconcile(ctx context.Context, st state) (state, *Result) {
	next, refusal := t.observe(ctx, st)
	if refusal == nil {
		refusal = t.saveObservation(ctx, st, next)
	}
	return next, refusal
}

// refresh takes in the records that were read without the lock, and reads the
// provider if that is due. The caller holds the lock.
func (t *target) refresh(ctx context.Context, records map[string][]byte) {
	v, key := t.current(), t.keyIn(records)
	if t.readIsDue(v) || v.loadErr != nil || key != v.key || !bytes.Equal(records[key], v.raw) {
		if _, err := t.load(ctx); err != nil {
			return
		}
	}
	t.claim(ctx)
	switch v = t.current(); {
	case t.mode == WrongHost:
		t.updateSnapshot(func(v *snapshot) { v.confirmedAt = t.now() }) // The store is all that it may ask.
	case !t.readIsDue(v):
	case t.mode.acts():
		t.reconcile(ctx, v.state)
	default:
		_, _ = t.read(ctx, v.state) // Only for the status, which also shows the error.
	}
}

func (t *target) readIsDue(v snapshot) bool {
	now, st := t.now(), v.state
	every := cmp.Or(t.Refresh, defaultRefresh)
	switch {
	case t.mode == WrongHost:
		return false // The platform's rate limit is shared with the host that acts.
	case v.reads.backingOff(now), v.saves.backingOff(now):
		return false
	case v.reads.err != nil, v.readAt.IsZero(), !st.CountKnown && t.mode.acts(), st.Intent != nil && !now.Before(st.Intent.Until):
		return true
	case st.Backoff != nil && st.Backoff.Outcome == outcomeMaintenance:
		// Each try costs two calls, so it stands in for the reads.
		return !now.Before(st.Backoff.Until.Add(every)) && now.Sub(v.readAt) >= every
	}
	return now.Sub(v.readAt) >= every
}
