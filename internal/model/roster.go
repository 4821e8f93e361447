package model

import "math"

const (
	// quietSeconds is how long a quiet worker is given to be replaced, as in a deploy.
	quietSeconds = 30
	// stopSeconds is how long a worker that was removed may go on with its jobs.
	stopSeconds = 30
	// missingSeconds is how long workers are given to come up, unless they are known to be slower.
	missingSeconds = 180
	// settledSeconds is how long after a change no worker is likely to be booting or stopping.
	settledSeconds = 120
)

// A roster compares the live processes with the count that the provider is set to.
type roster struct {
	// Count is the provider's count, and Unchanged how long it has been so.
	Count     int     `json:"count"`
	Unchanged float64 `json:"unchanged"`
	// Lowered says that the last change removed workers.
	Lowered bool `json:"lowered,omitzero"`
	// Needed is the last estimate. It stands in for a count that is not known.
	Needed int `json:"needed"`

	Processes int                `json:"processes"`
	PerWorker processesPerWorker `json:"per_worker"`
	// Begun is false until the first observation.
	Begun bool `json:"begun"`
	// Quiet is how long the count has included quiet workers, and Missing how long
	// half of it or more has not been alive.
	Quiet   float64 `json:"quiet,omitzero"`
	Missing float64 `json:"missing,omitzero"`
}

// step also reports whether many processes have gone that nobody removed.
func (r roster) step(o Observation, seconds float64) (next roster, vanished bool) {
	first := !r.Begun
	r.Unchanged += seconds
	if first {
		r.Begun, r.Unchanged = true, settledSeconds
	}
	if same := first || o.Count == r.Count; o.Processes > 0 {
		r.PerWorker = r.PerWorker.step(o, same && r.Unchanged >= settledSeconds, seconds)
	}

	alive, quiet := r.workers(o.Processes), r.workers(o.QuietProcesses)
	count := o.Count
	if !o.CountKnown {
		count = max(alive, r.Needed) // Those that are booting cannot be seen.
	}
	if count != r.Count && !first {
		r.Unchanged, r.Lowered = 0, count < r.Count
	}
	vanished = 3*o.Processes <= 2*r.Processes && o.Processes < r.Processes && alive < count
	r.Count, r.Processes = count, o.Processes
	r.Quiet = lasting(r.Quiet, seconds, quiet > 0 && (alive < count || !o.CountKnown))
	r.Missing = lasting(r.Missing, seconds, o.CountKnown && o.ProcessesKnown && count > 0 && 2*(alive+quiet) <= count)
	return r, vanished
}

func (r roster) workers(processes int) int {
	return int(math.Ceil(float64(processes)/r.PerWorker.value() - 1e-9))
}

// lasting returns how long a condition has held, given how long it had.
func lasting(before, seconds float64, holds bool) float64 {
	if !holds {
		return 0
	}
	return before + seconds
}
