package scaler_test

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

const scaleUp, scaleDown = "scale_up", "scale_down"

// A pool is a provider that a test can steer.
type pool struct {
	mu           sync.Mutex
	count, reads int
	writes       []int
	readErr      error
	// onWrite, if set, says whether a write lands, and what its caller is told.
	onWrite func(scaler.Change) (bool, error)
}

func (p *pool) Workers(context.Context) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reads++
	return p.count, p.readErr
}

func (p *pool) ScaleUp(_ context.Context, c scaler.Change) (err error) {
	lands := true
	if p.onWrite != nil {
		lands, err = p.onWrite(c)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writes = append(p.writes, c.Workers); lands {
		p.count = c.Workers
	}
	return err
}

func (p *pool) ScaleDown(ctx context.Context, c scaler.Change) error { return p.ScaleUp(ctx, c) }

// A fixture is a scaler with the one target "w", on a virtual clock.
type fixture struct {
	*scaler.Scaler
	t      testing.TB
	now    time.Time
	pool   *pool
	store  *store.Memory
	log    *testenv.Buffer
	opts   scaler.Options
	target scaler.Target
}

func newFixture(t testing.TB, count int, tweaks ...func(*fixture)) *fixture {
	t.Helper()
	f := &fixture{
		t: t, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC),
		pool: &pool{count: count}, store: &store.Memory{}, log: &testenv.Buffer{},
	}
	f.opts = scaler.Options{Store: f.store, Logger: slog.New(slog.NewTextHandler(f.log, nil)), Now: func() time.Time { return f.now }}
	f.target = scaler.Target{Name: "w", Pool: "test", Provider: f.pool, Policy: scaler.DefaultPolicy("step")}
	for _, tweak := range tweaks {
		tweak(f)
	}
	f.restart()
	return f
}

func ratePolicy(minWorkers, maxWorkers int) func(*fixture) {
	return func(f *fixture) {
		f.target.Policy = scaler.DefaultPolicy("rate")
		f.target.Policy.MinWorkers, f.target.Policy.MaxWorkers = minWorkers, maxWorkers
	}
}

// replica returns another scaler on the same store and pool.
func (f *fixture) replica() *scaler.Scaler {
	f.t.Helper()
	s := scaler.New(f.opts)
	if err := s.SetTargets([]scaler.Target{f.target}); err != nil {
		f.t.Fatal(err)
	}
	s.Sync(f.t.Context())
	return s
}

func (f *fixture) restart() { f.Scaler = f.replica() }

func (f *fixture) wait(d time.Duration) {
	f.now = f.now.Add(d)
	f.Sync(f.t.Context())
}

func (f *fixture) status() scaler.Status { return f.Status()[0] }

// alert returns the labels of a decision on the present revision.
func (f *fixture) alert(action string) map[string]string {
	return map[string]string{"target": "w", "spillway_action": action, "revision": strconv.FormatInt(f.status().Revision, 10)}
}

// send hands the scaler an alert, and checks the outcome and the count after it.
func (f *fixture) send(labels, annotations map[string]string, outcome scaler.Outcome, count int) {
	f.t.Helper()
	if got := f.Handle(f.t.Context(), labels, annotations); got.Outcome != outcome || f.pool.count != count {
		f.t.Fatalf("got %s (%s) and %d workers, want %s and %d", got.Outcome, got.Reason, f.pool.count, outcome, count)
	}
}

func (f *fixture) up(outcome scaler.Outcome, count int) {
	f.t.Helper()
	f.send(f.alert(scaleUp), nil, outcome, count)
}

func (f *fixture) down(outcome scaler.Outcome, count int) {
	f.t.Helper()
	f.send(f.alert(scaleDown), nil, outcome, count)
}

func workers(n int) map[string]string { return map[string]string{"workers": strconv.Itoa(n)} }
