package model

// A group is what has been learned about a Group.
type group struct {
	Queues      map[string]queueState `json:"queues,omitzero"`
	Size        workerSize            `json:"size"`
	JobTime     counterJobTime        `json:"job_time,omitzero"`
	Load        loadHistory           `json:"load"`
	Fetching    fetching              `json:"fetching,omitzero"`
	Competition competition           `json:"competition,omitzero"`
	Saturation  saturation            `json:"saturation,omitzero"`
	Promise     promise               `json:"promise,omitzero"`
	// These are only for a coarse source.
	Throughput throughput `json:"throughput,omitzero"`
	Shortfall  shortfall  `json:"shortfall,omitzero"`

	// Finished is the group's own counter, if Counted.
	Finished int64 `json:"finished,omitzero"`
	Counted  bool  `json:"counted,omitzero"`

	// Slots is their number, and Steady how long that and the backlog have been as they are.
	Slots      float64 `json:"slots"`
	Backlogged bool    `json:"backlogged,omitzero"`
	Steady     float64 `json:"steady"`
	// PeakBusy is the most slots that have been busy at the present count.
	PeakBusy float64 `json:"peak_busy,omitzero"`
	// Calm is how long every wait has been short.
	Calm float64 `json:"calm"`
}

func (g group) step(o Group, p pool, dt interval) (group, Estimate) {
	if o.FinishedKnown && g.Counted && o.Finished >= g.Finished && dt.seconds > 0 {
		dt.finished, dt.finishedKnown = float64(o.Finished-g.Finished), true
	}
	g.Finished, g.Counted = o.Finished, o.FinishedKnown
	g.Fetching = g.Fetching.step(o, g.Queues, g.JobTime.Seconds, dt)
	o = g.Fetching.correct(o)
	var busy, busyInAllPools float64
	for _, q := range o.Queues {
		busy += q.Running
		busyInAllPools += q.Running + q.OtherRunning
	}
	g.Size = g.Size.step(o, busy+o.UnwatchedSlots, g.Backlogged, p, dt.seconds)
	if p.stopping {
		g.PeakBusy = 0
	}
	g.PeakBusy = max(g.PeakBusy, busy)
	backlogs := g.follow(o, p.boot, dt.seconds)

	backlogged, calm, jobs := false, true, 0.0
	for i := range backlogs {
		b := &backlogs[i]
		jobs += b.Jobs
		backlogged = backlogged || b.waiting() && b.wait >= flowSeconds
		calm = calm && !b.Overdue && b.wait <= calmShare*b.Threshold
	}
	if g.Queues == nil {
		g.Steady = heartbeatSeconds // Nothing is known to have changed.
	} else {
		g.Steady = lasting(g.Steady, dt.seconds, o.Slots == g.Slots && backlogged == g.Backlogged)
	}
	g.Slots, g.Backlogged, g.Calm = o.Slots, backlogged, lasting(g.Calm, dt.seconds, calm)
	g.JobTime = g.JobTime.step(busyInAllPools, g.Steady >= heartbeatSeconds, dt)

	jobSeconds, guessed := g.timeJobs(backlogs)
	g.Saturation = g.measureThroughput(backlogs, o, p.stopping, dt)
	g.Queues = g.remember(backlogs, dt.seconds)

	d := newDemand(backlogs, o, g.Size.Slots*float64(p.working))
	d.jobSeconds = jobSeconds
	g.Competition = g.Competition.step(d.urgentBusy, d.otherBusy, d.longWait, dt.seconds)
	if !p.unseen() {
		g.Load = g.Load.add(d.load(), dt.seconds)
	}
	if p.coarse {
		g.Throughput = g.Throughput.step(jobs, backlogged, g.workersUp(busy, p), dt)
		g.Shortfall = g.Shortfall.step(d.pressed != nil, jobs, min(g.Load.mean(0), g.Load.meanOf(0, latestBuckets)), p, dt.seconds)
	}
	e := g.size(d, p)
	if guessed && g.JobTime.Seconds > 0 {
		e.JobSeconds = g.JobTime.Seconds // The counter cannot tell the queues apart, but it knows their mean.
	} else {
		e.JobSecondsGuessed = guessed
	}
	if p.onTime == 0 || !p.runningKnown {
		g.Promise = promise{}
		return g, e
	}
	in := g.newIntake(backlogs, o, p, dt)
	in.distorted = in.distorted || e.Basis == Saturated
	g.Promise = g.Promise.step(in, g.Size, p, dt.seconds)
	return g, g.raise(e, d, in, p)
}

// measureThroughput adds what the backlogs got through in an interval to the saturation.
func (g group) measureThroughput(backlogs []backlog, o Group, stopping bool, dt interval) saturation {
	m := measurement{Slots: o.Slots, Seconds: dt.seconds}
	if !o.SlotsKnown {
		m.Slots = g.PeakBusy // Beside a backlog, all slots are busy.
	}
	var slowest float64
	for i := range backlogs {
		b := &backlogs[i]
		if !g.Saturation.begun() || b.state.BaseJobSeconds == 0 {
			b.state.BaseJobSeconds = b.jobSeconds
		}
		last, counted := b.state.Flow.Last, dt.finishedKnown && g.counterFits(b, backlogs)
		if !b.waiting() || last.Seconds == 0 || b.state.BaseJobSeconds == 0 || !last.Timed && !counted {
			continue
		}
		// The counter takes longer than the queue to show that jobs have become slow.
		byQueue, _ := b.state.JobTime.seconds()
		slowest = max(slowest, b.jobSeconds, byQueue)
		m.Working += b.slots * dt.seconds
		m.ByQueue += last.Started / last.Seconds * dt.seconds * b.state.BaseJobSeconds
		if counted {
			m.ByCounter = dt.finished * b.state.BaseJobSeconds
		}
	}
	return g.Saturation.step(m, stopping, slowest, g.Size.Slots)
}
