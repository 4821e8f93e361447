package scaler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
)

// A drain is a scale-down that waits for jobs. A decision begins it, in this file, and
// moves or cancels it, in drain_count.go. Each Sync takes it one step further: drain_step.go
// makes the calls that drain_leaving.go and drain_released.go ask for.

const (
	// staleDrainAfter is how long a drain may go without a look at the job system.
	staleDrainAfter = 5 * time.Minute
	// removalPatience is how long drained workers wait for a provider that fails, and
	// drainRetryAfter how long it then is until others are drained.
	removalPatience = time.Minute
	drainRetryAfter = 10 * time.Minute
)

// A drainState is a scale-down that has been decided, and is not complete.
type drainState struct {
	To     int    `json:"to"`
	Reason string `json:"reason"`
	// Since is when it began to go as low as To. Earlier has the counts before that, the highest first.
	Since   time.Time    `json:"since"`
	Earlier []drainStage `json:"earlier,omitempty"`
	// CheckedAt is about when the job system was last read for it.
	CheckedAt time.Time `json:"checked_at"`
	// UnseenSince is since when that has listed no process of the pool.
	UnseenSince time.Time `json:"unseen_since,omitzero"`
	// DueSince is since when workers have been ready to be removed.
	DueSince time.Time `json:"due_since,omitzero"`
}

// A quietWorker is one whose processes may have been told to take no more jobs. It is
// stored before they are told, and kept until they are gone or known to take jobs.
type quietWorker struct {
	Name      string   `json:"name"`
	Processes []string `json:"processes,omitzero"`
	// Since is when its timeout began, and ToldAt when the last request to go quiet did.
	Since  time.Time `json:"since"`
	ToldAt time.Time `json:"told_at,omitzero"`
	// Leaving says that the drain is to remove it. Otherwise it is released, and Restarting
	// says that it was quiet by then.
	Leaving    bool `json:"leaving,omitzero"`
	Restarting bool `json:"restarting,omitzero"`
	// EndedAt is when it was removed or restarted, which may not have worked.
	EndedAt time.Time `json:"ended_at,omitzero"`
	// UnseenSince is since when the job system has listed none of its processes.
	UnseenSince time.Time `json:"unseen_since,omitzero"`
	// Listed counts those that it listed last, and FewerAt is when that last fell.
	Listed  int       `json:"listed,omitzero"`
	FewerAt time.Time `json:"fewer_at,omitzero"`
}

// A removal is the part of a drain that one write to the provider carries out.
type removal struct {
	// Names is empty if it is not known which workers go.
	Names []string `json:"names,omitzero"`
	// TimedOut says that not all of them were seen to be idle. Jobs were running on them.
	TimedOut bool `json:"timed_out,omitzero"`
	Jobs     int  `json:"jobs,omitzero"`
}

// A cutOff is a timeout at which workers were removed or restarted with jobs running.
type cutOff struct {
	At   time.Time `json:"at"`
	Jobs int       `json:"jobs"`
}

// drains says whether the target's scale-downs wait for jobs.
func (t *target) drains() bool {
	return t.Drain.Timeout > 0 && t.Drain.System != nil && t.Provider != nil && t.mode == Active
}

// staying returns the count without the workers that a drain is to remove.
func (st state) staying() int {
	if st.Drain != nil {
		return st.Drain.To
	}
	return st.Workers
}

// checkDrain refuses a scale-down to that many workers, if no drain need or may begin.
func (t *target) checkDrain(d decision, st state, workers int) *Result {
	switch {
	case d.action != scaleDown || !t.drains():
	case st.Drain != nil && workers >= st.Drain.To:
		return refuse(outcomeDraining, fmt.Sprintf("a drain from %d to %d is under way", st.Workers, st.Drain.To))
	case t.now().Before(st.NoDrainUntil):
		return refuse(outcomeTooSoon, fmt.Sprintf("the provider did not remove the last drained workers, so the next drain begins in %s", st.NoDrainUntil.Sub(t.now()).Round(time.Second)))
	}
	return nil
}

// beginDrain stores a drain, or takes the present one lower. The caller holds the lock.
func (t *target) beginDrain(ctx context.Context, d decision, st state) *Result {
	workers, reason, refusal := t.grant(ctx, d, st)
	if refusal != nil {
		return refusal
	}
	now := t.now()
	st = st.withEvent(now, "drain_started", workers, reason)
	next := drainState{To: workers, Since: now, CheckedAt: now}
	if st.Drain != nil {
		next = st.Drain.movedTo(workers, now)
	}
	next.Reason, st.Drain = reason, &next
	st.LastAction, st.NoDrainUntil = now, time.Time{}
	st.Revision++
	if err := t.save(ctx, st); err != nil {
		return storeRefusal(err)
	}
	return &Result{Outcome: outcomeDrainStarted, Reason: fmt.Sprintf("from %d to %d: %s", st.Workers, workers, reason)}
}

// leaving returns the index in Quiet of the leaving worker with that name, or -1.
func (st state) leaving(name string) int {
	return slices.IndexFunc(st.Quiet, func(w quietWorker) bool { return w.Leaving && w.Name == name })
}

// checkedDrain returns the state without its drain, if that must not go on, or with it raised
// to the minimum. silent says that no decision can arrive, and so none that would cancel it.
func (t *target) checkedDrain(st state, silent bool) state {
	now, d := t.now(), st.Drain
	least := t.bounds(st, now).min
	var why string
	switch {
	case d == nil:
		return st
	case !t.drains():
		why = "the target has no drain_timeout any more"
	case st.paused(now):
		why = "the target is paused"
	case st.Workers <= least:
		why = notBelow(least)
	case silent && !st.pinned(now): // No load would change a pin.
		why = "the alert pipeline is silent, so new load would go unnoticed"
	case now.Sub(d.CheckedAt) > staleDrainAfter+t.Drain.Interval:
		why = "the workers have not been seen for " + now.Sub(d.CheckedAt).Round(time.Minute).String()
	case !d.DueSince.IsZero() && now.Sub(d.DueSince) > removalPatience && (st.Backoff != nil || t.current().reads.err != nil):
		why, st.NoDrainUntil = "the provider does not remove the drained workers", now.Add(drainRetryAfter)
	case d.To < least:
		return st.withDrainRaised(now, least, notBelow(least))
	default:
		return st
	}
	return st.withoutDrain(now, why)
}

func notBelow(workers int) string { return fmt.Sprintf("the count may now not go below %d", workers) }

// withoutDrain returns the state with its drain cancelled, and that drain's workers released.
func (st state) withoutDrain(now time.Time, reason string) state {
	if st.Drain == nil {
		return st
	}
	st = st.withEvent(now, "drain_cancelled", st.Workers, reason)
	st.Revision++
	return st.released()
}

func (st state) released() state {
	st.Drain, st.Quiet = nil, slices.Clone(st.Quiet)
	for i := range st.Quiet {
		st.Quiet[i].Leaving = false
	}
	return st
}

// drainAfter returns what is left of a drain once the count has moved to workers. r is nil
// unless a drain moved it.
func (st state) drainAfter(workers int, r *removal, now time.Time) state {
	if r == nil {
		st = st.withoutDrain(now, "the count has changed")
	} else if r.TimedOut {
		st = st.withTimeout(now, workers, r.Jobs)
	}
	if workers < st.Workers {
		st.Quiet = slices.Clone(st.Quiet)
		for i, w := range st.Quiet {
			// Where the platform chose, any of them may be on its way out.
			if r == nil || len(r.Names) == 0 || slices.Contains(r.Names, w.Name) {
				st.Quiet[i].Leaving, st.Quiet[i].EndedAt = false, now
			}
		}
	}
	switch {
	case st.Drain == nil:
	case workers <= st.Drain.To || workers > st.Workers:
		st = st.released()
	default:
		rest := *st.Drain
		rest.Earlier = slices.DeleteFunc(slices.Clone(rest.Earlier), func(s drainStage) bool { return s.To >= workers })
		rest.DueSince, st.Drain = time.Time{}, &rest
	}
	return st
}

// withTimeout records that workers were not waited for any longer, with that many jobs running.
func (st state) withTimeout(now time.Time, workers, jobs int) state {
	if jobs > 0 {
		st.CutOff = cutOff{now, jobs}
	}
	return st.withEvent(now, "drain_timeout", workers, "the drain timed out with "+drain.Jobs(jobs)+" running")
}

// mayYetShrink says that a write which lowers the count may still land.
func (st state) mayYetShrink(now time.Time) bool {
	if w := st.Intent; w != nil && w.Workers < st.Workers && now.Before(w.Until.Add(inDoubtFor)) {
		return true
	}
	return slices.ContainsFunc(st.InDoubt, func(w providerWrite) bool { return w.Workers < st.Workers && now.Before(w.Until) })
}
