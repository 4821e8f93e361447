package model

import "math"

// size returns the workers that the group needs, not counting quiet ones.
func (g group) size(d demand, p pool) Estimate {
	e := Estimate{
		Known: true, JobSeconds: d.jobSeconds, SlotsPerWorker: g.Size.Slots,
		LoadSlots: g.Load.mean(0), BacklogSlots: d.clearing + d.deadline, LoadKnown: p.runningKnown && g.Load.Filled > 0,
	}
	sized := p.runningKnown && g.Size.Slots > 0
	switch {
	case d.pressed != nil && !p.runningKnown && g.Throughput.known():
		e.Workers, e.Basis = g.Throughput.grow(d.pressed, p), Backlog
	case d.pressed != nil && d.pressed.jobSeconds == 0 && g.Shortfall.undoes(p):
		e.Workers, e.Basis = g.Shortfall.Floor, Shortfall
	case d.pressed != nil && (!sized || d.pressed.jobSeconds == 0):
		e.Workers, e.Basis = growByLatency(d.pressed, p), Latency
		if p.runningKnown {
			e.Workers = max(min(e.Workers, workerSize{Slots: max(g.Size.Slots, 1)}.workers(d.most)), p.working)
		}
	case d.pressed != nil:
		// The rate of a few seconds overstates a load that comes in clumps.
		chance := g.Promise.Headroom.chance(d.pressed.wait)
		e.LoadSlots, e.LoadKnown = max(e.LoadSlots, d.flowing+d.arriving-chance), true
		e.Workers, e.Basis = g.grow(d, e.LoadSlots, p), Backlog
	case p.unseen():
		e.Workers, e.Basis = p.working, Latency // Nothing is known of their load.
	case !p.runningKnown:
		e.Workers, e.Basis = shrinkByLatency(g.Calm, p), Latency
	default:
		e.Workers, e.Basis = g.keep(d, p)
		if g.Size.Guessed && d.deadline == 0 {
			// A worker may have many more slots than it has had to fill, which only fewer workers can show.
			e.Workers = min(e.Workers, shrinkByLatency(g.Calm, p))
		}
		p.watched = p.watched && g.Load.Filled >= meanBuckets // The group may be new.
	}
	if p.coarse && d.pressed == nil && !p.unseen() {
		e.Workers, e.Basis = g.keepCoarse(e, p)
	}
	if d.unwatched >= max(d.urgentBusy/3, 1) && (e.Basis == Load || e.Basis == Backlog) {
		e.Basis = UnwatchedWork
	}

	switch s := g.Saturation; {
	case s.Limit > 0 && sized:
		e.Workers, e.Basis = min(e.Workers, max(g.Size.workers(0.95*s.Limit), 1)), Saturated
	case d.jobSeconds <= slowJobSeconds && s.doubtful():
		e.Workers = min(e.Workers, p.working)
	}
	if e.Workers < p.working && (!p.watched || d.undecided) {
		e.Workers, e.Known, e.Basis = 0, false, Learning
	}
	return e
}

// keepCoarse corrects the estimate for a group that is not pressed, by what its workers
// have been seen to manage.
func (g group) keepCoarse(e Estimate, p pool) (int, Basis) {
	if g.Throughput.known() {
		if workers := g.Throughput.keep(g.Calm, p); workers > e.Workers || !p.runningKnown {
			return workers, Throughput
		}
	} else if least := g.Shortfall.least(g.Load.mean(0), g.Calm, p); least > e.Workers {
		return least, Shortfall
	}
	return e.Workers, e.Basis
}

// grow returns the count for a pressed group. It is the present one, booting workers
// included, if that would clear the backlog in two minutes. Otherwise it is
// for the load at 85% busy, the backlog, and what will pile up while the new workers boot.
func (g group) grow(d demand, load float64, p pool) int {
	slots := g.Size.Slots * float64(p.working)
	withOtherWork := func(urgent float64) float64 {
		return urgent + max(g.Competition.slots(urgent, d.otherBusy), d.deadline)
	}
	if withOtherWork(load/0.95+d.clearing*clearSeconds/120) <= slots {
		return p.working
	}
	// What piles up is a forecast from a few seconds, so it may not raise the pool far above the load.
	known, piling := load/0.85+d.clearing, max(load-slots, 0)*p.boot/clearSeconds
	want := withOtherWork(max(known, min(known+piling, 1.7*load)))
	return max(g.Size.workers(min(want, d.most)), p.working)
}

// keep returns the count for a group that is not pressed. Only a patient backlog or a
// throttled queue can make it higher than the present one, which copes.
func (g group) keep(d demand, p pool) (int, Basis) {
	if g.Size.Slots == 0 {
		return min(p.working, 1), Load // No worker has ever been seen busy.
	}
	load := max(g.Load.peak(longPeak), d.urgentBusy)
	if d.throttled {
		// Half the slots stay free, to show when the queue takes more.
		workers := g.Size.workers(2*load + d.deadline)
		if load < 0.75*g.Size.Slots*float64(p.working) {
			workers = min(workers, p.working)
		}
		return max(workers, 1), Throttled
	}
	workersFor := func(load float64) int {
		urgent := slotsToKeep(load, d.jobSeconds, d.threshold)
		return min(max(g.Size.workers(urgent+max(g.Competition.slots(urgent, d.otherBusy), d.deadline)), 1), p.working)
	}
	workers := workersFor(load)
	// The busy slots are a few random samples, and fewer still with long jobs. So only a
	// large fall is believed at once.
	if recent := max(g.Load.recent(), d.urgentBusy); recent < load-1.5*math.Sqrt(load*max(d.jobSeconds/heartbeatSeconds, 1)) {
		workers = workersFor(recent)
	}
	if d.deadline == 0 {
		return workers, Load
	}
	workers = max(workers, g.Size.workers(g.Load.mean(0)+d.deadline))
	if d.deadline < load {
		return workers, Load
	}
	return workers, Deadline
}
