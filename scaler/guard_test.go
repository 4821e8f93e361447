package scaler_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/spillway/spillway/scaler"
)

func TestAnEventStepsUpToTheMaximumAndReturns(t *testing.T) {
	f := newFixture(t, 1)
	var changes []scaler.Change
	f.pool.onWrite = func(c scaler.Change) (bool, error) { changes = append(changes, c); return true, nil }
	f.down("at_minimum", 1)
	f.up("applied", 2)
	f.up("applied", 3)
	f.up("at_maximum", 3)
	f.restart()
	f.down("applied", 1)
	f.up("applied", 2)

	if want := (scaler.Change{Target: "w", Workers: 3, Previous: 2, Baseline: 1, Depth: 2, Policy: "step"}); changes[1] != want || changes[2].Depth != 0 {
		t.Errorf("the provider was given %+v", changes)
	}
	if history := f.status().History; len(history) != 4 || history[2].Kind != "scale_down" || history[2].From != 3 {
		t.Errorf("the history is %+v", history)
	}
}

func TestEachOutcomeIsLoggedAndCounted(t *testing.T) {
	f := newFixture(t, 1)
	alert := f.alert(scaleUp)
	f.send(alert, nil, "applied", 2)
	for range 3 {
		f.send(alert, nil, "stale_revision", 2)
	}
	err := testutil.CollectAndCompare(f, strings.NewReader(`# HELP spillway_scaler_decisions_total Alerts handled, by what became of them.
# TYPE spillway_scaler_decisions_total counter
spillway_scaler_decisions_total{action="scale_down",outcome="applied",target="w"} 0
spillway_scaler_decisions_total{action="scale_up",outcome="applied",target="w"} 1
spillway_scaler_decisions_total{action="scale_up",outcome="stale_revision",target="w"} 3
`), "spillway_scaler_decisions_total")
	if err != nil {
		t.Error(err)
	}
	if log := f.log.String(); !strings.Contains(log, "from 1 to 2") || strings.Count(log, "is for revision 1") != 1 {
		t.Errorf("want the change logged, and the repeated refusal once:\n%s", log)
	}
}

func TestTwoReplicasTakeOneStep(t *testing.T) {
	f := newFixture(t, 1)
	other, alert := f.replica(), f.alert(scaleUp)
	var meanwhile scaler.Result
	f.pool.onWrite = func(scaler.Change) (bool, error) {
		meanwhile = other.Handle(t.Context(), alert, nil)
		return true, nil
	}
	f.send(alert, nil, "applied", 2)
	if after := other.Handle(t.Context(), alert, nil); meanwhile.Outcome != "busy" || after.Outcome != "stale_revision" || len(f.pool.writes) != 1 {
		t.Errorf("the other replica said %v, then %v; the writes were %v", meanwhile, after, f.pool.writes)
	}
}

func TestAnAlertWithoutRevisionIsHeldToTheInterval(t *testing.T) {
	f := newFixture(t, 1)
	up := map[string]string{"target": "w", "spillway_action": "scale_up"}
	down := map[string]string{"target": "w", "spillway_action": "scale_down"}
	f.send(up, nil, "applied", 2)
	f.wait(179 * time.Second)
	f.send(up, nil, "too_soon", 2)
	f.send(down, nil, "too_soon", 2)
	f.wait(time.Second)
	f.send(down, nil, "applied", 1)
	f.send(up, nil, "applied", 2)
}

func TestAnAbsoluteCountIsClampedAndKeepsItsDirection(t *testing.T) {
	f := newFixture(t, 4, ratePolicy(2, 10))
	f.send(f.alert(scaleUp), workers(3), "no_change", 4)
	f.send(f.alert(scaleDown), workers(9), "no_change", 4)
	f.send(f.alert(scaleUp), map[string]string{"workers": "1e+30"}, "applied", 10)
	f.send(f.alert(scaleDown), map[string]string{"workers": " 6.2 "}, "applied", 7)
	f.down("applied", 6)
	f.send(f.alert(scaleDown), workers(0), "applied", 2)
	for _, bad := range []string{"NaN", "+Inf", "-1", "many"} {
		f.send(f.alert(scaleUp), map[string]string{"workers": bad}, "invalid", 2)
	}
}

func TestOldEvidenceShrinksNothingAndAsksAgain(t *testing.T) {
	f := newFixture(t, 1)
	f.up("applied", 2)
	alert, measured := f.alert(scaleDown), map[string]string{"measured_at": strconv.FormatInt(f.now.Unix(), 10)}
	f.wait(91 * time.Second)
	f.send(alert, measured, "old_evidence", 2)
	if f.alert(scaleDown)["revision"] == alert["revision"] {
		t.Error("the revision is the same, so no new alert would come")
	}
	f.now = f.now.Add(-182 * time.Second) // The sender's clock is far ahead.
	f.send(f.alert(scaleDown), measured, "old_evidence", 2)
	f.now = f.now.Add(181 * time.Second)
	f.send(f.alert(scaleDown), measured, "applied", 1)
}

func TestAPersonsChange(t *testing.T) {
	t.Run("to 0 means hands off", func(t *testing.T) {
		f := newFixture(t, 1)
		f.up("applied", 2)
		f.pool.count = 0
		f.up("hands_off", 0)
		f.restart()
		f.up("hands_off", 0)
		f.pool.count = 4
		f.wait(15 * time.Second)
		f.up("applied", 5)
	})
	t.Run("in an event is the new baseline", func(t *testing.T) {
		f := newFixture(t, 2)
		f.up("applied", 3)
		f.pool.count = 10
		f.up("manual_change", 10)
		f.down("at_minimum", 10)
		f.up("applied", 11)
		f.down("applied", 10)
	})
	t.Run("is not undone by a scale-down", func(t *testing.T) {
		f := newFixture(t, 2)
		f.up("applied", 3)
		f.pool.count = 10
		f.down("manual_change", 10)
	})
	t.Run("before an event does not delay it", func(t *testing.T) {
		f := newFixture(t, 1)
		f.pool.count = 4
		f.up("applied", 5)
		f.down("applied", 4)
	})
	t.Run("does not let a decision in doubt act twice", func(t *testing.T) {
		f := newFixture(t, 1)
		f.pool.onWrite = failing(false, errors.New("timeout"))
		f.up("provider_failed", 1)
		f.pool.count, f.pool.onWrite = 10, nil
		f.up("manual_change", 10)
	})
	t.Run("is a floor for a while under the rate policy", func(t *testing.T) {
		f := newFixture(t, 2, ratePolicy(1, 10))
		f.pool.count = 12
		f.wait(time.Minute)
		f.wait(15*time.Minute - time.Second)
		f.send(f.alert(scaleDown), workers(1), "at_minimum", 12)
		f.wait(time.Second)
		f.down("applied", 10)
	})
}

func TestStepBeginsFromTheCountThatRateLeft(t *testing.T) {
	for _, first := range []int{0, 10} {
		f := newFixture(t, first, ratePolicy(0, 20))
		f.Handle(t.Context(), f.alert(scaleDown), workers(6))
		f.Handle(t.Context(), f.alert(scaleUp), workers(6))
		f.target.Policy = scaler.DefaultPolicy("step")
		f.restart()
		f.down("at_minimum", 6)
		f.up("applied", 7)
		f.down("applied", 6)
	}
}

func TestADryRunKeepsPretendingAfterAReload(t *testing.T) {
	f := newFixture(t, 1, func(f *fixture) { f.opts.Mode = scaler.DryRun })
	f.up("applied", 1)
	err := f.SetTargets([]scaler.Target{f.target})
	if f.wait(time.Minute); err != nil || f.status().Workers != 2 || f.Pause(t.Context(), "w", 0) == nil {
		t.Errorf("%v; the status is %+v", err, f.status())
	}
}

func TestWhoseZeroItIs(t *testing.T) {
	newFixture(t, 0).up("hands_off", 0)
	newFixture(t, 0, ratePolicy(1, 5)).up("hands_off", 0)

	f := newFixture(t, 0, ratePolicy(0, 5))
	f.up("applied", 1)
	f.down("applied", 0)
	f.restart()
	f.up("applied", 1)
	f.pool.count = 0
	f.up("hands_off", 0)
}

func TestAPauseOutlastsARestart(t *testing.T) {
	for _, count := range []int{0, 1} {
		f := newFixture(t, count, ratePolicy(0, 5))
		if err := f.Pause(t.Context(), "w", 0); err != nil {
			t.Fatal(err)
		}
		f.restart()
		f.wait(1000 * time.Hour)
		f.up("paused", count)
		f.down("paused", count)
		if err := f.Resume(t.Context(), "w"); err != nil {
			t.Fatal(err)
		}
		f.up("applied", count+1)
	}
}

func TestAPauseExpires(t *testing.T) {
	f := newFixture(t, 1)
	if err := f.replica().Pause(t.Context(), "w", time.Hour); err != nil {
		t.Fatal(err)
	}
	f.wait(time.Hour - time.Second)
	f.up("paused", 1)
	f.wait(time.Minute)
	f.up("applied", 2)
	if err := f.Pause(t.Context(), "other", 0); !errors.Is(err, scaler.ErrUnknownTarget) {
		t.Errorf("pausing an unknown target: %v", err)
	}
}

func TestModesThatDoNotAct(t *testing.T) {
	for mode, outcome := range map[scaler.Mode]scaler.Outcome{scaler.Disabled: "disabled", scaler.WrongHost: "wrong_host", scaler.DryRun: "applied"} {
		f := newFixture(t, 1, func(f *fixture) { f.opts.Mode = mode })
		f.up(outcome, 1)
		f.wait(time.Minute)
		if records, _ := f.store.LoadAll(t.Context()); len(records)+len(f.pool.writes) > 0 {
			t.Errorf("%s wrote %s and %v", mode, records, f.pool.writes)
		}
		if want := map[scaler.Mode]int{scaler.Disabled: 1, scaler.DryRun: 2}[mode]; f.status().Workers != want {
			t.Errorf("%s shows %d workers, want %d", mode, f.status().Workers, want)
		}
	}
}

func TestATargetWithoutAProviderPretends(t *testing.T) {
	f := newFixture(t, 1, func(f *fixture) { f.target.Provider, f.target.Pool, f.target.PretendWorkers = nil, "log", 4 })
	f.up("applied", 1)
	f.restart()
	if s := f.status(); s.Workers != 5 || s.Baseline != 4 {
		t.Errorf("the status is %+v", s)
	}
	f.target.Provider, f.target.Pool = f.pool, "test"
	if f.restart(); len(f.Abandoned()) > 0 || f.status().Baseline != 1 {
		t.Errorf("decided workers carry over: %v, %+v", f.Abandoned(), f.status())
	}
}

func TestSchedules(t *testing.T) {
	f := newFixture(t, 1, ratePolicy(1, 20), func(f *fixture) {
		f.target.Policy.Schedules = []scaler.Schedule{
			{Days: []string{"Mon-Fri"}, From: "8:00", To: "6 pm", TimeZone: "Europe/Berlin", MinWorkers: new(5)},
			{Days: []string{"saturday"}, From: "22:00", To: "02:00", MaxWorkers: new(0)},
		}
	})
	// Berlin's clocks go forward on Sunday, 29 March 2026.
	for at, want := range map[string][2]int{
		"03-27 06:59": {1, 20}, "03-27 07:00": {5, 20}, "03-27 16:59": {5, 20}, "03-27 17:00": {1, 20},
		"03-28 01:00": {1, 20}, "03-28 12:00": {1, 20}, "03-28 22:00": {0, 0}, "03-29 01:59": {0, 0}, "03-29 02:00": {1, 20},
		"03-30 05:59": {1, 20}, "03-30 06:00": {5, 20}, "03-30 16:00": {1, 20},
	} {
		f.now, _ = time.Parse("2006-01-02 15:04", "2026-"+at)
		if s := f.status(); [2]int{s.MinWorkers, s.MaxWorkers} != want {
			t.Errorf("at %s UTC the bounds are %d to %d, want %v", at, s.MinWorkers, s.MaxWorkers, want)
		}
	}
}
