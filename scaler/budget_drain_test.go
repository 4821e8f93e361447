package scaler_test

import (
	"testing"
	"time"

	"github.com/spillway/spillway/scaler"
)

func TestDrainingWorkersCountUntilTheyAreGone(t *testing.T) {
	f := newDrainFixture(t)
	p := &pair{fixture: f.fixture, other: &pool{count: 2}}
	f.target.Budgets = budgeted("w", nil, 10).Budgets
	p.targets = []scaler.Target{f.target, budgeted("x", p.other, 5)}
	f.Scaler = p.replica()
	f.give("worker.4", 2*time.Minute)
	f.pass(heartbeat)

	p.demand(f.Scaler, "w", 4, 3, "0")
	p.demand(f.Scaler, "x", 4, 4, "3")
	f.drainTo(3)
	f.expectEvent("drain_started", "x needs it more")
	f.pass(time.Minute)
	p.expect("x", scaleUp, 4, "over_budget", 4, 2)
	p.expect("w", scaleUp, 4, "draining", 4, 2) // Its wish for headroom does not cancel the drain.
	f.pass(2 * time.Minute)
	f.expect("1 2 3", 0)
	p.expect("x", scaleUp, 4, "applied", 3, 4)
}

func TestAPinDrainsThoughThePipelineIsSilent(t *testing.T) {
	f := newDrainFixture(t, func(f *drainFixture) { f.opts.HeartbeatTimeout, f.opts.NoOtherEvaluator = 30*time.Second, true })
	f.give("worker.4", 2*time.Minute)
	f.pass(time.Minute)
	f.pin(3, time.Hour)
	f.pass(30 * time.Second)
	f.expect("1 2 3 4*", 0)
	f.pass(2 * time.Minute)
	f.expect("1 2 3", 0)
}
