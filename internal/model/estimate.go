package model

// An Estimate is what the model makes of a pool.
type Estimate struct {
	// Workers is the count that the pool needs, if Known. It is not held to the
	// target's bounds.
	Workers int
	Known   bool
	// Basis says what decided Workers, or why it is not known.
	Basis Basis

	// JobSeconds is how long a job takes, and SlotsPerWorker how many a worker runs
	// at once. Each is 0 until it has been learned.
	JobSeconds, SlotsPerWorker float64
	// JobSecondsGuessed says that too few jobs have been timed. JobSeconds may then be several times too high.
	JobSecondsGuessed bool
	// LoadSlots are the slots that arriving jobs keep busy, and BacklogSlots those
	// that the waiting jobs need on top. Both mean nothing unless LoadKnown.
	LoadSlots, BacklogSlots float64
	LoadKnown               bool

	// RequestsPerSecond reach a web pool, and one of its workers can serve RequestsPerWorker, or 0 if that is not known.
	RequestsPerSecond, RequestsPerWorker float64

	// HeadroomWorkers is the part of Workers that is kept for jobs that have not come yet.
	HeadroomWorkers int
	// BootSeconds is the time from a rise of the count to a new worker's first sign of
	// life. It is 0 until it has been measured.
	BootSeconds float64
	Outlook

	// awake says that the pool is to have workers even if it has no job.
	awake bool
}

// ArrivalRate returns the jobs that arrive for the pool in a second.
func (e Estimate) ArrivalRate() (rate float64, known bool) {
	if !e.LoadKnown || e.JobSeconds == 0 || e.JobSecondsGuessed {
		return 0, false
	}
	return e.LoadSlots / e.JobSeconds, true
}

// A Basis is the reason for an estimate. It is the label "basis" of
// spillway_target_sizing_info, and docs/model.md explains each value.
type Basis string

// The values of Basis.
const (
	// Learning has not seen enough of the load to let a worker go.
	Learning Basis = "learning"
	// NoCount knows neither the provider's count nor the live workers.
	NoCount Basis = "no_count"
	// Idle has seen no job for two minutes.
	Idle Basis = "idle"
	// Load is sized for the jobs that arrive.
	Load Basis = "load"
	// Rising is sized for the requests that a web pool expects by the time a new worker is up.
	Rising Basis = "rising"
	// Backlog is sized for jobs that are late, or about to be.
	Backlog Basis = "backlog"
	// Deadline is sized to start a patient backlog by its threshold.
	Deadline Basis = "deadline"
	// Headroom is larger than the load, whose swings would make too many jobs late.
	Headroom Basis = "headroom"
	// Rhythm is ready for a burst that recurs.
	Rhythm Basis = "rhythm"
	// Scheduled is ready for jobs that are about to fall due.
	Scheduled Basis = "scheduled"
	// Latency has only the latency to go by.
	Latency Basis = "latency"
	// UnwatchedWork is sized for the watched queues, whose workers are busy with others.
	UnwatchedWork Basis = "unwatched_work"
	// QuietWorkers makes up for workers that take no jobs.
	QuietWorkers Basis = "quiet_workers"
	// Throttled has jobs waiting beside free slots.
	Throttled Basis = "throttled"
	// Saturated got no more throughput from more workers.
	Saturated Basis = "saturated"
	// MaxConsumers is as large as the queues can keep busy.
	MaxConsumers Basis = "max_consumers"
	// Throughput is sized by what a worker finished while jobs waited.
	Throughput Basis = "throughput"
	// Shortfall is held at a count below which jobs have waited.
	Shortfall Basis = "shortfall"
	// MissingWorkers asked for workers that did not come up.
	MissingWorkers Basis = "missing_workers"
)

// exceeds says whether e, the estimate of one group, rather than other should size
// the pool. A group that does not know keeps the pool from shrinking, though not
// from growing beyond its present count.
func (e Estimate) exceeds(other Estimate, count int) bool {
	rank := func(e Estimate) float64 {
		if !e.Known {
			return float64(count) - 0.5
		}
		return float64(e.Workers)
	}
	return rank(e) > rank(other) || rank(e) == rank(other) && e.Basis.ineffective()
}

// ineffective says that more workers would not help.
func (b Basis) ineffective() bool { return b == Throttled || b == Saturated || b == MissingWorkers }
