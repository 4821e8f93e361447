package scaler_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/scaler"
)

func (f *fixture) pin(count int, d time.Duration) {
	f.t.Helper()
	if err := f.Pin(f.t.Context(), "w", count, d); err != nil {
		f.t.Fatal(err)
	}
}

func TestPinHoldsOnEveryReplicaUntilItRunsOut(t *testing.T) {
	f := newFixture(t, 2, ratePolicy(1, 10))
	other := f.replica()
	f.pin(6, time.Hour)
	f.Scaler = other
	f.wait(59 * time.Minute)
	f.send(f.alert(scaleUp), workers(9), "at_maximum", 6)
	f.send(f.alert(scaleDown), workers(1), "at_minimum", 6)
	f.wait(time.Minute)
	if st := f.status(); st.Pin != nil || lastEvent(st).Kind != "unpinned" || lastEvent(st).Reason != "the pin ran out" {
		t.Errorf("the status is %+v", st)
	}
	f.send(f.alert(scaleDown), workers(1), "applied", 1)
}

func TestPinShrinksAndOverridesAPersonsEarlierCount(t *testing.T) {
	f := newFixture(t, 2, ratePolicy(0, 10))
	f.pool.count = 8
	f.pin(0, 0)
	if f.wait(24 * time.Hour); f.pool.count != 0 || f.status().Pin == nil || f.status().Hold != nil {
		t.Fatalf("the count is %d, and the status %+v", f.pool.count, f.status())
	}
	if err := f.Unpin(t.Context(), "w"); err != nil {
		t.Fatal(err)
	}
	f.up("applied", 1)
}

func TestAPersonsLaterCountEndsAPin(t *testing.T) {
	f := newFixture(t, 2, ratePolicy(1, 10))
	f.pin(6, time.Hour)
	f.pool.count = 3
	f.wait(time.Minute)
	if f.wait(time.Minute); f.pool.count != 3 || f.status().Pin != nil {
		t.Errorf("the count is %d, and the pin %+v", f.pool.count, f.status().Pin)
	}
}

func TestPinKeepsTheBaselineOfStep(t *testing.T) {
	f := newFixture(t, 2, func(f *fixture) { f.target.Policy.MaxWorkers = 10 })
	f.pin(10, time.Minute)
	f.down("at_minimum", 10)
	if f.wait(time.Minute); !f.status().LastScaleUp.IsZero() {
		t.Error("the pin began an alert interval")
	}
	f.down("applied", 2)
}

func TestPinIsReachedAfterAFailure(t *testing.T) {
	f := newFixture(t, 2, ratePolicy(1, 10))
	f.pool.onWrite = func(scaler.Change) (bool, error) { return false, scaler.ErrNotApplied }
	f.pin(6, time.Hour)
	f.pool.onWrite = nil
	if f.restart(); f.pool.count != 6 {
		t.Errorf("the count is %d", f.pool.count)
	}
}

func TestPinKeepsToASchedule(t *testing.T) {
	f := newFixture(t, 2, ratePolicy(1, 10), func(f *fixture) {
		f.target.Policy.Schedules = []scaler.Schedule{{From: "13:00", To: "14:00", MaxWorkers: new(4)}}
	})
	f.pin(6, 0)
	for _, want := range []int{4, 6} {
		if f.wait(time.Hour); f.pool.count != want {
			t.Errorf("at %s the count is %d, want %d", f.now, f.pool.count, want)
		}
	}
}

func TestPinLeavesLongJobsToTheRules(t *testing.T) {
	f := newFixture(t, 6, ratePolicy(1, 10), func(f *fixture) { f.target.Policy.LongJob = time.Minute })
	f.pin(2, 0)
	if f.wait(time.Minute); f.pool.count != 6 {
		t.Fatalf("the count is %d", f.pool.count)
	}
	f.down("applied", 2)
}

func TestRefusedPins(t *testing.T) {
	for want, c := range map[string]struct {
		f     *fixture
		count int
	}{
		"its bounds are now 2 to 10": {newFixture(t, 3, ratePolicy(2, 10)), 11},
		"at 1: its bounds":           {newFixture(t, 3, ratePolicy(2, 10)), 1},
		"its baseline is 3":          {newFixture(t, 3), 2},
		"its maximum is 5":           {newFixture(t, 3), 6},
		"maintenance":                {newFixture(t, 0), 1},
		"scaling is disabled":        {newFixture(t, 3, func(f *fixture) { f.opts.Mode = scaler.Disabled }), 4},
		"in the budget db, the pin and the other targets' minimums need 55": {newPair(t, 1, 4).fixture, 5},
	} {
		err := c.f.Pin(t.Context(), "w", c.count, time.Hour)
		if !errors.Is(err, scaler.ErrPinRefused) || !strings.Contains(err.Error(), want) || c.f.status().Pin != nil || len(c.f.pool.writes) > 0 {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPinWaitsForItsBudget(t *testing.T) {
	p := newPair(t, 1, 6)
	p.pin(4, time.Hour)
	if h := p.status().BudgetHold; p.pool.count != 2 || h == nil || h.Wanted != 4 {
		t.Fatalf("the count is %d, and the hold %+v", p.pool.count, h)
	}
	p.expect("x", scaleDown, 2, "applied", 2, 2)
	p.wait(30 * time.Second)
	p.expect("x", scaleUp, 3, "over_budget", 4, 2)
}
