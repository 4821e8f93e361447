package status_test

import (
	"strings"
	"testing"
	"time"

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
