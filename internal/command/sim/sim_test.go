package sim

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
)

func run(tb testing.TB, policy string, o Options, loads ...load.Load) Result {
	tb.Helper()
	r, err := Run(tb.Context(), policy, loads, o, func(float64) {})
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func TestBaselinesFollowTheirDescriptions(t *testing.T) {
	t.Parallel()
	// 1,500 jobs at once, on workers that finish 5 a second.
	l := newTrial(0, phase{second, 1500}, phase{25 * minute, 0}).load
	o := DefaultOptions()
	o.JobSpread, o.MaxWorkers = 0, 12
	type changes = []world.Action
	at := func(seconds, workers int) world.Action {
		return world.Action{At: time.Duration(seconds) * second, Workers: workers}
	}
	for policy, want := range map[string]changes{
		// It looks every 30s, and rests for 180s.
		WebhookDB: {at(30, 2), at(210, 1)},
		// By 4, then by 100%, then 11 is within a tenth. Each wish is kept for 300s.
		HPA: {at(15, 5), at(30, 10), at(345, 5), at(360, 1)},
		// One for each boot time; one less for each 10 minutes of calm.
		LatencyBand: {at(10, 2), at(30, 3), at(50, 4), at(70, 5), at(90, 6), at(700, 5), at(1300, 4)},
	} {
		if got := run(t, policy, o, l).Total.Actions; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", policy, got, want)
		}
	}
}

func TestBusyHPASettlesAtItsShare(t *testing.T) {
	t.Parallel()
	// 70 busy threads are 70% of 20 workers. Its tolerance is a tenth.
	o := DefaultOptions()
	o.MaxWorkers = 60
	result := run(t, HPABusy70, o, newTrial(0, phase{20 * minute, 70}).load)
	outcome{Outcome: result.Total}.stays(t, 10*minute, 20*minute, 19, 23)
}

func TestTunedBaselinesAreTheCheapestThatKeepThePromise(t *testing.T) {
	t.Parallel()
	// A tenth of the jobs come in a burst that needs 8 workers, and the others need 2.
	l := newTrial(0, phase{12 * minute, 9}, phase{12*minute + 20*second, 48}, phase{22 * minute, 9}).load
	o := DefaultOptions()
	o.JobSpread, o.WarmUp = 0, 5*minute
	for onTime, want := range map[setting.Share]string{0.995: "a pool of 7", 0.8: "a pool of 3"} {
		o.OnTime = onTime
		if got := run(t, Fixed, o, l); got.Tuning != want || got.Total.Changes > 0 {
			t.Errorf("%s: got %s with %d changes, want %s", onTime, got.Tuning, got.Total.Changes, want)
		}

		// Giving runs up early must not lose the best.
		best, r := run(t, HPABusy, o, l), &runner{o, []load.Load{l}, func(float64) {}}
		for percent := 30; percent <= 90; percent += 20 {
			other, err := r.replay(t.Context(), busyHPA(HPABusy, percent, 25, 15*minute))
			if err != nil || o.better(other.Total, best.Total) {
				t.Errorf("%s: %s is better than %s (%v)", onTime, other.Tuning, best.Tuning, err)
			}
		}
	}
}

func TestWarmUpIsLeftOutOfTheFigures(t *testing.T) {
	t.Parallel()
	l, o := newTrial(0, phase{second, 1500}, phase{10 * minute, 0}, phase{40 * minute, 1}).load, DefaultOptions()
	o.WarmUp = 10 * minute
	got := run(t, HPA, o, l).Total
	if got.Jobs != 1800 || got.Late != 0 || got.WorkerHours != 0.5 || got.Changes != 0 || len(got.Actions) == 0 {
		t.Errorf("%d jobs, %d late, %v worker-hours, %d changes of %v", got.Jobs, got.Late, got.WorkerHours, got.Changes, got.Actions)
	}
}

func TestStepAddsOneAndReturns(t *testing.T) {
	t.Parallel()
	l := newTrial(0, phase{second, 3000}, phase{7 * minute, 0}).load
	want := []world.Action{{At: 12 * second, Workers: 2}, {At: 192 * second, Workers: 3}, {At: 372 * second, Workers: 1}}
	if got := run(t, Step, DefaultOptions(), l).Total.Actions; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheSeedDecidesTheResult(t *testing.T) {
	t.Parallel()
	l, o := newTrial(0, phase{2 * minute, 30}).load, DefaultOptions()
	first, again := run(t, Rate, o, l), run(t, Rate, o, l)
	o.Seed++
	if !reflect.DeepEqual(first, again) || reflect.DeepEqual(first, run(t, Rate, o, l)) {
		t.Error("the result does not follow the seed")
	}
}

func TestLoadsAreLaidEndToEnd(t *testing.T) {
	t.Parallel()
	l := newTrial(0, phase{minute, 30}).load
	one, two := run(t, WebhookDB, DefaultOptions(), l).Total, run(t, WebhookDB, DefaultOptions(), l, l).Total
	if two.Jobs != 2*one.Jobs || two.WorkerHours != 2*one.WorkerHours || two.Wait(0.95) != one.Wait(0.95) || two.Actions[1].At != one.Actions[0].At+minute {
		t.Errorf("one load gives %v, and two %v", one.Actions, two.Actions)
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	l := newTrial(0, phase{load.MaxLength, 1}).load
	if _, err := Run(ctx, Rate, []load.Load{l}, DefaultOptions(), func(float64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkReach has the figures for all four loads. This is a quick guard, on
// part of the one that takes the most changes.
func TestRateBeatsTheBestHPA(t *testing.T) {
	t.Parallel()
	l, err := load.Scenario("wander", 1)
	if err != nil {
		t.Fatal(err)
	}
	l.Spans = l.Spans[:45*60]
	rate, hpa := run(t, Rate, DefaultOptions(), l).Total, run(t, HPA, DefaultOptions(), l).Total
	if rate.Late > hpa.Late/2 || rate.WorkerHours > 0.8*hpa.WorkerHours || len(rate.Actions) > 45 {
		t.Errorf("rate: %d late, %.1f hours, %d changes; HPA: %d late, %.1f hours", rate.Late, rate.WorkerHours, len(rate.Actions), hpa.Late, hpa.WorkerHours)
	}
}
