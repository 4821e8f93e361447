package scaler_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler"
)

// A busyPool is a job system that names no worker, and always has a job running.
type busyPool struct{}

func (busyPool) Processes(context.Context) ([]drain.Process, error) {
	return []drain.Process{{Jobs: 1}}, nil
}

func pausing(f *drainFixture) { f.target.Drain.System = pausingFleet{f.fleet} }

// forEachBusyPool runs a test on pools of four whose jobs outlast it, and whose released workers can take jobs at once.
func forEachBusyPool(t *testing.T, test func(*testing.T, *drainFixture)) {
	t.Helper()
	for name, tweaks := range map[string][]tweak{
		"as a whole":                  {func(f *drainFixture) { f.target.Drain.System = busyPool{} }},
		"unquieted, in a fixed order": {onlyListed},
		"unquieted, by choice":        {onlyListed, choosing(false)},
		"paused, in a fixed order":    {pausing},
		"paused, by choice":           {pausing, choosing(false)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newDrainFixture(t, tweaks...)
			for _, w := range f.fleet.workers {
				f.give(w.name, 2*time.Hour)
			}
			f.pass(heartbeat)
			test(t, f)
		})
	}
}

// expectCountAfter checks that the count falls to count after d, and not before.
func (f *drainFixture) expectCountAfter(d time.Duration, count int) {
	f.t.Helper()
	before := f.pool.count
	if f.pass(d - fleetTick); f.pool.count != before {
		f.t.Fatalf("the count went from %d to %d too soon\n%s", before, f.pool.count, f.log)
	}
	if f.pass(2 * fleetTick); f.pool.count != count {
		f.t.Fatalf("the count is %d, want %d\n%s", f.pool.count, count, f.log)
	}
}

func TestABusyPoolShrinksThoughItsNeedWavers(t *testing.T) {
	forEachBusyPool(t, func(_ *testing.T, f *drainFixture) {
		f.drainTo(1)
		f.pass(3 * time.Minute)
		f.send(f.alert(scaleUp), workers(2), "drain_raised", 4)
		f.pass(3 * time.Minute)
		f.drainTo(1)
		f.restart()
		f.expectCountAfter(4*time.Minute, 2)
		// The worker that was given back has a whole timeout of its own.
		f.expectCountAfter(6*time.Minute-fleetTick, 1)
	})
}

func TestARaisedDrainKeepsTheTimeoutOfItsNewCount(t *testing.T) {
	forEachBusyPool(t, func(_ *testing.T, f *drainFixture) {
		f.drainTo(3)
		f.pass(4 * time.Minute)
		f.drainTo(1)
		f.pass(4 * time.Minute)
		f.send(f.alert(scaleUp), workers(2), "drain_raised", 4)
		f.expectCountAfter(2*time.Minute, 3)
		f.expectCountAfter(4*time.Minute-fleetTick, 2)
	})
}

func TestAFallingMaximumGivesMoreWorkersAWholeTimeout(t *testing.T) {
	forEachBusyPool(t, func(_ *testing.T, f *drainFixture) {
		f.drainTo(3)
		f.pass(9 * time.Minute)
		f.target.Policy.MaxWorkers = 2
		f.restart()
		f.expectCountAfter(10*time.Minute, 2)
	})
}

func TestADrainGivesBackOnlyWhatIsWanted(t *testing.T) {
	for name, want := range map[string]func(*drainFixture){
		"load": func(f *drainFixture) { f.send(f.alert(scaleUp), workers(2), "drain_raised", 4) },
		"step": func(f *drainFixture) { f.up("drain_raised", 4) },
		"pin":  func(f *drainFixture) { f.pin(2, time.Hour) },
		"minimum": func(f *drainFixture) {
			f.target.Policy.MinWorkers = 2
			f.restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newDrainFixture(t)
			f.give("worker.4", time.Hour)
			f.drainTo(1)
			f.pass(5 * time.Minute)
			want(f)
			f.pass(2 * time.Minute)
			f.expect("1 2 3* 4*", 0)
			f.expectEvent("drain_raised", "")
			f.expectCountAfter(3*time.Minute+fleetTick, 2)
			if f.expect("1 2", 1); f.fleet.restarts != 1 {
				t.Errorf("%d restarts, want 1", f.fleet.restarts)
			}
		})
	}
}

func TestARaisedDrainCountsNoBusyQuietWorkerAsCapacity(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.2", time.Hour)
	f.give("worker.4", time.Hour)
	f.drainTo(1)
	f.pass(time.Minute)
	f.send(f.alert(scaleUp), workers(2), "drain_raised", 4)
	f.pass(time.Minute)
	f.expect("1 2* 3 4*", 0)
}

func TestARaisedDrainReleasesWorkersWhileTheirOrderIsUnknown(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.1", time.Hour)
	f.give("worker.4", time.Hour)
	f.drainTo(1)
	f.pass(time.Minute)
	f.target.Provider = f.pool
	f.restart()
	f.send(f.alert(scaleUp), workers(2), "drain_raised", 4)
	f.pass(time.Minute)
	f.expect("1 2 3* 4*", 0)
}

func TestAWorkerThatStayedQuietKeepsItsTimeoutInTheNextDrain(t *testing.T) {
	f := newDrainFixture(t, func(f *drainFixture) { f.target.Policy.MaxWorkers = 4 })
	f.give("worker.4", time.Hour)
	f.drainTo(3)
	f.pass(5 * time.Minute)
	f.send(f.alert(scaleUp), workers(4), "drain_cancelled", 4)
	f.pass(time.Minute)
	f.drainTo(3)
	f.expectCountAfter(4*time.Minute+fleetTick, 3)
}

func TestADonorGetsBackOnlyWhatItsBudgetAllows(t *testing.T) {
	f := newDrainFixture(t)
	p := &pair{fixture: f.fixture, other: &pool{count: 2}}
	f.target.Budgets = budgeted("w", nil, 10).Budgets
	p.targets = []scaler.Target{f.target, budgeted("x", p.other, 5)}
	f.Scaler = p.replica()
	f.give("worker.4", 2*time.Minute)
	f.pass(heartbeat)
	p.demand(f.Scaler, "w", 4, 2, "0")
	p.demand(f.Scaler, "x", 6, 6, "3")
	f.drainTo(2)
	f.pass(40 * time.Second)

	p.demand(f.Scaler, "w", 4, 2, "0")
	p.demand(f.Scaler, "x", 4, 4, "3")
	p.expect("w", scaleUp, 4, "drain_raised", 4, 2)
	p.expect("w", scaleUp, 4, "draining", 4, 2)
	f.pass(2*time.Minute + 20*time.Second)
	if f.expect("1 2 3", 0); !slices.Equal(f.pool.writes, []int{3}) || f.fleet.restarts != 1 {
		t.Errorf("the writes were %v, with %d restarts", f.pool.writes, f.fleet.restarts)
	}
	p.expect("x", scaleUp, 4, "applied", 3, 4)
}
