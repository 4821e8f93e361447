package scaler_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler"
)

func TestADrainRemovesWorkersAsThePlatformAllows(t *testing.T) {
	for name, c := range map[string]struct {
		tweaks              []tweak
		afterAMinute, atEnd string
	}{
		"in a fixed order":            {nil, "1 2* 3*", "1"},
		"by choice":                   {[]tweak{choosing(false)}, "3", "3"},
		"unquieted, in a fixed order": {[]tweak{onlyListed}, "1 2 3", "1"},
		"unquieted, by choice":        {[]tweak{onlyListed, choosing(false)}, "3", "3"},
		"in an unknown order":         {[]tweak{func(f *drainFixture) { f.target.Provider = f.pool }}, "1 2 3 4", "1"},
		"with a pause":                {[]tweak{func(f *drainFixture) { f.target.Drain.System = pausingFleet{f.fleet} }}, "1 2* 3*", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newDrainFixture(t, c.tweaks...)
			f.give("worker.3", 4*time.Minute)
			f.pass(heartbeat)
			f.drainTo(1)
			f.pass(time.Minute)
			f.expect(c.afterAMinute, 0)
			f.restart()
			f.pass(4 * time.Minute)
			f.expect(c.atEnd, 0)
			if f.status().Drain.Active {
				t.Error("the drain has not ended")
			}
		})
	}
}

func TestIdleNeedsAHeartbeatFromAfterTheDecision(t *testing.T) {
	for name, tweaks := range map[string][]tweak{"quieted": nil, "unquieted": {onlyListed}} {
		t.Run(name, func(t *testing.T) {
			f := newDrainFixture(t, tweaks...)
			f.give("worker.4", time.Minute) // Its last heartbeat says that it is idle.
			f.drainTo(3)
			f.wait(0)
			f.pass(2 * time.Minute)
			f.expect("1 2 3", 0)
		})
	}
}

func TestIdleWorkersGoInOneWrite(t *testing.T) {
	f := newDrainFixture(t)
	f.drainTo(3)
	reads := f.pool.reads
	f.send(f.alert(scaleDown), workers(3), "draining", 4)
	if f.pool.reads != reads {
		t.Error("a repeat of the decision cost a call")
	}
	f.drainTo(1)
	f.pass(time.Minute)
	if !slices.Equal(f.pool.writes, []int{1}) {
		t.Errorf("the writes were %v", f.pool.writes)
	}
}

func TestADrainGoesAheadAtItsTimeout(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.4", time.Hour)
	f.drainTo(3)
	f.pass(10 * time.Minute)
	f.expect("1 2 3 4*", 0)
	s := f.status().Drain
	if len(s.Leaving) != 1 || s.Leaving[0].Name != "worker.4" || s.Leaving[0].Jobs != 1 || s.Leaving[0].Oldest < 9*time.Minute || s.Deadline.Sub(f.now) != fleetTick {
		t.Errorf("the status is %+v at %s", s, f.now)
	}
	f.pass(fleetTick)
	f.expect("1 2 3", 1)
	f.expectEvent("drain_timeout", "1 job running")
}

func TestNewLoadCancelsADrain(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.4", 5*time.Minute)
	f.drainTo(1)
	f.pass(time.Minute)
	f.send(f.alert(scaleUp), workers(1), "no_change", 4)
	f.expect("1 2* 3* 4*", 0)
	// Four are to take jobs, and one of those that there are cannot for minutes.
	f.send(f.alert(scaleUp), workers(4), "applied", 5)
	f.pass(2 * heartbeat)
	f.expect("1 2 3 4* 5", 0)
	f.pass(5 * time.Minute)
	f.expect("1 2 3 4 5", 0)
	f.expectEvent("worker_restarted", "worker.4")
	if f.fleet.restarts != 3 {
		t.Errorf("%d restarts, want 3", f.fleet.restarts)
	}
}

func TestARequestThatWasNotReadIsWithdrawn(t *testing.T) {
	f := newDrainFixture(t)
	f.drainTo(1)
	f.wait(0)
	f.send(f.alert(scaleUp), workers(4), "drain_cancelled", 4)
	f.wait(0)
	f.pass(3 * time.Minute)
	if f.expect("1 2 3 4", 0); f.fleet.restarts > 0 {
		t.Errorf("%d restarts", f.fleet.restarts)
	}
}

func TestNoWorkerStaysQuiet(t *testing.T) {
	must := func(f *drainFixture, err error) {
		if err != nil {
			f.t.Fatal(err)
		}
	}
	for reason, disturb := range map[string]func(*drainFixture){
		"paused":            func(f *drainFixture) { must(f, f.Pause(f.t.Context(), "w", 0)) },
		"not go below 4":    func(f *drainFixture) { must(f, f.Pin(f.t.Context(), "w", 4, 0)) },
		"count has changed": func(f *drainFixture) { f.pool.count = 5 },
		"no drain_timeout":  func(f *drainFixture) { f.target.Drain.Timeout = 0; f.restart() },
		"have not been seen": func(f *drainFixture) {
			f.now, f.fleet.now = f.now.Add(time.Hour), f.now.Add(time.Hour)
			f.fleet.tick()
			f.restart()
		},
		"pipeline is silent": func(f *drainFixture) {
			f.opts.HeartbeatTimeout, f.opts.NoOtherEvaluator = time.Minute, true
			f.restart()
		},
		"does not remove": func(f *drainFixture) {
			f.pool.onWrite = func(scaler.Change) (bool, error) { return false, scaler.ErrMaintenance }
		},
	} {
		t.Run(reason, func(t *testing.T) {
			f := newDrainFixture(t)
			f.give("worker.4", 3*time.Minute)
			f.drainTo(2)
			f.pass(time.Minute)
			f.expect("1 2 3* 4*", 0)
			disturb(f)
			f.pass(5 * time.Minute)
			f.expect("1 2 3 4", 0)
			f.expectEvent("drain_cancelled", reason)
		})
	}
}

func TestAProviderThatFailsGetsNoRoundOfRestarts(t *testing.T) {
	f := newDrainFixture(t)
	f.pool.onWrite = func(scaler.Change) (bool, error) { return false, scaler.ErrMaintenance }
	f.drainTo(2)
	f.pass(5 * time.Minute)
	f.send(f.alert(scaleDown), workers(2), "too_soon", 4)
	f.pass(10 * time.Minute)
	f.drainTo(2)
}

func TestAWorkerIsNotRestartedUnderARemovalThatMayLand(t *testing.T) {
	f := newDrainFixture(t)
	f.pool.onWrite = func(scaler.Change) (bool, error) { return false, errFault }
	f.drainTo(3)
	f.pass(30 * time.Second)
	if err := f.Pause(t.Context(), "w", 0); err != nil || len(f.pool.writes) == 0 {
		t.Fatal(err, f.pool.writes)
	}
	f.pass(time.Minute)
	f.expect("1 2 3 4*", 0)
	f.pass(2 * time.Minute)
	f.expect("1 2 3 4", 0)
}

func TestAWorkerThatThePlatformSparedIsRestarted(t *testing.T) {
	f := newDrainFixture(t, choosing(true))
	for _, name := range []string{"worker.2", "worker.3", "worker.4"} {
		f.give(name, 25*time.Second)
	}
	f.pass(heartbeat)
	f.drainTo(3)
	f.pass(30 * time.Second)
	f.expect("1* 2 3", 0)
	f.pass(2 * time.Minute)
	f.expect("1 2 3", 0)
}

func TestAWorkerThatIsBeingRestartedIsNotDrainedYet(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.4", 30*time.Second)
	f.drainTo(3)
	f.pass(20 * time.Second)
	f.send(f.alert(scaleUp), workers(4), "applied", 5)
	for f.fleet.restarts == 0 && len(f.fleet.worker("worker.4").processes[0].signals) == 0 {
		f.pass(fleetTick)
	}
	f.drainTo(3) // Its last heartbeat says that it is quiet and idle, and its successor will not be.
	f.wait(0)
	if s := f.status().Drain; len(s.Leaving) != 2 || s.Leaving[1].Seen {
		t.Errorf("the status is %+v", s)
	}
	f.pass(time.Minute)
	f.expect("1 2 3", 0)
}

func TestADeployInMidDrain(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.4", time.Hour)
	f.drainTo(3)
	f.pass(9 * time.Minute)
	f.fleet.boot(f.fleet.worker("worker.4"))
	f.give("worker.4", 5*time.Minute)
	f.pass(4 * time.Minute)
	f.expect("1 2 3 4*", 0)
	f.pass(2 * time.Minute)
	f.expect("1 2 3", 0)
}

func TestAWorkerThatLostItsConnectionIsRestartedOnItsReturn(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.4", 2*time.Minute)
	f.drainTo(3)
	f.pass(time.Minute)
	f.send(f.alert(scaleUp), workers(4), "applied", 5)
	p := f.fleet.worker("worker.4").processes[0]
	p.silent = true
	f.pass(3 * time.Minute)
	p.silent = false
	f.pass(time.Minute)
	f.expect("1 2 3 4 5", 0)
}

func TestNoCountOnTheWayDownIsOutOfBounds(t *testing.T) {
	f := newDrainFixture(t, func(f *drainFixture) { f.target.Policy.MaxWorkers = 2 })
	f.give("worker.3", 2*time.Minute)
	f.drainTo(2)
	f.pass(3 * time.Minute)
	if f.expect("1 2", 0); !slices.Equal(f.pool.writes, []int{2}) {
		t.Errorf("the writes were %v", f.pool.writes)
	}
}

type failingSystem struct{ *fleet }

func (failingSystem) Processes(context.Context) ([]drain.Process, error) {
	return nil, errors.New("no route")
}

func TestNothingIsRemovedWhileTheJobSystemIsAway(t *testing.T) {
	f := newDrainFixture(t, func(f *drainFixture) {
		f.target.Drain = drain.Config{Timeout: time.Minute, System: failingSystem{f.fleet}}
	})
	f.drainTo(1)
	f.pass(4 * time.Minute)
	if s := f.status().Drain; !strings.Contains(s.Error, "no route") {
		t.Errorf("the status is %+v", s)
	}
	f.pass(2 * time.Minute)
	f.expect("1 2 3 4", 0)
	f.expectEvent("drain_cancelled", "not been seen")
}

// untouchable fails the test at any call, through its nil Stopper.
type untouchable struct{ drain.Stopper }

func TestOnlyAnActiveScalerWithATimeoutTouchesTheJobSystem(t *testing.T) {
	for name, c := range map[string]struct {
		mode    scaler.Mode
		timeout time.Duration
		count   int
	}{"no timeout": {scaler.Active, 0, 1}, "a dry run": {scaler.DryRun, time.Hour, 4}} {
		t.Run(name, func(t *testing.T) {
			f := newDrainFixture(t, func(f *drainFixture) {
				f.opts.Mode, f.target.Drain = c.mode, drain.Config{Timeout: c.timeout, System: untouchable{}}
			})
			f.send(f.alert(scaleDown), workers(1), "applied", c.count)
			f.pass(time.Minute)
		})
	}
}

func TestATargetThatIsRemovedInMidDrainIsReported(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.4", time.Hour)
	f.drainTo(2)
	f.pass(time.Minute)
	f.target.Name = "renamed"
	f.restart()
	if got := f.Abandoned()["w"]; got != 2 || !strings.Contains(f.log.String(), "restart its quiet workers by hand") {
		t.Errorf("%d workers are reported\n%s", got, f.log)
	}
}

func TestDrainingWorkersCountAgainstABudget(t *testing.T) {
	f := newDrainFixture(t, func(f *drainFixture) { f.target.Budgets = []scaler.Budget{{Name: "db", Limit: 4, PerWorker: 1}} })
	f.give("worker.4", time.Hour)
	f.drainTo(3)
	f.pass(time.Minute)
	if used := f.Budgets()[0].Used; used != 4 {
		t.Errorf("%v counts as used, want 4", used)
	}
	f.send(f.alert(scaleUp), workers(4), "over_budget", 4)
	f.expectEvent("drain_cancelled", "")
}

func TestAPausedWorkerIsGivenTimeToHear(t *testing.T) {
	f := newDrainFixture(t, func(f *drainFixture) { f.target.Drain.System = pausingFleet{f.fleet} })
	f.drainTo(3)
	f.wait(0)
	f.expect("1 2 3 4*", 0)
	f.give("worker.4", time.Minute) // It was being fetched.
	f.pass(2 * time.Minute)
	f.expect("1 2 3", 0)
}

func TestAProcessThatMissesAReportIsNotTakenForGone(t *testing.T) {
	t.Run("beside an idle one of the same worker", func(t *testing.T) {
		f := newDrainFixture(t, func(f *drainFixture) { f.fleet.perWorker = 2 })
		f.give("worker.4", 5*time.Minute)
		f.drainTo(3)
		f.pass(time.Minute)
		f.fleet.worker("worker.4").processes[0].silent = true
		f.pass(2 * heartbeat)
		f.expect("1 2 3 4*", 0)
	})
	t.Run("twice, with no look in between", func(t *testing.T) {
		f := newDrainFixture(t)
		f.give("worker.4", 5*time.Minute)
		f.drainTo(3)
		f.pass(time.Minute)
		f.fleet.worker("worker.4").processes[0].silent = true
		f.pass(fleetTick)
		f.wait(time.Minute)
		f.expect("1 2 3 4*", 0)
	})
}

// A slowRoster takes its time, or fails, as the test says.
type slowRoster struct {
	fleetPool
	answer func() error
}

func (p *slowRoster) Roster(_ context.Context, count int) (drain.Roster, error) {
	return p.fleet.roster(count), p.answer()
}

func TestTwoShortAbsencesAreNotOneLongOne(t *testing.T) {
	// Each case passes over 30 s between two looks that miss the busy worker.
	for name, between := range map[string]func(*drainFixture, *slowRoster){
		"a slow look": func(f *drainFixture, pool *slowRoster) {
			p := f.fleet.worker("worker.4").processes[0]
			pool.answer = func() error { f.now = f.now.Add(15 * time.Second); return nil }
			f.wait(0)
			pool.answer, p.silent = func() error { return nil }, false
			f.now = f.now.Add(20 * time.Second)
		},
		"a slow look that finds it, and another replica's that misses it": func(f *drainFixture, pool *slowRoster) {
			p := f.fleet.worker("worker.4").processes[0]
			pool.answer, p.silent = func() error { f.now = f.now.Add(20 * time.Second); return nil }, false
			f.wait(0)
			pool.answer, p.silent = func() error { return nil }, true
			f.replica().Sync(f.t.Context())
			f.now = f.now.Add(35 * time.Second)
		},
		"looks that find it while the provider fails": func(f *drainFixture, pool *slowRoster) {
			pool.answer, f.fleet.worker("worker.4").processes[0].silent = func() error { return errFault }, false
			f.pass(time.Minute)
			pool.answer = func() error { return nil }
		},
		"looks that find it while the order is not known": func(f *drainFixture, _ *slowRoster) {
			f.fleet.worker("worker.4").processes[0].silent, f.fleet.reusesNames = false, false
			f.fleet.workers = append(f.fleet.workers, &fleetWorker{name: "worker.5"})
			f.pass(time.Minute)
			f.fleet.workers, f.fleet.reusesNames = f.fleet.workers[:4], true
		},
	} {
		t.Run(name, func(t *testing.T) {
			pool := &slowRoster{answer: func() error { return nil }}
			f := newDrainFixture(t, func(f *drainFixture) { pool.fleetPool, f.target.Provider = fleetPool{f.pool, f.fleet}, pool })
			f.give("worker.4", 8*time.Minute)
			f.drainTo(3)
			f.pass(time.Minute)
			p := f.fleet.worker("worker.4").processes[0]
			p.silent = true
			f.wait(0)
			between(f, pool)
			p.silent = true
			f.wait(0)
			f.expect("1 2 3 4*", 0)
			f.pass(time.Minute) // One that stays away does go.
			f.expect("1 2 3", 1)
		})
	}
}

// A deafFleet fails to resume while deaf is set.
type deafFleet struct {
	pausingFleet
	deaf *bool
}

func (f deafFleet) Resume(ctx context.Context, ids []string) error {
	if *f.deaf {
		return errFault
	}
	return f.pausingFleet.Resume(ctx, ids)
}

func TestAPausedWorkerIsResumedForCertain(t *testing.T) {
	for name, disturb := range map[string]func(f *drainFixture, deaf *bool){
		"the resume fails": func(f *drainFixture, deaf *bool) {
			*deaf = true
			f.pass(time.Minute)
			*deaf = false
		},
		"another replica's pause arrives late": func(f *drainFixture, _ *bool) {
			f.pass(heartbeat)
			f.fleet.worker("worker.4").processes[0].quiet = true
		},
	} {
		t.Run(name, func(t *testing.T) {
			deaf := new(bool)
			f := newDrainFixture(t, func(f *drainFixture) { f.target.Drain.System = deafFleet{pausingFleet{f.fleet}, deaf} })
			f.drainTo(3)
			f.wait(0)
			f.send(f.alert(scaleUp), workers(4), "drain_cancelled", 4)
			disturb(f, deaf)
			f.pass(time.Minute)
			f.expect("1 2 3 4", 0)
		})
	}
}

func TestAQuietWorkerWithAJobThatNeverEndsIsRestartedAtTheTimeout(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.4", time.Hour)
	f.drainTo(3)
	f.pass(time.Minute)
	f.send(f.alert(scaleUp), workers(4), "applied", 5)
	f.pass(8 * time.Minute)
	f.expect("1 2 3 4* 5", 0)
	f.pass(2 * time.Minute)
	f.expect("1 2 3 4 5", 1)
	f.expectEvent("drain_timeout", "1 job running")
	f.expectEvent("worker_restarted", "worker.4")
}

// A changingPool runs change at the read of the count that follows a read of the roster.
type changingPool struct {
	fleetPool
	change func()
	listed bool
}

func (p *changingPool) Roster(ctx context.Context, count int) (drain.Roster, error) {
	p.listed = true
	return p.fleetPool.Roster(ctx, count)
}

func (p *changingPool) Workers(ctx context.Context) (int, error) {
	if p.listed && p.change != nil {
		p.change()
		p.change = nil
	}
	return p.fleetPool.Workers(ctx)
}

func TestARemovalIsDroppedIfItsGroundsHaveChanged(t *testing.T) {
	for name, change := range map[string]func(*drainFixture){
		"a person raises the count":     func(f *drainFixture) { f.pool.count = 6 },
		"a schedule lowers the maximum": func(f *drainFixture) { f.now = f.now.Add(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			var pool *changingPool
			f := newDrainFixture(t, onlyListed, func(f *drainFixture) {
				pool = &changingPool{fleetPool: fleetPool{f.pool, f.fleet}}
				f.target.Provider, f.target.Refresh, f.target.Policy.ManualHold = pool, time.Hour, 0
				f.target.Policy.Schedules = []scaler.Schedule{{From: "12:01", MaxWorkers: new(2)}}
			})
			f.give("worker.3", time.Hour)
			f.pass(heartbeat)
			f.drainTo(2)
			pool.change = func() { change(f) }
			for range 2 {
				f.fleet.tick()
			}
			f.wait(39 * time.Second) // Only worker.4 is idle, and it is a second before 12:01.
			if pool.change != nil || len(f.pool.writes) > 0 {
				t.Errorf("the writes were %v\n%s", f.pool.writes, f.log)
			}
		})
	}
}
