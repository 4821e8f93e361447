package scaler

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// A Target is a pool of workers that the scaler looks after.
type Target struct {
	Name   string
	Policy Policy
	// Limiter names the limiter that drives the target, if queues do not.
	Limiter string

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

	// Inherit, if set, is asked once for an event that another autoscaler began.
	Inherit func(context.Context) (*Inherited, error)
}

const (
	defaultRefresh  = 15 * time.Second
	providerTimeout = 15 * time.Second
	storeTimeout    = 5 * time.Second
	maxBackoff      = time.Minute
)

// A target is a Target at work. A reload replaces it, and keeps its memory.
type target struct {
	Target
	*memory
	windows []window
	// primaryKey and identity, which is hashed, lead to the target's record.
	primaryKey, identity string

	store  Store
	mode   Mode
	logger *slog.Logger
	now    func() time.Time
}

// A memory is what this process knows of a target.
type memory struct {
	// locked is held from loading the state until the last write to it.
	locked chan struct{}
	// dryCount is a dry run's, and is used only with the lock.
	dryCount dryCount

	mu   sync.Mutex
	view view
}

type view struct {
	// raw is the record that was last seen under key, and state is its content.
	key   string
	raw   []byte
	state state
	// loadErr is from the last load of the state. Saves are followed apart, since
	// a store can allow the one and refuse the other.
	loadErr      error
	saves, reads failures
	// live is the count that the provider gave at readAt.
	live   int
	readAt time.Time
	// logged is the last result that was logged in full, at loggedAt.
	logged   string
	loggedAt time.Time
}

// failures is a run of failed calls, and the wait that follows them.
type failures struct {
	err     error
	count   int
	retryAt time.Time
}

func (t failures) backingOff(now time.Time) bool { return t.err != nil && now.Before(t.retryAt) }

// after returns the failures that follow one more call, which gave err.
func (t failures) after(err error, now time.Time) failures {
	if err == nil {
		return failures{}
	}
	return failures{err, t.count + 1, now.Add(backoffAfter(t.count + 1))}
}

func (s *memory) current() view {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view
}

func (s *memory) change(f func(*view)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(&s.view)
}

func (s *memory) lock(ctx context.Context) bool {
	select {
	case s.locked <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *memory) tryLock() bool {
	select {
	case s.locked <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *memory) unlock() { <-s.locked }
