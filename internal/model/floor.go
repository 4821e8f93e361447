package model

import "cmp"

// raise lifts an estimate to the highest of the promise's floors.
func (g group) raise(e Estimate, d demand, in intake, p pool) Estimate {
	pr := &g.Promise
	size := workerSize{Slots: max(g.Size.Slots, pr.WorkerSlots)}
	workersFor := func(slots float64) int {
		if size.Slots == 0 {
			return 1
		}
		other := in.otherLoad + max(g.Competition.slots(slots, d.otherBusy), d.deadline)
		return min(size.workers(slots+other), int(p.maxWorkers))
	}
	recurring, nextAt, nextSlots := pr.Rhythms.expect(p.now, p.lead(), pr.Finder.Base)
	e.Outlook = pr.outlook(p)
	if nextAt > 0 {
		e.NextBurst, e.BurstWorkers = nextAt, workersFor(nextSlots)
	}
	if e.Basis == Saturated {
		return e
	}

	var due float64
	if pr.Scheduled.Slots > 0 {
		due = pr.Scheduled.Base + pr.Scheduled.Slots
	}
	// A foreseen burst makes a backlog, which is no reason to grow unless it is larger than was planned.
	// The job time of the last few seconds is unsteady at a burst's edge, so the usual one counts.
	foreseen, jobSeconds := max(recurring, due), cmp.Or(pr.jobSeconds(), d.jobSeconds)
	if foreseen > 0 && e.Basis == Backlog && !d.pressed.nearlyLate(in.slots, jobSeconds) && p.working >= workersFor(foreseen) {
		e.Workers = min(e.Workers, p.working)
	}

	// Headroom of one worker does not count, since whoever allows none has chosen to wait for the first.
	e.awake = foreseen > 0 || pr.Headroom.Floor.Workers > 1
	present, basis := e.Workers, e.Basis
	if !e.Known {
		present = p.working
	}
	for _, floor := range [...]struct {
		basis Basis
		slots float64
	}{{Scheduled, due}, {Rhythm, recurring}, {Headroom, pr.Headroom.Floor.Workers * size.Slots}} {
		if floor.slots == 0 {
			continue
		}
		if workers := workersFor(floor.slots); workers > max(e.Workers, present) {
			e.Workers, e.Known, e.Basis, e.HeadroomWorkers = workers, true, floor.basis, workers-present
		}
	}
	// These say more about why jobs are late, and the rules go by the first.
	if basis == Throttled || basis == UnwatchedWork && e.Basis == Headroom {
		e.Basis = basis
	}
	return e
}
