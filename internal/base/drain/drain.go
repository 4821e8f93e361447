// Package drain is what a job system and a platform tell the scaler so that it can
// remove workers without cutting jobs off. docs/draining.md gives the outline.
//
// A worker is what the provider counts: a dyno, a pod or a process group. It runs one
// or more of the job system's processes.
package drain

import (
	"context"
	"time"
)

// A Config says how one target is drained.
type Config struct {
	// Timeout is the longest that a worker is given to finish its jobs. It is 0 if the
	// target is not drained, and System then only serves to end what an earlier drain began.
	Timeout time.Duration
	// Interval is the least time between two reads of System, and ReadTimeout the longest
	// that one may take. Zero means the default.
	Interval, ReadTimeout time.Duration
	// System is nil if the target has no source.
	System System
	// Own returns those of the system's processes that may be the target's. Nil means all.
	Own func([]Process) []Process
}

// A Process is one process of a job system, as of its last report.
type Process struct {
	// ID is its address for a Quieter. It is empty if the process cannot be quieted.
	ID string
	// Host and PID are zero if the system does not record them.
	Host string
	PID  int
	// Queues are those that it serves. Empty means all.
	Queues []string

	// Jobs are running, the oldest of them for Oldest, which is 0 if it is not known.
	Jobs   int
	Oldest time.Duration
	// Quiet says that it took no more jobs by the time it counted them.
	Quiet bool
	// ReportAge is how long ago it reported all this.
	ReportAge time.Duration
}

// A System is a job system, as a drain reads it.
type System interface {
	// Processes lists all that may be alive. What cannot be read is an error.
	Processes(ctx context.Context) ([]Process, error)
}

// A Quieter is a System whose processes can be told from outside to take no more jobs.
// Each call must be safe to repeat, and a request must lapse within RequestLifetime.
type Quieter interface {
	System
	Quiet(ctx context.Context, ids []string) error
	// Resume takes Quiet back.
	Resume(ctx context.Context, ids []string) error
}

// RequestLifetime is the longest that a request may wait for its process to read it.
const RequestLifetime = time.Minute

// A Stopper is a Quieter whose processes report that they are quiet, and stay so until
// they exit. Its Resume only withdraws a request that has not been read yet.
type Stopper interface {
	Quieter
	// Stop makes processes exit, for their supervisor to start them again.
	Stop(ctx context.Context, ids []string) error
}

// A Source is an exporter.Source that knows more of its processes than a snapshot holds.
type Source interface {
	DrainSystem() System
}

// A Namer is a provider that can be told which workers to remove, as in
// scaler.WorkerRemover. For any other, a worker's name is its processes' host name.
type Namer interface {
	WorkerOf(host string, pid int) string
}

// A Platform is a provider that knows which workers a lower count would remove.
type Platform interface {
	// Roster lists the workers of a pool that is set to count.
	Roster(ctx context.Context, count int) (Roster, error)
}

// A Roster is a pool's workers by name, in the order in which they can be removed.
type Roster struct {
	// Fixed go first, in this order, whichever workers the provider is told to remove.
	Fixed []string
	// Choice are the others, of which the provider removes those that it is told to.
	Choice []string
	// Hint says that the platform takes that choice only as a preference.
	Hint bool
	// Unknown, if set, says why nobody can tell at present which workers would go.
	Unknown string
}

// A Restarter is a provider with a better way to restart a worker than to have it exit.
type Restarter interface {
	RestartWorker(ctx context.Context, name string) error
}
