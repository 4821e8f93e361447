package scaler_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/spillway/spillway/scaler"
)

type oneByOne struct{ *pool }

func (oneByOne) WritesMayBePartial() {}

// failAt has the writes fail, and leave the pool at a count.
func (f *fixture) failAt(count int) {
	f.pool.onWrite = func(scaler.Change) (bool, error) {
		f.pool.count = count
		return false, errors.New("no capacity")
	}
}

func TestAPartialWriteIsNotAPersonsChange(t *testing.T) {
	for _, c := range []struct {
		name           string
		partial        bool
		action         string
		goal           int
		counts         []int
		wantedBaseline int
	}{
		{"part of the way up", true, scaleUp, 9, []int{7}, 5},
		{"part of the way down, and then further", true, scaleDown, 1, []int{4, 2}, 5},
		{"part of the way, and then the rest", true, scaleUp, 9, []int{7, 9}, 5},
		{"part of the way, and then back", true, scaleUp, 9, []int{8, 6}, 6},
		{"past the goal", true, scaleUp, 9, []int{10}, 10},
		{"the other way", true, scaleUp, 9, []int{4}, 4},
		{"a provider that sets a count", false, scaleUp, 9, []int{7}, 7},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, 5, ratePolicy(1, 10), func(f *fixture) {
				if c.partial {
					f.target.Provider = oneByOne{f.pool}
				}
			})
			f.failAt(c.counts[0])
			f.send(f.alert(c.action), workers(c.goal), "provider_failed", c.counts[0])
			f.restart() // Whichever replica reads next must know.
			for _, f.pool.count = range c.counts {
				f.wait(16 * time.Second)
			}
			if got := f.status(); got.Workers != f.pool.count || got.Baseline != c.wantedBaseline {
				t.Errorf("got %d workers and the baseline %d, want %d and %d", got.Workers, got.Baseline, f.pool.count, c.wantedBaseline)
			}
		})
	}
}

type deployError struct{ error }

func (e deployError) Unwrap() error { return e.error }
func (deployError) IsDeploy()       {}

func TestADeployThatHidesTheCountIsNoFailureAtFirst(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		f := newFixture(t, 2)
		if f.pool.readErr = (deployError{scaler.ErrMaintenance}); restarted {
			f.restart() // The same deploy may replace Spillway.
		}
		for range 14 {
			f.wait(time.Minute)
			if got := f.status(); got.ProviderError != "" || !got.WorkersStale || got.Hold == nil || got.Hold.Outcome != "maintenance" {
				t.Fatalf("restarted %t: got the error %q and the hold %v, and stale is %t", restarted, got.ProviderError, got.Hold, got.WorkersStale)
			}
		}
		f.up("maintenance", 2)
		f.wait(3 * time.Minute)
		if got := f.status(); got.ProviderError == "" || got.Hold == nil || got.Hold.Outcome != "provider_failed" {
			t.Errorf("a count that stays hidden has the error %q and the hold %v", got.ProviderError, got.Hold)
		}
	}
}

func TestTheFirstReadOfADeployHoldsThePool(t *testing.T) {
	f := newFixture(t, 2)
	f.pool.readErr = deployError{scaler.ErrMaintenance}
	if f.up("maintenance", 2); f.status().Hold == nil {
		t.Error("nothing holds the pool, so the status page says that all is well")
	}
}

func TestOtherMaintenanceThatHidesTheCountIsAFailureAtOnce(t *testing.T) {
	f := newFixture(t, 2)
	f.pool.readErr = fmt.Errorf("the script says: %w", scaler.ErrMaintenance)
	if f.wait(time.Minute); f.status().ProviderError == "" {
		t.Error("a count that cannot be read is no error")
	}
}
