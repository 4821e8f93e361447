package scaler

import "context"

// A HealthReporter is a Provider whose platform can say which workers are alive.
// Spillway then alerts on workers that never come up, even if the job system lists none.
type HealthReporter interface {
	// Health may be called at the same time as the Provider's other methods. It
	// wraps ErrRejected if asking again soon is of no use.
	Health(ctx context.Context) (Health, error)
}

// Health is what a platform says of the workers that it is set to run. Workers that
// are still starting, or wait for a machine, are neither Alive nor Failing.
type Health struct {
	// Alive counts the workers that run.
	Alive int
	// Failing counts those that crash, or cannot be started.
	Failing int
	// Reason is the platform's own word for why some are not alive, such as
	// "crashed". It is a label of a metric, so it must be short and hold no secret.
	Reason string
}
