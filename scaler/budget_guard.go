package scaler

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// neighbourWait is the longest that a scale-up waits for the counts of its neighbours.
	neighbourWait = 2 * time.Second
	// holdEventEvery keeps a lasting hold from pushing all else out of the history.
	holdEventEvery = 15 * time.Minute
)

// An allowance is how far the budgets let a target grow.
type allowance struct {
	workers int
	// cappedBy names the budget that allows no more, if the target wants more.
	cappedBy string
}

// allowance returns how far the target may grow towards wanted, or why not at all.
func (t *target) allowance(view budgetView, wanted int) (allowance, *Result) {
	i, pools := t.memberIndex(), view.pools()
	own := &pools[i]
	// The decision is newer than any demand, and says nothing about headroom.
	own.Needed, own.Wanted = max(own.Needed+wanted-max(own.Wanted, own.Workers), min(own.Needed, wanted)), wanted
	s := view.divide(pools)[i]
	switch {
	case s.Allowed >= wanted:
		return allowance{workers: wanted}, nil
	case s.Allowed <= own.Workers:
		return allowance{}, refuse(outcomeOverBudget, view.explain(i, s))
	}
	return allowance{s.Allowed, view.set.budgets[s.Budget].name}, nil
}

// checkBudgets refuses a scale-up for which this process already knows that there is no
// room, so that a held target costs its provider no call. The caller holds the lock.
func (t *target) checkBudgets(ctx context.Context, d decision, st state, workers int) *Result {
	if t.budgetSet == nil || d.action != scaleUp {
		return nil
	}
	if err := t.ledgerErr(); err != nil {
		return storeRefusal(err)
	}
	_, refusal := t.allowance(t.budgetSet.view(), workers)
	if refusal != nil {
		t.recordHold(ctx, st, workers, refusal)
	}
	return refusal
}

// recordHold tells the other replicas and the history of a refused scale-up. The next
// refusal makes up for a write that fails.
func (t *target) recordHold(ctx context.Context, st state, wanted int, why *Result) {
	now := t.now()
	_ = t.storeDemand(ctx, demand{Wanted: wanted, Needed: wanted, MeasuredAt: now, Inferred: true})
	if n := len(st.History); n == 0 || st.History[n-1].Kind != "budget_hold" || now.Sub(st.History[n-1].At) >= holdEventEvery {
		_ = t.save(ctx, st.withEvent(now, "budget_hold", st.Workers, fmt.Sprintf("wanted %d, but %s", wanted, why.Reason)))
	}
}

// readNeighbours reads the counts of the targets that share a budget with one that is
// about to grow, since a person may have just raised them. If one does not answer in
// time, its last count stands. The caller holds no lock.
func (t *target) readNeighbours(ctx context.Context, d decision) {
	if t.budgetSet == nil || d.action != scaleUp {
		return
	}
	st, now := t.current().state, t.now()
	workers, refusal := t.countFor(d, st, now)
	if held, _ := hold(st, now); held != nil || refusal != nil || t.ledgerErr() != nil {
		return
	}
	if _, refusal := t.allowance(t.budgetSet.view(), workers); refusal != nil {
		return
	}
	// A deadline would count as a failure of the provider. A cancellation does not.
	wait, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(neighbourWait, cancel).Stop()
	var wg sync.WaitGroup
	for _, other := range t.neighbours() {
		wg.Go(func() { other.readForNeighbour(wait) })
	}
	wg.Wait()
}

func (t *target) neighbours() (others []*target) {
	own := t.memberIndex()
	for i, other := range t.budgetSet.members {
		for _, b := range t.budgetSet.budgets {
			if i != own && b.perWorker[i] > 0 && b.perWorker[own] > 0 {
				others = append(others, other)
				break
			}
		}
	}
	return others
}

// readForNeighbour at most doubles the reads of a provider that has a rate limit.
func (t *target) readForNeighbour(wait context.Context) {
	if !t.lock(wait) {
		return
	}
	defer t.unlock()
	if t.now().Sub(t.current().neighbourReadAt) < t.Refresh {
		return
	}
	t.updateSnapshot(func(v *snapshot) { v.neighbourReadAt = t.now() })
	ctx := context.WithoutCancel(wait) // Only the provider's call is cut short.
	st, err := t.load(ctx)
	if err != nil {
		return
	}
	if next, refusal := t.observe(wait, st); refusal == nil {
		t.saveObservation(ctx, st, next)
	}
}

// grant returns the count that a decision leads to, with room for it reserved in the
// target's budgets, and the reason to record. The caller holds the lock.
func (t *target) grant(ctx context.Context, d decision, st state) (workers int, reason string, refusal *Result) {
	wanted, refusal := t.countFor(d, st, t.now())
	if refusal != nil {
		return 0, "", refusal
	}
	workers, reason = wanted, d.reason
	if to, why, ok := t.shrinkTo(); ok && to == workers {
		reason = why
	} else if st.pinned(t.now()) {
		reason = pinReason
	}
	if t.budgetSet == nil || d.action != scaleUp {
		return workers, reason, nil
	}
	allowed, refusal := t.reserve(ctx, st, wanted)
	if allowed.cappedBy != "" {
		reason += fmt.Sprintf("; wanted %d, capped by the budget %s", wanted, allowed.cappedBy)
	}
	return allowed.workers, reason, refusal
}
