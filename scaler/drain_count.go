package scaler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
)

// The count that a drain goes to follows the need. A move restarts no timeout of the workers
// that leave either way, or a busy pool whose need wavers would never shrink.

// A drainStage is a higher count that a drain was going to, before it was taken lower.
type drainStage struct {
	To    int       `json:"to"`
	Since time.Time `json:"since"`
}

// sinceFor returns since when the drain has, without a break, been going to that count or below.
func (d drainState) sinceFor(workers int) time.Time {
	if i := slices.IndexFunc(d.Earlier, func(s drainStage) bool { return s.To <= workers }); i >= 0 {
		return d.Earlier[i].Since
	}
	return d.Since
}

// movedTo returns the drain with another count to go to.
func (d drainState) movedTo(workers int, now time.Time) drainState {
	switch {
	case workers < d.To:
		d.Earlier, d.Since = append(slices.Clip(d.Earlier), drainStage{d.To, d.Since}), now
	case workers > d.To:
		d.Since = d.sinceFor(workers)
		d.Earlier = slices.DeleteFunc(slices.Clone(d.Earlier), func(s drainStage) bool { return s.To <= workers })
	}
	d.To = workers
	return d
}

// giveBackFor raises the drain's count to what a scale-up wants, or ends the drain if that takes
// all of its workers. It returns a result unless the decision is to go on and add workers. The
// caller holds the lock.
func (t *target) giveBackFor(ctx context.Context, d decision, st state) (decision, state, *Result) {
	now, without := t.now(), st
	without.Workers = st.staying()
	wanted, refusal := t.countFor(d, without, now)
	if refusal != nil {
		return d, st, refusal
	}
	most := t.bounds(st, now).max
	if to, why, ok := t.shrinkTo(); ok {
		if most = min(most, to); most <= without.Workers {
			return d, st, refuse(outcomeDraining, why)
		}
	}
	to := wanted
	for to < st.Workers && to-t.busyAndQuiet(st.releasedAt(to)) < wanted {
		to++
	}
	if to = min(to, most); to >= st.Workers {
		return t.cancelDrainFor(ctx, d, st)
	}
	reason := fmt.Sprintf("the drain from %d now goes to %d, not %d: %s", st.Workers, to, st.Drain.To, d.reason)
	st = st.withDrainRaised(now, to, d.reason)
	st.LastAction, st.LastUp = now, now // Giving the workers back is this decision's step up.
	if err := t.save(ctx, st); err != nil {
		return d, st, storeRefusal(err)
	}
	return d, st, &Result{Outcome: outcomeDrainRaised, Reason: reason}
}

// cancelDrainFor is giveBackFor, for a scale-up that wants the whole count or more.
func (t *target) cancelDrainFor(ctx context.Context, d decision, st state) (decision, state, *Result) {
	now := t.now()
	if d.workers != nil {
		d.workers = new(*d.workers + t.busyAndQuiet(st.releasedAt(st.Workers)))
	}
	reason := fmt.Sprintf("the drain from %d to %d is cancelled: %s", st.Workers, st.Drain.To, d.reason)
	st = st.withoutDrain(now, d.reason)
	_, enough := t.countFor(d, st, now)
	if st.LastAction = now; enough != nil {
		st.LastUp = now // Giving the workers back is this decision's step up.
	}
	if err := t.save(ctx, st); err != nil {
		return d, st, storeRefusal(err)
	}
	if enough != nil {
		return d, st, &Result{Outcome: outcomeDrainCancelled, Reason: reason}
	}
	t.logger.Info("Cancelled a drain", "reason", d.reason)
	return d, st, nil
}

// busyAndQuiet counts those of the leaving workers that cannot be given back yet, as they
// must finish their jobs before they can be restarted.
func (t *target) busyAndQuiet(among map[string]bool) (workers int) {
	if _, needsRestart := t.Drain.System.(drain.Stopper); !needsRestart {
		return 0
	}
	for _, w := range t.current().drain.leaving {
		if w.Jobs > 0 && among[w.Name] {
			workers++
		}
	}
	return workers
}

// releasedAt names the leaving workers that stay if the drain goes only to that count: those
// that were picked last.
func (st state) releasedAt(workers int) map[string]bool {
	names, toGo := map[string]bool{}, st.Workers-workers
	for _, w := range st.Quiet {
		switch {
		case !w.Leaving:
		case toGo > 0:
			toGo--
		default:
			names[w.Name] = true
		}
	}
	return names
}

// withDrainRaised returns the state with its drain going to a higher count, which is below the pool's.
func (st state) withDrainRaised(now time.Time, workers int, reason string) state {
	released := st.releasedAt(workers)
	st = st.withEvent(now, "drain_raised", workers, reason)
	st.Drain, st.Quiet = new(st.Drain.movedTo(workers, now)), slices.Clone(st.Quiet)
	for i, w := range st.Quiet {
		st.Quiet[i].Leaving = w.Leaving && !released[w.Name]
	}
	st.Revision++
	return st
}
