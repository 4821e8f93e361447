package world

import (
	"math"
	"time"
)

// StartUp is ample time for a pool to grow from its minimum to the load that a run begins with.
const StartUp = 5 * time.Minute

// An Outcome is what a run came to. Only Length, Actions and Timeline include the warm-up.
type Outcome struct {
	// Name is that of the pool or the queue, if the outcome is of one.
	Name string
	// Scored is the Length without the warm-up.
	Length, Scored time.Duration
	// Jobs counts all that arrived. A job is Late if it waited too long for
	// its first start, or had done so when the run ended.
	Jobs, Late int64
	// LateAtStart counts the late jobs that arrived within StartUp.
	LateAtStart int64
	// Refused counts the requests to a Web that were. They are late, and have no wait.
	Refused int64
	// Interrupted counts the times that a stopping worker gave up a job.
	Interrupted int64
	// WorkerHours runs from each worker's launch to its exit.
	WorkerHours float64
	// DrainHours is the part of that in which a drain had quieted the worker.
	DrainHours float64
	// Cost is that of the WorkerHours, and DrainCost that of the DrainHours.
	Cost, DrainCost float64
	// HeldByBudget is the time for which a budget kept a pool from growing.
	HeldByBudget time.Duration
	// FirstWorkers is the count before the Actions, which only one pool's outcome has.
	FirstWorkers int
	Actions      []Action
	Changes      int
	// Timeline cuts the run into equal slices, however long it was.
	Timeline []Slice

	// Threshold is the wait beyond which a job is late, in the outcome of a queue.
	Threshold time.Duration
	// Pools and Queues divide a total. A pool has the jobs of all the queues that it
	// serves, so those of a shared queue are in two pools, but in the total once.
	Pools, Queues []*Outcome
	// Estimated are those of a pool's queues whose number of jobs is an estimate.
	Estimated []*Outcome

	waits histogram
}

// An Action is a change of the pool's size.
type Action struct {
	At      time.Duration
	Workers int
}

// A Slice sums up one stretch of a run.
type Slice struct {
	End      time.Duration
	Arrivals int64
	// Workers and Latency are the highest that were seen.
	Workers int
	Latency time.Duration
}

// LateRatio returns the share of jobs that were late.
func (o *Outcome) LateRatio() float64 { return float64(o.Late) / float64(max(o.Jobs, 1)) }

// ChangesPerHour returns how often the pool's size changed.
func (o *Outcome) ChangesPerHour() float64 { return float64(o.Changes) / o.Scored.Hours() }

// Wait returns a quantile of the jobs' waits, to within one percent.
func (o *Outcome) Wait(quantile float64) time.Duration {
	left := int64(math.Ceil(quantile * float64(o.Jobs-o.Refused)))
	for i, n := range o.waits {
		if left -= n; left <= 0 && i > 0 {
			return time.Duration(float64(time.Millisecond) * math.Exp((float64(i)-0.5)*bucketWidth))
		} else if left <= 0 {
			break
		}
	}
	return 0
}

// PeakWorkers returns the highest count of one pool.
func (o *Outcome) PeakWorkers() int {
	peak := o.FirstWorkers
	for _, a := range o.Actions {
		peak = max(peak, a.Workers)
	}
	return peak
}

// MonthlyCost returns what a month like the run would cost.
func (o *Outcome) MonthlyCost() float64 {
	const hoursInAMonth = 730
	return o.Cost / o.Scored.Hours() * hoursInAMonth
}

// Total sums up pools that ran side by side, and their queues. A web pool has none.
func Total(pools, queues []*Outcome) *Outcome {
	total := &Outcome{Length: pools[0].Length, Scored: pools[0].Scored, Pools: pools, Queues: queues}
	for _, s := range pools[0].Timeline {
		total.Timeline = append(total.Timeline, Slice{End: s.End})
	}
	for _, p := range pools {
		total.addWorkers(p)
		for i, s := range p.Timeline {
			total.Timeline[i].Workers += s.Workers
		}
	}
	if len(pools) == 1 {
		total.FirstWorkers, total.Actions = pools[0].FirstWorkers, pools[0].Actions
	}
	if len(queues) == 0 {
		queues = pools
	}
	for _, q := range queues {
		total.addQueue(q)
	}
	return total
}

// addQueue adds the jobs of a queue that was served at the same time.
func (o *Outcome) addQueue(q *Outcome) {
	o.addJobs(q)
	for i, s := range q.Timeline {
		o.Timeline[i].Arrivals += s.Arrivals
		o.Timeline[i].Latency = max(o.Timeline[i].Latency, s.Latency)
	}
}

func (o *Outcome) addJobs(other *Outcome) {
	o.Jobs += other.Jobs
	o.Late += other.Late
	o.LateAtStart += other.LateAtStart
	o.Refused += other.Refused
	o.Interrupted += other.Interrupted
	for i, n := range other.waits {
		o.waits[i] += n
	}
}

func (o *Outcome) addWorkers(other *Outcome) {
	o.Changes += other.Changes
	o.WorkerHours += other.WorkerHours
	o.DrainHours += other.DrainHours
	o.Cost += other.Cost
	o.DrainCost += other.DrainCost
	o.HeldByBudget += other.HeldByBudget
}

// Append adds a run that followed this one, with the same pools and queues.
func (o *Outcome) Append(next *Outcome) {
	if o.Length == 0 {
		o.Name, o.Threshold, o.FirstWorkers = next.Name, next.Threshold, next.FirstWorkers
	}
	for _, a := range next.Actions {
		a.At += o.Length
		o.Actions = append(o.Actions, a)
	}
	for _, s := range next.Timeline {
		s.End += o.Length
		o.Timeline = append(o.Timeline, s)
	}
	o.Length += next.Length
	o.Scored += next.Scored
	o.addJobs(next)
	o.addWorkers(next)
	o.Pools, o.Queues = appendEach(o.Pools, next.Pools), appendEach(o.Queues, next.Queues)
	o.Estimated = appendEach(o.Estimated, next.Estimated)
}

func appendEach(parts, next []*Outcome) []*Outcome {
	for i, part := range next {
		if i == len(parts) {
			parts = append(parts, &Outcome{})
		}
		parts[i].Append(part)
	}
	return parts
}
