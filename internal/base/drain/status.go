package drain

import (
	"strconv"
	"time"
)

// A Status is what a scaler knows of a target's drain, and of what earlier ones left.
type Status struct {
	// Active says that the pool is on its way down to the count To, since Since.
	Active bool
	To     int
	Since  time.Time
	// Deadline is when the last of the workers below runs out of time.
	Deadline time.Time
	// Quiet counts the workers that this drain has told to take no more jobs.
	Quiet int
	// Alive counts the workers that it has picked, and that the job system lists.
	Alive int

	// Leaving are to be removed. Where they cannot be told, Waiting says why, and
	// Leaving has one entry without a name, for the whole pool.
	Leaving []Worker
	Waiting string
	// Restarting were quieted by a drain that did not remove them.
	Restarting []Worker

	// CutOffJobs were running at the last timeout that found any, at CutOffAt.
	CutOffJobs int
	CutOffAt   time.Time

	// Error is from the last step, and empty while all is well.
	Error string
}

// A Worker is one that a drain waits for.
type Worker struct {
	Name string
	// Jobs are running, the oldest of them for Oldest, if Seen. Oldest is 0 if it is not known.
	Jobs   int
	Oldest time.Duration
	Seen   bool
}

// Summarize describes a worker by its processes.
func Summarize(name string, processes []Process) Worker {
	jobs, oldest := Load(processes)
	return Worker{Name: name, Jobs: jobs, Oldest: oldest, Seen: len(processes) > 0}
}

// Jobs is a count of jobs in words.
func Jobs(n int) string {
	if n == 1 {
		return "1 job"
	}
	return strconv.Itoa(n) + " jobs"
}
