package scaler

import (
	"fmt"
	"time"
)

// maxEvidenceAge is the oldest measurement on which a pool may shrink. It allows
// for a scrape every minute.
const maxEvidenceAge = 90 * time.Second

type bounds struct{ min, max int }

// bounds returns the counts that Spillway may write now.
func (t *target) bounds(st state, now time.Time) bounds {
	if !st.pinned(now) {
		return t.policyBounds(st, now)
	}
	b := t.pinBounds(st, now)
	workers := min(max(st.Pin.Workers, b.min), b.max)
	return bounds{workers, workers}
}

// policyBounds returns the bounds that apply without a pin.
func (t *target) policyBounds(st state, now time.Time) bounds {
	return t.boundsUnder(t.Policy, st, now)
}

func (t *target) boundsUnder(p Policy, st state, now time.Time) bounds {
	var b bounds
	if p.Kind == policyStep {
		b = bounds{st.Baseline, st.Baseline + p.MaxAdditionalWorkers}
		if p.MaxWorkers > 0 {
			b.max = min(b.max, p.MaxWorkers)
		}
	} else {
		b = bounds{p.MinWorkers, p.MaxWorkers}
		for _, w := range t.windows {
			if w.covers(now) {
				b = bounds{max(b.min, w.bounds.min), min(b.max, w.bounds.max)}
			}
		}
	}
	if st.Ceiling != nil && now.Before(st.Ceiling.Until) {
		b.max = min(b.max, st.Ceiling.Workers)
	}
	b.min = min(b.min, b.max)
	// A person's count is a floor: always under step, and for a while under rate.
	if p.Kind == policyStep || now.Before(st.ManualAt.Add(p.ManualHold)) {
		b = bounds{max(b.min, st.Baseline), max(b.max, st.Baseline)}
	}
	return b
}

// hold returns why no decision can be carried out now, and until when if that is
// known. The rules decide nothing while it lasts.
func hold(st state, now time.Time) (*Result, time.Time) {
	switch {
	case st.paused(now):
		return refuse(outcomePaused, "the target is paused"), st.Pause.Until
	case st.HandsOff:
		return refuse(outcomeHandsOff, "someone else set the count to 0, which means maintenance"), time.Time{}
	case st.Intent != nil && now.Before(st.Intent.Until):
		return refuse(outcomeBusy, fmt.Sprintf("a change to %d is under way", st.Intent.Workers)), st.Intent.Until
	case st.Backoff != nil && now.Before(st.Backoff.Until):
		return refuse(st.Backoff.Outcome, st.Backoff.Error), st.Backoff.Until
	}
	return nil, time.Time{}
}

func staleRevision(d decision, st state) *Result {
	return refuse(outcomeStale, fmt.Sprintf("the decision is for revision %d, and the state is at %d", *d.revision, st.Revision))
}

// checkDecision checks that a decision is for this state, and that its time has come.
func (t *target) checkDecision(d decision, st state, now time.Time) *Result {
	if d.revision != nil && *d.revision != st.Revision {
		return staleRevision(d, st)
	}
	if held, _ := hold(st, now); held != nil {
		return held
	}
	if d.revision == nil {
		// Nothing tells a repeat of this alert from a new one, so time must.
		last := st.LastAction
		if d.action == scaleUp {
			last = st.LastUp
		}
		if wait := last.Add(t.Policy.AlertInterval).Sub(now); wait > 0 {
			return refuse(outcomeTooSoon, fmt.Sprintf("the alert interval has %s to go", wait.Round(time.Second)))
		}
	}
	if age := now.Sub(d.measuredAt); d.action == scaleDown && !d.measuredAt.IsZero() && age.Abs() > maxEvidenceAge {
		return refuse(outcomeOldEvidence, fmt.Sprintf("the measurement is %s old, by this host's clock", age.Round(time.Second)))
	}
	return nil
}

// countFor returns the count that a decision leads to, which is within bounds and in
// the decision's direction.
func (t *target) countFor(d decision, st state, now time.Time) (int, *Result) {
	b := t.bounds(st, now)
	var want int
	switch {
	case d.workers != nil:
		want = *d.workers
	case d.action == scaleUp:
		want = st.Workers + 1
	case t.Policy.Kind == policyStep:
		want = st.Baseline
	default:
		want = st.Workers - 1
	}
	want = min(max(want, b.min), b.max)

	switch {
	case d.action == scaleUp && want > st.Workers, d.action == scaleDown && want < st.Workers:
		return want, nil
	case d.action == scaleUp && st.Workers >= b.max:
		return 0, refuse(outcomeAtMaximum, fmt.Sprintf("the count is %d, and the maximum is %d", st.Workers, b.max))
	case d.action == scaleDown && st.Workers <= b.min:
		return 0, refuse(outcomeAtMinimum, fmt.Sprintf("the count is %d, and the minimum is %d", st.Workers, b.min))
	}
	return 0, refuse(outcomeNoChange, fmt.Sprintf("from %d to %d is no %s", st.Workers, want, d.action))
}
