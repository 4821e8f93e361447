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
	backlogs := g.follow(o, dt.seconds)

	backlogged, calm := false, true
	for i := range backlogs {
		b := &backlogs[i]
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

	jobSeconds := g.timeJobs(backlogs)
	g.Saturation = g.measureThroughput(backlogs, o, p.stopping, dt)
	g.Queues = g.remember(backlogs, dt.seconds)

	d := newDemand(backlogs, o, g.Size.Slots*float64(p.working))
	d.jobSeconds = jobSeconds
	g.Competition = g.Competition.step(d.urgentBusy, d.otherBusy, d.longWait, dt.seconds)
	if !p.unseen() {
		g.Load = g.Load.add(d.load(), dt.seconds)
	}
	return g, g.size(d, p)
}

// follow takes each queue's observation into its state.
func (g group) follow(o Group, seconds float64) []backlog {
	var waiting, running float64
	busy := o.UnwatchedSlots
	for _, q := range o.Queues {
		busy += q.Running
		if q.Jobs > 0 && !g.Queues[q.Name].Throttle.Confirmed {
			waiting, running = waiting+1, running+q.Running
		}
	}
	// taking is the share of the busy slots that will take another job: quiet workers' will not.
	busyShare, taking := 1.0, 1.0
	if o.SlotsKnown && o.Slots > 0 {
		busyShare = 1 - o.FreeSlots/o.Slots
	}
	if o.SlotsKnown && busy > 0 {
		taking = min((o.Slots-o.FreeSlots)/busy, 1)
	}

	backlogs := make([]backlog, len(o.Queues))
	for i, q := range o.Queues {
		b := &backlogs[i]
		b.Queue, b.state, b.slots = q, g.Queues[q.Name], q.Running*taking+q.OtherSlots
		if q.Jobs > 0 && !b.state.Throttle.Confirmed {
			// Slots that were free at their last heartbeat have taken waiting jobs since.
			b.slots += o.FreeSlots * (q.Running + 1) / (running + waiting)
		}
		b.state.Flow, b.moved = b.state.Flow.step(q, b.slots, seconds, o.Slots != g.Slots)
		b.wait = b.state.Flow.wait(q)
		b.state.Throttle, b.throttled = b.state.Throttle.step(q, b.wait, busyShare, waiting > 0, seconds)
		if b.moved && !b.throttled {
			b.state.JobTime = b.state.JobTime.step(b.state.Flow.Last)
		}
		if _, known := g.Queues[q.Name]; b.wait < flowSeconds && !known {
			b.state.Load = q.Running
		} else if b.wait < flowSeconds {
			b.state.Load = approach(b.state.Load, q.Running, seconds, meanBuckets*bucketSeconds)
		}
	}
	return backlogs
}

// timeJobs gives each backlog its job time, and returns that of the group. The counter
// is the better evidence, but mixes the jobs of all queues.
func (g group) timeJobs(backlogs []backlog) float64 {
	var all work
	for i := range backlogs {
		b := &backlogs[i]
		b.jobSeconds, b.leastJobSeconds = b.state.JobTime.seconds()
		if g.JobTime.Seconds > 0 && (b.jobSeconds == 0 || g.counterFits(b, backlogs)) {
			b.jobSeconds, b.leastJobSeconds = g.JobTime.Seconds, g.JobTime.Seconds
		}
		if b.jobSeconds > 0 {
			all = all.plus(work{b.slots / b.jobSeconds, b.slots})
		}
	}
	mean := g.JobTime.Seconds
	if all.Jobs > 0 {
		mean = all.SlotSeconds / all.Jobs
	}
	for i := range backlogs {
		// A queue that other queues starve has not shown its own.
		if b := &backlogs[i]; b.jobSeconds == 0 {
			b.jobSeconds, b.leastJobSeconds = mean, mean
		}
	}
	return mean
}

// counterFits says whether the counter is to stand for one queue: it is the only one in
// use, or its backlog has no timestamps to measure it by.
func (g group) counterFits(b *backlog, all []backlog) bool {
	return len(all) == 1 && len(g.Queues) <= 1 || !b.LatencyKnown
}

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

// remember returns the states to keep: those of the backlogs, and of queues not long idle.
func (g group) remember(backlogs []backlog, seconds float64) map[string]queueState {
	states := make(map[string]queueState, len(backlogs))
	for i := range backlogs {
		if b := &backlogs[i]; b.Jobs+b.Running+b.OtherRunning > 0 {
			b.state.Idle = 0
			states[b.Name] = b.state
		}
	}
	for name, s := range g.Queues {
		if _, active := states[name]; active || s.Idle >= queueMemory {
			continue
		}
		s.Throttle, _ = s.Throttle.step(Queue{}, 0, 0, false, seconds)
		states[name] = queueState{
			JobTime: s.JobTime, Throttle: s.Throttle, Idle: s.Idle + seconds,
			Load: approach(s.Load, 0, seconds, meanBuckets*bucketSeconds),
		}
	}
	return states
}
