package scaler

import (
	"errors"
	"time"
)

// longestDeploy is how long a deploy may hide the count before the provider counts as failing.
const longestDeploy = 15 * time.Minute

// A deployError is an ErrMaintenance from a platform whose every deploy hides the count for
// some minutes, which is no reason to wake anybody. Any other read that fails is one.
type deployError interface {
	error
	IsDeploy()
}

// deployHold returns the hold of a pool whose count a deploy hides, or nil. Unlike a
// backoff, it lasts between the tries too. overdue says that the deploy takes too long.
func deployHold(reads failures, now time.Time) (hold *Result, overdue bool) {
	if _, deploying := errors.AsType[deployError](reads.err); !deploying {
		return nil, false
	}
	if now.Sub(reads.since) > longestDeploy {
		return refuse(outcomeFailed, reads.err.Error()), true
	}
	return refuse(outcomeMaintenance, reads.err.Error()), false
}
