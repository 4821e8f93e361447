package model

import (
	"math"
	"slices"
)

const (
	// quietSeconds is how long a quiet worker is given to be replaced, as in a deploy.
	quietSeconds = 30
	// stopSeconds is how long a worker that was removed may go on with its jobs.
	stopSeconds = 30
	// missingSeconds is how long workers are given to come up.
	missingSeconds = 180
	// settledSeconds is how long after a change no worker is likely to be booting or stopping.
	settledSeconds = 120
)

// A roster compares the live processes with the count that the provider is set to.
type roster struct {
	// Count is the provider's count, and Unchanged how long it has been so.
	Count     int     `json:"count"`
	Unchanged float64 `json:"unchanged"`
	// Lowered says that the last change removed workers.
	Lowered bool `json:"lowered,omitzero"`
	// Needed is the last estimate. It stands in for a count that is not known.
	Needed int `json:"needed"`

	Processes int                `json:"processes"`
	PerWorker processesPerWorker `json:"per_worker"`
	// Begun is false until the first observation.
	Begun bool `json:"begun"`
	// Quiet is how long the count has included quiet workers, and Missing how long
	// half of it or more has not been alive.
	Quiet   float64 `json:"quiet,omitzero"`
	Missing float64 `json:"missing,omitzero"`
}

// step also reports whether many processes have gone that nobody removed.
func (r roster) step(o Observation, seconds float64) (next roster, vanished bool) {
	first := !r.Begun
	r.Unchanged += seconds
	if first {
		r.Begun, r.Unchanged = true, settledSeconds
	}
	if same := first || o.Count == r.Count; o.Processes > 0 {
		r.PerWorker = r.PerWorker.step(o, same && r.Unchanged >= settledSeconds, seconds)
	}

	alive, quiet := r.workers(o.Processes), r.workers(o.QuietProcesses)
	count := o.Count
	if !o.CountKnown {
		count = max(alive, r.Needed) // Those that are booting cannot be seen.
	}
	if count != r.Count && !first {
		r.Unchanged, r.Lowered = 0, count < r.Count
	}
	vanished = 3*o.Processes <= 2*r.Processes && o.Processes < r.Processes && alive < count
	r.Count, r.Processes = count, o.Processes
	r.Quiet = lasting(r.Quiet, seconds, quiet > 0 && (alive < count || !o.CountKnown))
	r.Missing = lasting(r.Missing, seconds, o.CountKnown && o.ProcessesKnown && count > 0 && 2*(alive+quiet) <= count)
	return r, vanished
}

func (r roster) workers(processes int) int {
	return int(math.Ceil(float64(processes)/r.PerWorker.value() - 1e-9))
}

// lasting returns how long a condition has held, given how long it had.
func lasting(before, seconds float64, holds bool) float64 {
	if !holds {
		return 0
	}
	return before + seconds
}

// A pool is what the groups of one observation have in common.
type pool struct {
	// working counts the workers that take jobs or are booting, and quiet those that
	// the provider counts too, though they take none.
	working, quiet int
	// alive counts the workers that take jobs. It need not be whole, and is 0 unless listed.
	alive float64
	// listed says that the job system lists its workers, and counted that the
	// provider's count is known.
	listed, counted bool
	// unchanged is how long the count has been as it is.
	unchanged float64

	// stopping says that workers were removed a moment ago, and missing that many never came up.
	stopping, missing, runningKnown bool
	// unrecognised says that none of its workers was ever seen, though others run its jobs.
	// They may be its own, under names that were not expected.
	unrecognised bool
	// watched says that the load has been seen for long enough to shrink on it.
	watched bool
}

func (r roster) pool(o Observation) pool {
	p := pool{
		working: r.Count, alive: float64(o.Processes) / r.PerWorker.value(), listed: o.ProcessesKnown, counted: o.CountKnown,
		unchanged: r.Unchanged, stopping: r.Lowered && r.Unchanged < stopSeconds,
		missing: r.Missing >= missingSeconds, runningKnown: o.RunningKnown,
	}
	p.unrecognised = r.PerWorker.Ratio == 0 && anyQueue(o, func(q Queue) bool { return q.OtherSlots > 0 })
	if r.Quiet >= quietSeconds {
		p.quiet = r.workers(o.QuietProcesses)
		if o.CountKnown {
			p.quiet = min(p.quiet, r.Count-r.workers(o.Processes))
		}
		p.working = max(r.Count-p.quiet, r.workers(o.Processes))
	}
	return p
}

// unseen says that the pool should have workers, and that none is listed.
func (p pool) unseen() bool { return p.listed && p.alive == 0 && p.working > 0 }

// idle says whether an observation is evidence that the pool has nothing to do.
func (p pool) idle(o Observation, counterMoved bool) bool {
	// Jobs that seem to be another pool's may be this one's, if its workers were not recognised.
	work := anyQueue(o, func(q Queue) bool {
		return q.Jobs > 0 || q.Overdue || q.Running > 0 || q.OtherRunning > 0 && p.unseen()
	})
	// Quick jobs show only in the counter, which is no evidence if another pool may have run them.
	quickWork := counterMoved && (p.unseen() || !anyQueue(o, func(q Queue) bool { return q.OtherSlots > 0 }))
	return o.RunningKnown && o.Busy == 0 && !work && !quickWork
}

// finish turns the estimate of the group that needs most into the pool's.
func (p pool) finish(e Estimate, o Observation, idle bool) Estimate {
	switch asleep := p.working+p.quiet == 0; {
	case idle:
		e.Workers, e.Known, e.Basis = 0, true, Idle
	case !p.counted && !p.listed:
		e.Workers, e.Known, e.Basis = 0, false, NoCount
	case asleep && e.Workers == 0 && !waitsForWorker(o):
		e.Known, e.Basis = true, Idle
	case asleep:
		e.Workers, e.Known, e.Basis = max(e.Workers, 1), true, Backlog
	case p.missing && p.unrecognised:
		e.Basis = MissingWorkers
	case p.missing && e.Workers >= p.working:
		e.Workers, e.Basis = p.working+p.quiet, MissingWorkers
	case p.quiet > 0 && e.Known:
		// A platform that shrinks need not take the quiet ones, so they stay counted.
		e.Workers += p.quiet
		if !e.Basis.ineffective() {
			e.Basis = QuietWorkers
		}
	}
	return e
}

// waitsForWorker says whether some job has no other pool to run it.
func waitsForWorker(o Observation) bool {
	return anyQueue(o, func(q Queue) bool { return (q.Jobs > 0 || q.Overdue) && q.OtherSlots == 0 })
}

func anyQueue(o Observation, matches func(Queue) bool) bool {
	return slices.ContainsFunc(o.Groups, func(g Group) bool { return slices.ContainsFunc(g.Queues, matches) })
}
