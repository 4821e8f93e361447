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
	// State is kept by Name and Pool, so no pool is given another's baseline.
	Pool string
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

// A target is a Target at work. A reload replaces it, and keeps its slot.
type target struct {
	Target
	*slot
	windows []window
	key     string
	store   Store
	mode    Mode
	logger  *slog.Logger
	now     func() time.Time
}

// A slot is what this process knows of a target.
type slot struct {
	// turn is held from loading the state until the last write to it.
	turn chan struct{}
	// pretence is a dry run's, and is used only with the turn.
	pretence pretence

	mu   sync.Mutex
	view view
}

type view struct {
	raw   []byte
	state state
	// loadErr is from the last load of the state. Saves are followed apart, since
	// a store can allow the one and refuse the other.
	loadErr      error
	saves, reads trouble
	// live is the count that the provider gave at readAt.
	live   int
	readAt time.Time
	// logged is the last result that was logged in full, at loggedAt.
	logged   string
	loggedAt time.Time
}

// trouble is a run of failures, and the rest that follows them.
type trouble struct {
	err      error
	failures int
	retryAt  time.Time
}

func (t trouble) resting(now time.Time) bool { return t.err != nil && now.Before(t.retryAt) }

// after returns the trouble that follows one more call, which gave err.
func (t trouble) after(err error, now time.Time) trouble {
	if err == nil {
		return trouble{}
	}
	return trouble{err, t.failures + 1, now.Add(backoffAfter(t.failures + 1))}
}

func (s *slot) look() view {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view
}

func (s *slot) change(f func(*view)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(&s.view)
}

func (s *slot) take(ctx context.Context) bool {
	select {
	case s.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *slot) tryTake() bool {
	select {
	case s.turn <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *slot) release() { <-s.turn }
