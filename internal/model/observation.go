package model

import "time"

// An Observation is one read of a job system, as it concerns one pool. Lengths of
// time are in seconds, here and in the rest of the package.
type Observation struct {
	// At is when the read began.
	At time.Time
	// Failed says that the read gave nothing. No field below is set then.
	Failed bool
	// Interval is the time that is expected between two observations.
	Interval float64

	// OnTime is the share of the jobs that are to start within their threshold, with at
	// most MaxWorkers. It is 0 if nothing is promised.
	OnTime     float64
	MaxWorkers int

	// Count is the number of workers that the provider is set to run, if CountKnown.
	Count      int
	CountKnown bool

	// Processes counts the pool's live processes that take jobs, and QuietProcesses
	// those that only finish theirs, if ProcessesKnown.
	Processes, QuietProcesses int
	ProcessesKnown            bool
	// Hosts counts the different names among them. HostsAreWorkers says that each
	// name is that of one dyno or pod.
	Hosts           int
	HostsAreWorkers bool

	// RunningKnown says that running jobs are counted, so that none means idle.
	RunningKnown bool
	// Coarse says that running jobs, if they are counted at all, may include those that a worker
	// has only fetched, as a broker's do. They then do not tell how much more it could do.
	Coarse bool
	// MaxConsumers is the most workers that the queues can keep busy, or 0 for any number.
	MaxConsumers int
	// Busy counts the pool's slots that are at work, on any queue.
	Busy int

	// Finished counts the jobs that any pool has ever finished. FinishedKnown is
	// false if it may include jobs of queues that are not in Groups.
	Finished      int64
	FinishedKnown bool

	Groups []Group
}

// A Group is the slots of a pool that serve the same queues, a slot being one
// thread of one worker. Most pools are one group. One with capsules has several,
// and a free slot of one is of no use to the queues of another.
type Group struct {
	// Name tells it from the pool's other groups.
	Name string
	// Slots are those of the processes that take jobs, and FreeSlots those of them
	// that are idle, if SlotsKnown.
	Slots, FreeSlots float64
	SlotsKnown       bool
	// UnwatchedSlots are at work on queues that the target does not watch.
	UnwatchedSlots float64
	// Finished counts the jobs of its own that were ever finished, if FinishedKnown. It serves
	// a pool of several groups, whose jobs the pool's counter mixes.
	Finished      int64
	FinishedKnown bool
	// Queues may leave out those with no job waiting, overdue or running.
	Queues []Queue
	// Upcoming is in order of time.
	Upcoming []Upcoming
}

// Upcoming is scheduled jobs of a queue that the group serves. The first is due In so
// long, and the others Over the time that follows.
type Upcoming struct {
	Queue                     string
	Threshold, Jobs, In, Over float64
}

// A Queue is a watched queue that the pool serves.
type Queue struct {
	Name string
	// Threshold is the wait from which its jobs are late.
	Threshold float64

	// Jobs are waiting, the oldest of them for Latency, if LatencyKnown.
	Jobs         float64
	Latency      float64
	LatencyKnown bool
	// Estimated says that Latency was worked out from Jobs, and so adds nothing about the throughput.
	Estimated bool
	// Sampled says that its source may give the same figures until it renews them.
	Sampled bool
	// Overdue says that scheduled jobs are due, and need a worker to enqueue them.
	Overdue bool

	// Running counts its jobs in this pool, and OtherRunning those in other pools.
	Running, OtherRunning float64
	// OtherSlots are the slots of other pools that run its jobs, or are free to.
	OtherSlots float64
}
