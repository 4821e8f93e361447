package model

import "cmp"

// A queue whose threshold is tightSeconds longer than a boot, or less, is tight. The pool
// must be ready for its bursts, whereas any other can wait for the pool to grow.
const tightSeconds = 60

func tight(threshold, boot float64) bool { return threshold <= boot+tightSeconds }

// An intake is what happened to the jobs of a group's tight queues in one interval.
type intake struct {
	// jobs are waiting. busy slots run them, out of the group's slots, and lateSlots start late ones.
	jobs, busy, slots, lateSlots float64
	// reported says that busy is as old as the workers' reports.
	reported bool
	// finished is the counter's rise, if it counted these jobs and no others.
	finished float64
	counted  bool
	// jobSeconds and threshold are means over the queues at work, or 0.
	jobSeconds, threshold float64
	// latency is the highest, and queue the name of the busiest.
	latency float64
	queue   string
	// loosened says that the queue that was the busiest is no longer tight.
	loosened bool
	// distorted says that the busy slots and the backlog are no measure of what arrives.
	distorted bool

	upcoming []batch
	overdue  bool
	// guessed says that no job has been timed, so that the work of the upcoming ones is a guess.
	guessed bool

	// otherLoad is the slots that the group's other queues usually keep busy.
	otherLoad float64
	// started and startedLate are jobs a second, of all its queues.
	started, startedLate float64
}

func (g group) newIntake(backlogs []backlog, o Group, p pool, dt interval) intake {
	in := intake{
		slots: o.Slots, reported: o.SlotsKnown, finished: dt.finished, counted: dt.finishedKnown,
		distorted: !p.watched || p.missing,
	}
	if !o.SlotsKnown {
		in.slots = g.Size.Slots * float64(p.working)
	}
	var timed work
	var weights, heaviest float64
	for i := range backlogs {
		b := &backlogs[i]
		slots, jobSeconds := b.Running, g.jobSecondsOr(b.jobSeconds)
		late := b.Jobs > 0 && b.LatencyKnown && b.Latency > b.Threshold
		if late {
			slots = max(b.slots-b.OtherSlots, 0)
			in.startedLate += slots / jobSeconds
		}
		in.started += slots / jobSeconds
		in.counted = in.counted && b.OtherSlots == 0
		if !tight(b.Threshold, p.boot) {
			in.otherLoad, in.counted = in.otherLoad+b.state.Load, false
			in.loosened = in.loosened || b.Name == g.Promise.Queue && g.Promise.Threshold > 0
			continue
		}

		in.busy, in.overdue = in.busy+b.Running, in.overdue || b.Overdue
		if b.state.Throttle.Confirmed {
			continue // More slots would not have started its jobs sooner.
		}
		if in.jobs += b.Jobs; late {
			in.lateSlots += slots
		}
		weight := max(slots, min(b.Jobs, 1))
		if in.latency = max(in.latency, b.Latency); weight > heaviest {
			heaviest, in.queue = weight, b.Name
		}
		weights, in.threshold = weights+weight, in.threshold+weight*b.Threshold
		if b.jobSeconds > 0 {
			timed = timed.plus(work{weight / b.jobSeconds, weight})
		}
	}
	if weights > 0 {
		in.threshold /= weights
	}
	if timed.Jobs > 0 {
		in.jobSeconds = timed.SlotSeconds / timed.Jobs
	}
	for _, u := range o.Upcoming {
		if state := g.Queues[u.Queue]; tight(u.Threshold, p.boot) && !state.Throttle.Confirmed {
			own, _ := state.JobTime.seconds()
			in.guessed = in.guessed || cmp.Or(own, g.JobTime.Seconds, g.Promise.jobSeconds()) == 0
			in.upcoming = append(in.upcoming, batch{u, g.jobSecondsOr(own)})
		}
	}
	return in
}

// jobSecondsOr returns a queue's own job time if it is known, and otherwise the best guess.
func (g group) jobSecondsOr(own float64) float64 {
	const guess = 1
	return cmp.Or(own, g.JobTime.Seconds, g.Promise.jobSeconds(), guess)
}
