// Package scaler guards scaling decisions and carries them out. The decisions
// come from the rule file, as alerts: this package holds no copy of the policy.
package scaler

import (
	"context"
	"errors"
	"fmt"
)

// A Provider reads and sets the size of one pool of workers.
//
// Calls for one target never overlap within a process, and must return when
// ctx ends. Errors are logged and shown, so they must hold no secret.
//
// Making a Provider must change nothing, since "spillway check" and dry runs
// make one too. One that owns resources can add a method Start() error, which
// is called once if Spillway is going to act through it, and io.Closer.
//
// A Provider should add a method Identity() string, whose result differs between
// pools, those of other kinds included, and stays the same when a credential or a
// timeout changes. Each identity has its own stored state, and two targets may
// not share one. Only a hash of it is stored or shown.
//
// One that starts or stops its workers one by one should add an empty method
// WritesMayBePartial(). After a write that failed, a count between the old one and
// the new is then taken for that write's doing, and not for a person's.
type Provider interface {
	// Workers returns the count that the platform is set to run, workers that
	// are still booting included. If it cannot tell, it returns an error.
	Workers(ctx context.Context) (int, error)
	// ScaleUp raises the count to change.Workers. It must be safe to repeat.
	ScaleUp(ctx context.Context, change Change) error
	// ScaleDown lowers the count to change.Workers. It must be safe to repeat.
	ScaleDown(ctx context.Context, change Change) error
}

// A Change is one move of a pool to an absolute count.
type Change struct {
	// Target is the configured name of the pool.
	Target string
	// Workers is the new count, and Previous the count just read.
	Workers, Previous int
	// Baseline is the count from before the event.
	Baseline int
	// Depth counts the event's steps up, this one included. It is 0 once the
	// pool is back at its baseline.
	Depth int
	// Policy is the kind of the target's policy.
	Policy string
}

// A Provider wraps one of these errors, or a *LimitError, to say that the count
// certainly did not change. After any other error the scaler assumes that the
// write may have landed, reads the count to find out, and tries again soon.
var (
	// ErrRejected means that trying again will not help until a person acts:
	// a bad token, a missing permission, an unknown pool.
	ErrRejected = errors.New("rejected")
	// ErrMaintenance means that the platform asks to be left alone for now.
	ErrMaintenance = errors.New("in maintenance mode")
	// ErrNotApplied means that a later try may work, as after a rate limit.
	ErrNotApplied = errors.New("not applied")
)

// A LimitError says that the platform allows the pool at most Workers. The
// scaler goes to that count instead, and warns.
type LimitError struct {
	Workers int
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the platform allows at most %d workers", e.Workers)
}
