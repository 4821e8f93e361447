package scaler

import "context"

// A WorkerRemover is a Provider that can be told which workers to remove. For a target
// with a drain_timeout, the scaler then picks some, lets them finish their jobs, and
// calls RemoveWorkers in place of ScaleDown.
type WorkerRemover interface {
	// WorkerOf names the worker that runs one of the job system's processes, or returns ""
	// if the process is not this pool's. A pid of 0 is not known. It may be called at any
	// time, and must not block.
	WorkerOf(host string, pid int) string
	// RemoveWorkers lowers the count to change.Workers by removing the named workers, and
	// any others if those are too few. It must be safe to repeat, and its errors mean
	// what those of ScaleDown do.
	RemoveWorkers(ctx context.Context, change Change, workers []string) error
}
