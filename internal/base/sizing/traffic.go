package sizing

import "time"

// Traffic is what one read of a source shows of the jobs that pass through it.
type Traffic struct {
	Source string
	// At is when the read began, and Period the time that is expected until the next.
	At     time.Time
	Period time.Duration
	// Failed says that the read gave nothing. No field below is set then.
	Failed bool

	// RunningKnown says that running jobs are counted. Reported says that the workers
	// report them, so that the count is as old as their last heartbeats.
	RunningKnown, Reported bool
	// Finished counts the jobs of all queues that were ever run, or is -1.
	Finished int64
	Queues   []QueueTraffic
	Pools    []PoolTraits
}

// QueueTraffic is one queue's part of a Traffic.
type QueueTraffic struct {
	Name    string
	Waiting int64
	Running float64
	// Finished counts the jobs that have ever left it, or is -1.
	Finished int64
	// LongestRunning is 0 if it is not known. So is JobTime, which only a backlog shows.
	LongestRunning, JobTime time.Duration
}

// PoolTraits is what has been learned of a target's workers. What has not is 0.
type PoolTraits struct {
	Target         string  `json:"target"`
	SlotsPerWorker float64 `json:"slots_per_worker,omitzero"`
	BootSeconds    float64 `json:"boot_seconds,omitzero"`
}
