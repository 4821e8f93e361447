package sim_test

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

// requests returns a load of so many minutes, at the rate that a function gives for each second.
func requests(minutes int, rate func(second float64) float64) load.Load {
	l := load.Load{Name: "requests"}
	var total float64
	for second := range 60 * minutes {
		before := math.Round(total)
		// Ten seconds to a span, so that the requests come in clumps.
		if total += rate(float64(second)); second%10 == 0 {
			l.Spans = append(l.Spans, load.Span{End: time.Duration(second+10) * time.Second})
		}
		l.Spans[len(l.Spans)-1].Jobs += int64(math.Round(total) - before)
	}
	return l
}

// ramp is steady for two minutes, rises to four times that over five, and drops back after one more.
func ramp(base float64) load.Load {
	return requests(15, func(second float64) float64 {
		if second >= 480 {
			return base
		}
		return base * (1 + 3*min(max(second-120, 0)/300, 1))
	})
}

// A webApp is a kind of web process.
type webApp struct {
	threads       int
	takes, target time.Duration
}

func (a webApp) capacity() float64 { return float64(a.threads) / a.takes.Seconds() }

var smallApp = webApp{4, 40 * time.Millisecond, 250 * time.Millisecond}

type webRun struct {
	app          webApp
	workers      int
	policy       scaler.Policy
	warmUp, tick time.Duration
	observe      bool
	// deployAt is when every process is replaced, unless it is 0.
	deployAt time.Duration
}

func webPolicy(kind string) scaler.Policy {
	p := scaler.DefaultPolicy(kind)
	if p.MaxWorkers = 20; kind == sim.Step {
		p.AlertInterval, p.MaxAdditionalWorkers = 30*time.Second, 10
	}
	return p
}

// play returns the outcome, and the highest and the last count.
func (r webRun) play(t *testing.T, l load.Load) (o *world.Outcome, most, last int) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	web, err := world.NewWeb(l, world.Config{
		Seed: 1, Workers: r.workers, Concurrency: r.app.threads, Boot: 20 * time.Second,
		JobTime: world.LogNormal(r.app.takes, 0.5), Late: r.app.target, WarmUp: r.warmUp,
	})
	must(err)
	web.Observe = r.observe
	must(web.Deploy())
	tick := cmp.Or(r.tick, 2*time.Second)
	spillway, err := sim.NewSpillway(sim.Setup{
		Source: web, Provider: web, Limiter: world.LimiterName, Policy: r.policy, Every: tick,
		Now: func() time.Time { return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Add(web.Now()) },
	})
	must(err)
	for ; web.Now() < l.Length(); web.Advance(web.Now() + tick) {
		if web.Now() == r.deployAt {
			must(web.Deploy())
		}
		_, err := spillway.Tick(t.Context())
		must(err)
	}
	o = web.Finish()
	counts := []int{r.workers}
	for _, a := range o.Actions {
		counts = append(counts, a.Workers)
	}
	t.Logf("%.3f%% of %d late or refused, %d refused, %.2f worker-hours: %v", 100*o.LateRatio(), o.Jobs, o.Refused, o.WorkerHours, o.Actions)
	return o, slices.Max(counts), counts[len(counts)-1]
}

func TestAWebPoolGrowsBeforeItSheds(t *testing.T) {
	testenv.Slow(t, "minutes of simulated requests")
	for name, c := range map[string]struct {
		webRun
		busy float64
	}{
		"from one process":     {webRun{app: smallApp, workers: 1, policy: webPolicy(sim.Rate)}, 0.4},
		"from two busy ones":   {webRun{app: smallApp, workers: 2, policy: webPolicy(sim.Rate)}, 0.6},
		"with little traffic":  {webRun{app: webApp{4, 200 * time.Millisecond, time.Second}, workers: 1, policy: webPolicy(sim.Rate)}, 0.5},
		"with many threads":    {webRun{app: webApp{16, 50 * time.Millisecond, 250 * time.Millisecond}, workers: 1, policy: webPolicy(sim.Rate)}, 0.6},
		"while only observing": {webRun{app: smallApp, workers: 1, policy: webPolicy(sim.Rate), observe: true}, 0.5},
		"under step":           {webRun{app: smallApp, workers: 1, policy: webPolicy(sim.Step)}, 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			work := c.busy * float64(c.workers)
			o, most, last := c.play(t, ramp(work*c.app.capacity()))
			if o.LateRatio() > 0.005 {
				t.Errorf("%.2f%% were late or refused, want at most 0.5%%", 100*o.LateRatio())
			}
			if float64(most) > 2*4*work+1 || last > c.workers+1 {
				t.Errorf("the pool rose to %d and ended at %d, for work that rose from %.1f processes to %.1f and fell back", most, last, work, 4*work)
			}
		})
	}
}

// Its limiter can vouch for little more than the load that it has had.
func TestACalmWebPoolIsLeftAlone(t *testing.T) {
	for _, app := range []webApp{{32, 100 * time.Millisecond, 500 * time.Millisecond}, {32, 1500 * time.Millisecond, 6 * time.Second}} {
		run := webRun{app: app, workers: 1, policy: webPolicy(sim.Rate), tick: 4 * time.Second}
		if o, _, _ := run.play(t, requests(20, func(second float64) float64 { return app.capacity() * (0.3 + second/4000) })); o.Changes > 0 {
			t.Errorf("%v: a process that was at most 60%% busy was scaled: %v", app, o.Actions)
		}
	}
}

func TestAWebPoolShrinksAfterADeploy(t *testing.T) {
	run := webRun{app: webApp{16, 100 * time.Millisecond, 500 * time.Millisecond}, workers: 1, policy: webPolicy(sim.Rate), deployAt: 250 * time.Second}
	_, most, last := run.play(t, requests(8, func(second float64) float64 {
		if second < 240 {
			return 500
		}
		return 160
	}))
	if most < 4 || last != 2 {
		t.Errorf("the pool rose to %d and ended at %d, want 4 or more and then 2", most, last)
	}
}

func TestAWebPoolIsReadyForBursts(t *testing.T) {
	testenv.Slow(t, "minutes of simulated requests")
	app := webApp{4, 100 * time.Millisecond, 600 * time.Millisecond}
	burstsAt := func(starts ...float64) load.Load {
		return requests(60, func(second float64) float64 {
			if slices.ContainsFunc(starts, func(start float64) bool { return second >= start && second < start+40 }) {
				return 100
			}
			return 15
		})
	}
	run := webRun{app: app, workers: 1, policy: webPolicy(sim.Rate), warmUp: 35 * time.Minute, tick: 10 * time.Second}

	t.Run("that recur", func(t *testing.T) {
		o, _, last := run.play(t, burstsAt(300, 900, 1500, 2100, 2700, 3300))
		if o.LateRatio() > 0.01 || last != 1 {
			t.Errorf("%.1f%% were late or refused, and the pool ended at %d", 100*o.LateRatio(), last)
		}
	})
	t.Run("that come by chance, if on_time asks for it", func(t *testing.T) {
		l := burstsAt(300, 720, 1380, 1730, 2310, 2790, 3410)
		strict, _, _ := run.play(t, l)
		run.policy.OnTime = 0.5
		loose, _, _ := run.play(t, l)
		if strict.LateRatio() > 0.01 || loose.WorkerHours >= strict.WorkerHours {
			t.Errorf("at 99%%, %.1f%% were late or refused in %.2f worker-hours; at 50%% it took %.2f", 100*strict.LateRatio(), strict.WorkerHours, loose.WorkerHours)
		}
	})
}
