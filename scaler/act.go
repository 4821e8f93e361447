package scaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// leaseMargin is how long past a call's deadline other replicas leave its
	// intent alone. It allows for their clocks to differ.
	leaseMargin     = 5 * time.Second
	maintenanceWait = 30 * time.Second
	// ceilingFor is how long a platform's ceiling applies before a higher count is tried again.
	ceilingFor = 15 * time.Minute
)

// decide carries a decision out, or refuses it. The caller holds the lock.
func (t *target) decide(ctx context.Context, d decision) *Result {
	if saves := t.current().saves; saves.backingOff(t.now()) {
		return storeRefusal(saves.err)
	}
	st, err := t.load(ctx)
	if err != nil {
		return storeRefusal(err)
	}
	if !st.CountKnown || st.Intent != nil && !t.now().Before(st.Intent.Until) {
		var refusal *Result
		if st, refusal = t.reconcile(ctx, st); refusal != nil {
			return refusal
		}
	}

	// What the state alone can refuse costs the provider no call.
	refusal := t.checkDecision(d, st, t.now())
	if refusal != nil && refusal.Outcome == outcomeOldEvidence && d.revision != nil {
		// A new revision makes a live Prometheus decide afresh.
		st.Revision++
		if err := t.save(ctx, st); err != nil {
			return storeRefusal(err)
		}
	}
	if refusal == nil && st.Drain != nil && d.action == scaleUp {
		d, st, refusal = t.giveBackFor(ctx, d, st)
	}
	var workers int
	if refusal == nil {
		workers, refusal = t.countFor(d, st, t.now())
	}
	if refusal == nil {
		refusal = cmp.Or(t.checkDrain(d, st, workers), t.checkBudgets(ctx, d, st, workers))
	}
	if refusal != nil {
		return refusal
	}

	next, refusal := t.observe(ctx, st)
	if refusal == nil {
		refusal = t.saveObservation(ctx, st, next)
	}
	if refusal == nil {
		refusal = t.checkCountUnchanged(d, st, next)
	}
	if refusal != nil {
		return refusal
	}
	if d.action == scaleDown && t.drains() {
		return t.beginDrain(ctx, d, next)
	}
	return t.act(ctx, d, next)
}

// checkCountUnchanged refuses a decision that was made for another count.
func (t *target) checkCountUnchanged(d decision, before, after state) *Result {
	switch {
	case after.Workers == before.Workers:
		return nil
	case after.ManualAt.Equal(before.ManualAt) && after.Baseline == before.Baseline:
		return refuse(outcomeStale, fmt.Sprintf("an earlier change to %d has landed", after.Workers))
	case after.HandsOff:
		held, _ := hold(after, t.now())
		return held
	case before.Intent != nil || len(before.InDoubt) > 0:
		// This decision may have made its change already, under the person's.
	case t.Policy.Kind == policyStep && before.Depth == 0 && d.action == scaleUp && d.workers == nil:
		return nil // An event starts from whatever count is live.
	}
	return refuse(outcomeManualChange, fmt.Sprintf("someone else changed the count from %d to %d, which is the new baseline", before.Workers, after.Workers))
}

// act records the intent, calls the provider, and records what came of it.
func (t *target) act(ctx context.Context, d decision, st state) *Result {
	// Nothing may save the state between this and the intent, as that ends the reservation.
	workers, reason, refusal := t.grant(ctx, d, st)
	if refusal != nil {
		return refusal
	}
	now := t.now()
	deadline := now.Add(t.timeout())
	intent := providerWrite{Workers: workers, Rate: t.Policy.Kind == policyRate, Pin: st.pinned(now), Reason: reason, At: now, Until: deadline.Add(leaseMargin)}
	intent.Removal, intent.PartialFrom = d.removal, t.partialFrom(st)
	st.Intent = &intent
	if err := t.save(ctx, st); err != nil {
		return storeRefusal(err)
	}

	callErr := t.call(ctx, d, deadline, Change{
		Target: t.Name, Workers: workers, Previous: st.Workers,
		Baseline: st.Baseline, Depth: st.depthAt(workers), Policy: t.Policy.Kind,
	})
	limit, limited := errors.AsType[*LimitError](callErr)
	if limited && d.action == scaleUp {
		return t.goToCeiling(ctx, d, st, min(limit.Workers, workers-1), callErr)
	}
	certain := limited || errors.Is(callErr, ErrRejected) || errors.Is(callErr, ErrMaintenance) || errors.Is(callErr, ErrNotApplied)
	if callErr != nil && !certain {
		if live, err := t.read(ctx, st); err == nil && live == workers {
			t.logger.Warn("The provider's reply was lost, but the change was made", "err", callErr)
			callErr = nil
		}
	}

	if callErr != nil {
		refusal = providerRefusal(callErr)
		t.closeIntent(ctx, intent, func(st state) state { return st.failed(refusal, certain, t.now()) })
		return refusal
	}
	t.closeIntent(ctx, intent, func(st state) state { return st.applied(intent, t.now()) })
	return &Result{Outcome: outcomeApplied, Reason: fmt.Sprintf("from %d to %d: %s", st.Workers, workers, reason)}
}

func (t *target) call(ctx context.Context, d decision, deadline time.Time, change Change) error {
	// Past the deadline another replica may take over, so no call may begin.
	left := deadline.Sub(t.now())
	if left <= 0 {
		return context.DeadlineExceeded
	}
	ctx, cancel := context.WithTimeout(ctx, left)
	defer cancel()
	switch remover, chooses := t.Provider.(WorkerRemover); {
	case t.Provider == nil:
		return nil
	case d.action == scaleUp:
		return t.Provider.ScaleUp(ctx, change)
	case chooses && d.removal != nil && len(d.removal.Names) > 0:
		return remover.RemoveWorkers(ctx, change, d.removal.Names)
	}
	return t.Provider.ScaleDown(ctx, change)
}

// closeIntent records what came of an intent, unless another replica has. If the
// store fails, the intent stays, and the next read of the provider closes it.
func (t *target) closeIntent(ctx context.Context, intent providerWrite, f func(state) state) {
	err := t.update(ctx, func(st state) state {
		if st.Intent == nil || !st.Intent.At.Equal(intent.At) || st.Intent.Workers != intent.Workers {
			return st
		}
		return f(st)
	})
	if err != nil {
		t.logger.Warn("Could not record the end of a change; it will be reconciled", "err", err)
	}
}

// goToCeiling remembers the platform's limit, and tries again within it. Each try
// is for a lower count than the one before, so there is an end. cause may say how to lift the limit.
func (t *target) goToCeiling(ctx context.Context, d decision, st state, allowed int, cause error) *Result {
	allowed = max(allowed, st.Workers)
	t.logger.Warn("The platform caps this pool", "wanted", st.Intent.Workers, "ceiling", allowed, "err", cause)
	reason := fmt.Sprintf("wanted %d, but can have only %d (%v)", st.Intent.Workers, allowed, cause)
	t.closeIntent(ctx, *st.Intent, func(st state) state {
		st = st.withEvent(t.now(), "ceiling", allowed, reason)
		st.Intent, st.Ceiling = nil, &ceiling{Workers: allowed, Until: t.now().Add(ceilingFor)}
		return st
	})
	capped := t.current().state
	if held, _ := hold(capped, t.now()); held != nil {
		return held
	}
	if capped.Revision != st.Revision || t.bounds(capped, t.now()).max > allowed {
		return refuse(outcomeAtMaximum, reason)
	}
	return t.act(ctx, d, capped)
}

// failed returns the state after a call that failed. Unless it is certain that
// nothing changed, the write stays in doubt.
func (st state) failed(why *Result, certain bool, now time.Time) state {
	b := backoff{Outcome: why.Outcome, Error: why.Reason, Failures: 1}
	if st.Backoff != nil && st.Backoff.Outcome == why.Outcome {
		b.Failures += st.Backoff.Failures
	} else {
		st = st.withEvent(now, "failed", st.Intent.Workers, why.Reason)
	}
	switch why.Outcome {
	case outcomeMaintenance:
		b.Until = now.Add(maintenanceWait)
	case outcomeRejected:
		b.Until = now.Add(backoffAfter(b.Failures + 3))
	default:
		b.Until = now.Add(backoffAfter(b.Failures))
	}
	if !certain {
		st = st.withIntentInDoubt(now)
	}
	st.Intent, st.Backoff = nil, &b
	return st
}
