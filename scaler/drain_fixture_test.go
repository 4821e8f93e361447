package scaler_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler"
)

// A drainFixture is a fixture whose pool is a fleet of four. No job starts unless a test says so.
type drainFixture struct {
	*fixture
	fleet  *fleet
	cutOff int
}

// A fleetPool is a provider that removes a fleet's workers in Cedar's order.
type fleetPool struct {
	*pool
	fleet *fleet
}

func (p fleetPool) Roster(_ context.Context, count int) (drain.Roster, error) {
	return p.fleet.roster(count), nil
}

// A choosingPool removes the workers that it is told to.
type choosingPool struct {
	fleetPool
	ignoresNames bool
}

func (choosingPool) WorkerOf(host string, _ int) string { return host }

func (p choosingPool) RemoveWorkers(ctx context.Context, c scaler.Change, names []string) error {
	if !p.ignoresNames {
		p.fleet.resize(c.Workers, names, nil)
	}
	return p.ScaleDown(ctx, c)
}

type tweak = func(*drainFixture)

func choosing(ignoresNames bool) tweak {
	return func(f *drainFixture) {
		f.fleet.reusesNames, f.target.Provider = false, choosingPool{fleetPool{f.pool, f.fleet}, ignoresNames}
	}
}

// onlyListed hides that the fleet can be quieted.
func onlyListed(f *drainFixture) { f.target.Drain.System = struct{ drain.System }{f.fleet} }

func newDrainFixture(t *testing.T, tweaks ...tweak) *drainFixture {
	t.Helper()
	f := &drainFixture{}
	newFixture(t, 4, ratePolicy(1, 8), func(base *fixture) {
		f.fixture = base
		f.fleet = &fleet{now: f.now, reusesNames: true, nextJob: func() time.Duration { return 0 }, cutOff: func(*fleetProcess, *task) { f.cutOff++ }}
		f.pool.onWrite = func(c scaler.Change) (bool, error) {
			f.fleet.resize(c.Workers, nil, nil)
			return true, nil
		}
		f.target.Provider, f.target.Drain = fleetPool{f.pool, f.fleet}, drain.Config{Timeout: 10 * time.Minute, System: f.fleet}
		for _, tweak := range tweaks {
			tweak(f)
		}
	})
	f.fleet.resize(4, nil, nil)
	f.pass(heartbeat)
	return f
}

func (f *drainFixture) pass(d time.Duration) {
	for range d / fleetTick {
		f.fleet.tick()
		f.wait(fleetTick)
	}
}

// give starts a job on a worker, which reports it with its next heartbeat.
func (f *drainFixture) give(worker string, d time.Duration) {
	p := f.fleet.worker(worker).processes[0]
	p.jobFrom, p.jobTo = f.now, f.now.Add(d)
}

func (f *drainFixture) drainTo(count int) {
	f.t.Helper()
	f.send(f.alert(scaleDown), workers(count), "drain_started", f.pool.count)
}

// expect checks the workers that there are, with an asterisk after each quiet one, and the jobs that were cut off.
func (f *drainFixture) expect(want string, cutOff int) {
	f.t.Helper()
	var got []string
	for _, w := range f.fleet.workers {
		name := strings.TrimPrefix(w.name, "worker.")
		if slices.ContainsFunc(w.processes, func(p *fleetProcess) bool { return p.quiet }) {
			name += "*"
		}
		got = append(got, name)
	}
	if strings.Join(got, " ") != want || f.cutOff != cutOff {
		f.t.Fatalf("the workers are %v with %d jobs cut off, want %s with %d\n%s", got, f.cutOff, want, cutOff, f.log)
	}
}

func (f *drainFixture) expectEvent(kind, reason string) {
	f.t.Helper()
	history := f.status().History
	if !slices.ContainsFunc(history, func(e scaler.Event) bool { return e.Kind == kind && strings.Contains(e.Reason, reason) }) {
		f.t.Fatalf("no event %s says %q: %+v", kind, reason, history)
	}
}
