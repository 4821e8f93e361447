package model

import "slices"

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
	// boot is the time that new workers take to come up.
	boot float64
	// onTime, maxWorkers and interval are as in Observation, and now is its Unix time.
	onTime, maxWorkers, interval, now float64

	// stopping says that workers were removed a moment ago, and missing that many never came up.
	stopping, missing, runningKnown bool
	// unrecognised says that none of its workers was ever seen, though others run its jobs.
	// They may be its own, under names that were not expected.
	unrecognised bool
	// watched says that the load has been seen for long enough to shrink on it.
	watched bool
	// coarse and maxConsumers are as in Observation.
	coarse       bool
	maxConsumers int
}

func (r roster) pool(o Observation, boot float64) pool {
	p := pool{
		working: r.Count, alive: float64(o.Processes) / r.PerWorker.value(), listed: o.ProcessesKnown, counted: o.CountKnown,
		unchanged: r.Unchanged, stopping: r.Lowered && r.Unchanged < stopSeconds,
		missing: r.Missing >= max(missingSeconds, 1.5*boot), runningKnown: o.RunningKnown, boot: boot,
		onTime: o.OnTime, maxWorkers: float64(o.MaxWorkers), interval: o.Interval, now: float64(o.At.UnixMilli()) / 1000,
		coarse: o.Coarse, maxConsumers: o.MaxConsumers,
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

// useful returns the workers that can have jobs.
func (p pool) useful() float64 {
	if p.maxConsumers > 0 {
		return float64(min(p.working, p.maxConsumers))
	}
	return float64(p.working)
}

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
	case idle && !e.awake:
		e.Workers, e.Known, e.Basis = 0, true, Idle
	case !p.counted && !p.listed:
		e.Workers, e.Known, e.Basis = 0, false, NoCount
	case asleep && e.Workers == 0 && !waitsForWorker(o):
		e.Known, e.Basis = true, Idle
	case asleep && !waitsForWorker(o) && e.HeadroomWorkers > 0 && !e.awake:
		e.Workers, e.Known, e.Basis = 0, true, Idle
	case asleep && e.HeadroomWorkers == 0:
		e.Workers, e.Known, e.Basis = max(e.Workers, 1), true, Backlog
	case p.missing && p.unrecognised:
		e.Basis = MissingWorkers
	case p.missing && e.Workers >= p.working:
		e.Workers, e.Basis = p.working+p.quiet, MissingWorkers
	case p.quiet > 0 && e.Known:
		if waitsForWorker(o) {
			e.Workers = max(e.Workers, 1) // However long the jobs may wait.
		}
		// A platform that shrinks need not take the quiet ones, so they stay counted.
		e.Workers += p.quiet
		if !e.Basis.ineffective() {
			e.Basis = QuietWorkers
		}
	}
	if p.maxConsumers > 0 && e.Known && e.Workers > p.maxConsumers {
		e.Workers, e.Basis = p.maxConsumers, MaxConsumers
	}
	e.HeadroomWorkers = min(e.HeadroomWorkers, e.Workers)
	return e
}

// waitsForWorker says whether some job has no other pool to run it.
func waitsForWorker(o Observation) bool {
	return anyQueue(o, func(q Queue) bool { return (q.Jobs > 0 || q.Overdue) && q.OtherSlots == 0 })
}

func anyQueue(o Observation, matches func(Queue) bool) bool {
	return slices.ContainsFunc(o.Groups, func(g Group) bool { return slices.ContainsFunc(g.Queues, matches) })
}
