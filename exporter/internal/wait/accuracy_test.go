package wait_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/internal/wait"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/internal/testenv"
)

// A view is what one kind of system shows of a queue.
type view struct {
	name                   string
	head, running, counter bool
	refresh                time.Duration
	// The median of the estimate over the truth must be within these.
	least, most float64
}

// An accuracy compares estimates with the true wait, against a threshold of 10 s.
type accuracy struct {
	// ratios are from the reads at which the true wait was above the threshold.
	ratios []float64
	// Of the reads with under half of it, some were said to be late, and of those with
	// over twice as much, some to be on time.
	short, falseAlarms, long, misses float64
}

// follow reads a pool of ten workers, which the peaks of each load overwhelm.
func (a *accuracy) follow(t *testing.T, v view, scenario string) {
	l, err := load.Scenario(scenario, 1)
	if err != nil {
		t.Fatal(err)
	}
	w := world.New(l, world.Config{Seed: 1, Workers: 10, Concurrency: 5, Heartbeat: time.Second / 4, JobTime: world.LogNormal(time.Second, 0.5)})
	var e wait.Estimator
	var counts wait.Counts
	for now := time.Duration(0); now < l.Length(); now += time.Second {
		if w.Advance(now); now%v.refresh == 0 {
			counts = v.counts(t, w)
		}
		if now%tick != 0 {
			continue
		}
		var got wait.Estimate
		e, got = e.Step(wait.Sample{At: start.Add(now), Counts: counts})
		a.add(got.Wait.Seconds(), w.Latency().Seconds())
	}
}

func (v view) counts(t *testing.T, w *world.Pool) wait.Counts {
	s, err := w.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c := wait.Counts{Jobs: w.Jobs()}
	if v.head && c.Jobs > 0 {
		c.Head = fmt.Sprint(w.Now() - w.Latency())
	}
	if v.running {
		c.Running = s.Queues[0].RunningJobs
	}
	if v.counter {
		c.Processed, c.Counted = s.Processed, true
	}
	return c
}

func (a *accuracy) add(got, truth float64) {
	const threshold = 10
	if truth > threshold {
		a.ratios = append(a.ratios, got/truth)
	}
	switch {
	case truth < threshold/2:
		if a.short++; got > threshold {
			a.falseAlarms++
		}
	case truth > 2*threshold:
		if a.long++; got <= threshold {
			a.misses++
		}
	}
}

func TestAccuracy(t *testing.T) {
	testenv.Slow(t, "hours of simulated jobs")
	for _, v := range []view{
		{"a counter", false, true, true, time.Second, 0.95, 1.05},
		{"a counter that is renewed every 5 s", false, true, true, 5 * time.Second, 0.9, 1.1},
		// Arrivals hide most of the departures from these, so they err high.
		{"the head", true, false, false, time.Second, 1, 5},
		{"the depth and running jobs", false, true, false, time.Second, 1, 5},
		{"the same, renewed every 20 s", false, true, false, 20 * time.Second, 1, 5},
	} {
		t.Run(v.name, func(t *testing.T) {
			var a accuracy
			for _, scenario := range load.Scenarios() {
				a.follow(t, v, scenario)
			}
			slices.Sort(a.ratios)
			quantile := func(q float64) float64 { return a.ratios[int(q*float64(len(a.ratios)))] }
			falseAlarms, misses := a.falseAlarms/a.short, a.misses/a.long
			t.Logf("estimate over truth: median %.2f, p10 %.2f, p90 %.2f; false alarms %.1f%%, misses %.1f%%",
				quantile(0.5), quantile(0.1), quantile(0.9), 100*falseAlarms, 100*misses)
			if median := quantile(0.5); median < v.least || median > v.most || falseAlarms > 0.05 || misses > 0.02 {
				t.Errorf("want a median of %g to %g, with under 5%% of false alarms and 2%% of misses", v.least, v.most)
			}
		})
	}
}
