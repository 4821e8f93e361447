package model

import "math"

// A demand is the slots that a group's queues call for, in one observation.
type demand struct {
	// flowing run the jobs of queues that have no backlog, or a throttled one.
	flowing float64
	// arriving and clearing are for urgent backlogs, and deadline for patient ones.
	arriving, clearing, deadline float64
	// most is one slot for each job that there is, beyond which more are of no use.
	most float64
	// urgentBusy and otherBusy are at work now. unwatched is part of otherBusy.
	urgentBusy, otherBusy, unwatched float64
	// backlogLoad is the part of arriving that the present slots can take.
	backlogLoad float64

	// threshold is the shortest of the queues at work.
	threshold, jobSeconds float64
	// pressed is the backlog that is nearest to being late, if any is near enough to call for growth.
	pressed *backlog
	// longWait says that it has stood for long enough to show in the workers' reports.
	longWait bool
	// throttled is certain, and undecided says that a backlog cannot be sized yet.
	throttled, undecided bool
}

// newDemand takes the slots that the provider's count has, booting ones included.
func newDemand(backlogs []backlog, o Group, slots float64) demand {
	d := demand{threshold: math.Inf(1), unwatched: o.UnwatchedSlots, otherBusy: o.UnwatchedSlots, most: o.UnwatchedSlots}
	busy := o.UnwatchedSlots
	for _, q := range o.Queues {
		busy += q.Running
	}
	for i := range backlogs {
		b := &backlogs[i]
		d.most += max(b.Running, b.slots-b.OtherSlots)
		if b.waiting() {
			d.most += b.Jobs
		}
		if b.patient() && b.jobSeconds > 0 {
			usual, further := b.patientSlots()
			d.flowing, d.deadline = d.flowing+usual, d.deadline+further
			d.urgentBusy, d.otherBusy = d.urgentBusy+usual, d.otherBusy+b.Running-usual
			continue
		}
		d.urgentBusy += b.Running
		d.threshold = min(d.threshold, b.Threshold)
		pressed := b.pressed(max(slots-(busy-b.Running), b.Running))
		if pressed && (d.pressed == nil || b.wait*d.pressed.Threshold > d.pressed.wait*b.Threshold) {
			d.pressed, d.longWait = b, b.state.Flow.Standing >= heartbeatSeconds
		}
		switch {
		case b.urgent() && b.jobSeconds > 0 && (pressed || b.state.Flow.Last.Seconds > 0):
			arriving, clearing := b.urgentSlots()
			d.arriving, d.clearing = d.arriving+arriving, d.clearing+clearing
			d.backlogLoad += min(arriving, b.slots)
		case b.state.Throttle.Confirmed:
			d.flowing, d.throttled = d.flowing+b.Running, true
		default:
			d.flowing += b.Running
			d.undecided = d.undecided || b.throttled || b.patient() && b.wait > 1
		}
	}
	return d
}

// load returns the slots that arriving jobs keep busy, without those that work off a backlog.
func (d demand) load() float64 { return d.flowing + d.backlogLoad }
