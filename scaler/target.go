package scaler

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
)

// A Target is a pool of workers that the scaler looks after.
type Target struct {
	Name   string
	Policy Policy
	// Limiter names the limiter that drives the target, if queues do not.
	Limiter string
	// Budgets are the limits that it shares with other targets.
	Budgets []Budget

	// Provider is nil for a target whose decisions are only logged. Its count
	// then starts at PretendWorkers.
	Provider       Provider
	PretendWorkers int
	// Pool says which pool the provider acts on, such as "heroku:my-app/worker".
	// It is shown, and is part of the key of the target's state.
	Pool string
	// Identity stands in for the method Identity of a Provider that has none. State
	// is kept by Name, Pool and identity, so no pool is given another's baseline.
	// Unlike the method's result, it may be the same for two targets.
	Identity string
	// Local says that the workers live and die with this process, so that a count
	// that differs from the stored one is a restart, and no person's change.
	Local bool
	// Refresh is how often the provider is read, to notice a person's change.
	// Zero means 15 seconds.
	Refresh time.Duration

	// Drain makes its scale-downs wait for jobs. It is for Spillway's own commands.
	Drain drain.Config

	// Inherit, if set, is asked once for an event that another autoscaler began.
	Inherit func(context.Context) (*Inherited, error)
}

const (
	defaultRefresh  = 15 * time.Second
	providerTimeout = 15 * time.Second
	storeTimeout    = 5 * time.Second
	maxBackoff      = time.Minute
)

// A target is a Target with what it needs to run. A reload replaces it, and
// keeps its cache.
type target struct {
	Target
	*cache
	windows []window
	// budgetSet is nil for a target that has no budget.
	budgetSet *budgetSet
	// primaryKey and identity, which is hashed, lead to the target's record.
	primaryKey, identity string

	store  Store
	mode   Mode
	logger *slog.Logger
	now    func() time.Time
}

// A cache is what this process knows of a target.
type cache struct {
	// locked is held from loading the state until the last write to it.
	locked chan struct{}
	// dryRunCount is the simulated count of a dry run. It needs the lock.
	dryRunCount dryRunCount
	// stepping is set during a step of a drain, most of which needs no lock.
	stepping atomic.Bool

	mu       sync.Mutex
	snapshot snapshot
}

// A snapshot is the last known state of a target, and the results of its last calls.
type snapshot struct {
	// raw is the record that was last seen under key, and state is its content.
	key   string
	raw   []byte
	state state
	// loadErr is from the last load of the state. Saves are tracked separately,
	// since a store can allow the one and refuse the other.
	loadErr      error
	saves, reads failures
	// live is the count that the provider gave at readAt.
	live   int
	readAt time.Time
	// confirmedAt is when the count in state was last found to be the real one.
	confirmedAt time.Time
	// neighbourReadAt is when it was last read because another target was about to grow.
	neighbourReadAt time.Time
	// drain is from the last step of a drain.
	drain drainView
	// logged is the last result that was logged in full, at loggedAt.
	logged   string
	loggedAt time.Time
}

// failures is a run of failed calls, and the wait that follows them.
type failures struct {
	err            error
	count          int
	since, retryAt time.Time
}

func (f failures) backingOff(now time.Time) bool { return f.err != nil && now.Before(f.retryAt) }

// after returns the failures that follow one more call, which gave err.
func (f failures) after(err error, now time.Time) failures {
	if err == nil {
		return failures{}
	}
	if f.err == nil {
		f.since = now
	}
	return failures{err, f.count + 1, f.since, now.Add(backoffAfter(f.count + 1))}
}

func (c *cache) current() snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.snapshot
}

func (c *cache) updateSnapshot(f func(*snapshot)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f(&c.snapshot)
}

func (c *cache) lock(ctx context.Context) bool {
	select {
	case c.locked <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *cache) tryLock() bool {
	select {
	case c.locked <- struct{}{}:
		return true
	default:
		return false
	}
}

func (c *cache) unlock() { <-c.locked }
