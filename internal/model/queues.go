package model

// queueMemory is how long an idle queue's job time is kept.
const queueMemory = 3600

// A queueState is what has been learned about one queue.
type queueState struct {
	Flow     flow           `json:"flow,omitzero"`
	JobTime  backlogJobTime `json:"job_time,omitzero"`
	Throttle throttle       `json:"throttle,omitzero"`
	// Load is the slots that its jobs kept busy, when it last had no backlog.
	Load float64 `json:"load,omitzero"`
	// BaseJobSeconds is its job time before the growth that saturation is judging.
	BaseJobSeconds float64 `json:"base_job_seconds,omitzero"`
	// Idle is the time since it had a job.
	Idle float64 `json:"idle,omitzero"`
}

// follow takes each queue's observation into its state.
func (g group) follow(o Group, boot, seconds float64) []backlog {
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
		b.Queue, b.state, b.slots, b.boot = q, g.Queues[q.Name], q.Running*taking+q.OtherSlots, boot
		if q.Jobs > 0 && !b.state.Throttle.Confirmed {
			// Slots that were free at their last heartbeat have taken waiting jobs since.
			b.slots += o.FreeSlots * (q.Running + 1) / (running + waiting)
		}
		b.state.Flow, b.moved = b.state.Flow.step(q, b.slots, seconds, o.Slots != g.Slots)
		b.wait = b.state.Flow.wait(q)
		b.state.Throttle, b.throttled = b.state.Throttle.step(q, b.wait, busyShare, waiting > 0, seconds)
		// Without times, a backlog that hardly falls may have slow jobs or many arrivals.
		if b.moved && !b.throttled && !q.Estimated {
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
// is the better evidence, but mixes the jobs of all queues. guessed says that over a fifth
// of the slots run jobs whose time is not measured yet.
func (g group) timeJobs(backlogs []backlog) (mean float64, guessed bool) {
	var all work
	var slots, measuredSlots float64
	for i := range backlogs {
		b := &backlogs[i]
		b.jobSeconds, b.leastJobSeconds = b.state.JobTime.seconds()
		measured := b.state.JobTime.measured()
		if g.JobTime.Seconds > 0 && (b.jobSeconds == 0 || g.counterFits(b, backlogs)) {
			b.jobSeconds, b.leastJobSeconds, measured = g.JobTime.Seconds, g.JobTime.Seconds, true
		}
		if slots += b.slots; measured {
			measuredSlots += b.slots
		}
		if b.jobSeconds > 0 {
			all = all.plus(work{b.slots / b.jobSeconds, b.slots})
		}
	}
	mean = g.JobTime.Seconds
	if all.Jobs > 0 {
		mean = all.SlotSeconds / all.Jobs
	}
	for i := range backlogs {
		// A queue that other queues starve has not shown its own.
		if b := &backlogs[i]; b.jobSeconds == 0 {
			b.jobSeconds, b.leastJobSeconds = mean, mean
		}
	}
	return mean, measuredSlots < 0.8*slots
}

// counterFits says whether the counter is to stand for one queue: it is the only one in
// use, or its backlog has no timestamps to measure it by.
func (g group) counterFits(b *backlog, all []backlog) bool {
	return len(all) == 1 && len(g.Queues) <= 1 || !b.LatencyKnown || b.Estimated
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

// TimeBacklogs adds the job time of each queue whose backlog is showing it, by the queue's name.
func (m Model) TimeBacklogs(jobSeconds map[string]float64) {
	for _, g := range m.Groups {
		for name, q := range g.Queues {
			if q.Flow.Last.Timed && q.JobTime.measured() {
				jobSeconds[name], _ = q.JobTime.seconds()
			}
		}
	}
}
