package status_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/status"
)

const budgetOfTwo = "budgets: {db: {limit: 25, per_worker: {worker: 10}}}\n"

func (w *world) expectBudget(health status.Health, summary string) {
	w.t.Helper()
	if got := w.report().Budgets[0]; got.Health != health || got.Summary != summary {
		w.t.Errorf("the budget is\n%s: %s\nwant\n%s: %s", got.Health, got.Summary, health, summary)
	}
}

func TestBudgetAndPinSentences(t *testing.T) {
	scenario(t, "a budget", func(t *testing.T, w *world) {
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), budgetOfTwo+oneTarget("alert_interval: 5s"))
		pass(10)
		const why = "the budget db has 20 of 25 in use, and a worker takes 10"
		w.expect(status.Critical, status.AtBudget, "Holding at 2, and wants 3: "+why+"; latency is 1 min, above the threshold of 10 s.")
		w.expectBudget(status.OK, "20 of 25 in use: worker 2 × 10. It holds worker.")
		if h := w.report().Targets[0].BudgetHold; h == nil || *h != (status.BudgetHold{Budget: "db", Reason: why, WantedWorkers: 3, AllowedWorkers: 2}) {
			t.Errorf("the hold is %+v", h)
		}
		w.setLatency(0)
		pass(3)
		w.expect(status.OK, status.Steady, "Steady at 1: no job is waiting.")
		w.expectBudget(status.OK, "20 of 25 in use: worker 1 × 10, and workers that are starting or stopping.")
		w.change(func() { w.workers = 3 })
		pass(30)
		w.expectBudget(status.Warning, "30 of 25 in use: worker 3 × 10. Someone raised a count or lowered the limit, and none of its targets grows until it fits.")
		if text := w.report().Text(false); !strings.Contains(text, "budget db") {
			t.Errorf("the text is\n%s", text)
		}
	})

	scenario(t, "a pin", func(_ *testing.T, w *world) {
		w.start(run(app.Embedded), budgetOfTwo+oneTarget(""))
		pass(1)
		w.post("/api/v1/targets/worker/pin", `{"workers": 2, "for": "2h"}`)
		pass(60)
		w.expect(status.OK, status.Pinned, "Pinned at 2 for another 1 h 59 min: no job is waiting.")
		w.post("/api/v1/targets/worker/pin?workers=1", "")
		w.post("/api/v1/targets/worker/pin?workers=2", "")
		pass(1)
		w.expect(status.Warning, status.Pinned,
			"Pinned at 2 until someone unpins it, but at 1: the budget db has 20 of 25 in use, and a worker takes 10; no job is waiting.")
		pass(31)
		w.expect(status.OK, status.Pinned, "Pinned at 2 until someone unpins it: no job is waiting.")
	})
}

func TestPagePinsWithinABudget(t *testing.T) {
	const pinButton = ".card footer button:last-child"
	w := newWorld(t)
	server := w.start(run(app.Embedded), budgetOfTwo+oneTarget("")).serve("")
	b := startBrowser(t)
	b.open(server.URL, 1100, 900, "light")
	b.awaitText("#parts", "10 of 25 in use")

	b.awaitText(pinButton, "Pin")
	b.click(pinButton)
	b.fill("#ask-workers", "3")
	b.fill("#ask-token", writeToken)
	b.click("#ask-submit")
	b.awaitText("#ask-error", "in the budget db")
	b.screenshot("refused-pin")
	b.fill("#ask-workers", "2")
	b.click("#ask-submit")
	b.awaitText(".sentence", "Pinned at 2 for another")
	b.awaitText("#parts", "20 of 25 in use")
	b.screenshot("pinned")

	b.awaitText(pinButton, "Unpin")
	b.click(pinButton)
	b.click("#ask-submit")
	b.awaitText(".sentence", "Steady at 1")
	b.expectClean(server.URL)
}

// besideOther is a configuration in which "worker" and "other", which only logs, share a budget of four workers.
func besideOther(worker, other string) string {
	return fmt.Sprintf(`
poll_interval: 1s
sources: {jobs: {kind: fake}}
budgets: {db: {limit: 4, per_worker: {worker: 1, other: 1}}}
targets:
  worker: {queues: [default], provider: {kind: fake}, %s}
  other: {queues: [mail], provider: {kind: log}, %s}`, worker, other)
}

func (w *world) expectOfWorker(health status.Health, state status.State, parts ...string) {
	w.t.Helper()
	targets := w.report().Targets
	got := targets[slices.IndexFunc(targets, func(t status.Target) bool { return t.Name == "worker" })]
	if got.Health != health || got.State != state || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got.Summary, part) }) {
		w.t.Errorf("the target is\n%s, %s: %s\nwant\n%s, %s: %q", got.Health, got.State, got.Summary, health, state, parts)
	}
}

func TestAPoolThatABudgetHoldsBelowItsMinimum(t *testing.T) {
	scenario(t, "by another's pin", func(t *testing.T, w *world) {
		const rate = "policy: {kind: rate, max_workers: 4, min_workers: "
		w.start(run(app.Embedded), besideOther(rate+"1}", rate+"1}"))
		pass(1)
		w.post("/api/v1/targets/other/pin?workers=3", "")
		w.stop()
		w.start(run(app.Embedded), besideOther(rate+"3}", rate+"1}"))
		pass(130)
		w.expectOfWorker(status.Warning, status.AtBudget, "Holding at 1, below its minimum of 3: the budget db has 4 of 4 in use")
		w.expectBudget(status.Warning, "4 of 4 in use: other 3 × 1, worker 1 × 1. It holds worker. That leaves worker below a minimum or a pin.")
		if alerts := w.report().Alerts; len(alerts) != 1 || alerts[0].Name != "SpillwayHeldBelowMinimum" || alerts[0].Budget != "db" {
			t.Errorf("the alerts are %+v", alerts)
		}
	})
}

func TestADrainSaysWhatItIsFor(t *testing.T) {
	const draining, rate = "drain_timeout: 30m, ", "policy: {kind: rate, max_workers: 4}"
	busy := exporter.Queue{Name: "default", RunningJobs: 3, LongestRunning: time.Minute}
	scenario(t, "a pin", func(_ *testing.T, w *world) {
		w.workers = 3
		w.setQueues(busy)
		w.start(run(app.Embedded), besideOther(draining+rate, rate))
		w.post("/api/v1/targets/worker/pin?workers=1", "")
		pass(5)
		w.expectOfWorker(status.Warning, status.Draining, "Going from 3 to 1", "It is pinned at 1 until someone unpins it.")
	})
	scenario(t, "a late donor", func(_ *testing.T, w *world) {
		w.workers, busy.Jobs, busy.Latency = 3, 100, time.Minute
		w.setQueues(busy)
		w.start(run(app.Embedded), besideOther(draining+rate, rate))
		pass(5)
		w.post("/api/v1/targets/other/pin?workers=2", "")
		pass(10)
		w.expectOfWorker(status.Critical, status.Draining, "Going from 3 to 2", "It is allowed 2: the budget db is short, and other needs it more.")
	})
}

func TestAnExceededBudgetIsInItsOwnTargetsJournals(t *testing.T) {
	scenario(t, "two of them", func(t *testing.T, w *world) {
		w.workers = 3
		w.start(run(app.Embedded), `
poll_interval: 5s
sources: {jobs: {kind: fake}}
budgets: {db: {limit: 2, per_worker: {worker: 1}}, api: {limit: 1, per_worker: {worker: 1}}}
targets: {worker: {provider: {kind: fake}}, other: {provider: {kind: log}}}`)
		pass(130)
		for target, want := range map[string]int{"worker": 1, "other": 0} {
			text := status.JournalText(w.history("since=1h&target=" + target))
			for _, budget := range []string{"db", "api"} {
				if got := strings.Count(text, "The use of the budget "+budget); got != want {
					t.Errorf("%s is told of %s %d times, want %d:\n%s", target, budget, got, want, text)
				}
			}
		}
	})
}
