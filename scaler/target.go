package scaler

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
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
	// Refresh is how often the provider is read, to notice a person's change.
	// Zero means 15 seconds.
	Refresh time.Duration

	// Inherit, if set, is asked once for an event that another autoscaler began.
	Inherit func(context.Context) (*Inherited, error)
}

// Inherited is an event that another autoscaler began.
type Inherited struct {
	Baseline, Depth int
	LastScaleUp     time.Time
}

const (
	defaultRefresh  = 15 * time.Second
	providerTimeout = 15 * time.Second
	storeTimeout    = 5 * time.Second
	maxBackoff      = time.Minute
)

var errConflict = errors.New("another replica changed the state first")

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

	mu   sync.Mutex
	view view
}

type view struct {
	raw   []byte
	state state
	// storeErr is from the last use of the store, and readErr from the last read
	// of the provider.
	storeErr, readErr error
	readFailures      int
	readAt, retryAt   time.Time
	live              int
	lastRefusal       string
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

// load reads the state from the store. The caller holds the turn.
func (t *target) load(ctx context.Context) (state, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	raw, err := t.store.Load(ctx, t.key)
	if err != nil {
		return state{}, t.storeFailed(err)
	}
	return t.accept(ctx, raw)
}

// accept makes a record from the store the one that this process knows.
func (t *target) accept(ctx context.Context, raw []byte) (state, error) {
	known := t.look()
	if raw != nil && bytes.Equal(raw, known.raw) {
		t.remember(raw, known.state)
		return known.state, nil
	}
	st, err := decodeState(raw)
	if err != nil {
		return st, t.storeFailed(err)
	}
	if st.Serial < known.state.Serial && t.mode.acts() {
		// A Redis without persistence has restarted, or failed over to a replica
		// that lagged. What this process remembers is the only copy of the baseline.
		if err := t.swap(ctx, raw, known.raw); err != nil {
			return st, err
		}
		t.logger.Warn("The store had lost state; put back what this process knew", "revision", known.state.Revision)
		raw, st = known.raw, known.state
	}
	t.remember(raw, st)
	return st, nil
}

func (t *target) remember(raw []byte, st state) {
	t.change(func(v *view) {
		if v.storeErr != nil {
			t.logger.Info("The state is back")
		}
		v.raw, v.state, v.storeErr = raw, st, nil
	})
}

// save replaces the state that was last loaded, unless someone else has.
func (t *target) save(ctx context.Context, next state) error {
	known := t.look()
	if reflect.DeepEqual(next, known.state) {
		return nil
	}
	next.Serial = known.state.Serial + 1
	raw, err := json.Marshal(next)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := t.swap(ctx, known.raw, raw); err != nil {
		return err
	}
	t.remember(raw, next)
	return nil
}

func (t *target) swap(ctx context.Context, old, next []byte) error {
	swapped, err := t.store.Swap(ctx, t.key, old, next)
	switch {
	case err != nil:
		return t.storeFailed(err)
	case !swapped:
		return errConflict
	}
	return nil
}

// update applies f to the stored state, and again if another replica got between.
func (t *target) update(ctx context.Context, f func(state) state) (err error) {
	for range 5 {
		var st state
		if st, err = t.load(ctx); err == nil {
			err = t.save(ctx, f(st))
		}
		if !errors.Is(err, errConflict) {
			break
		}
	}
	return err
}

func (t *target) storeFailed(err error) error {
	t.change(func(v *view) {
		if v.storeErr == nil {
			t.logger.Error("Cannot use the state; holding the count", "err", err)
		}
		v.storeErr = err
	})
	return err
}

func storeRefusal(err error) *Result {
	switch {
	case errors.Is(err, errConflict):
		return refuse(outcomeBusy, err.Error())
	case errors.Is(err, errUnreadable):
		return refuse(outcomeUnreadable, err.Error())
	}
	return refuse(outcomeStoreDown, fmt.Sprintf("the state store failed: %v", err))
}
