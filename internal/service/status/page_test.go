package status_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/status"
)

// serve puts a world behind a proxy that strips a prefix.
func (w *world) serve(prefix string) *httptest.Server {
	server := httptest.NewServer(http.StripPrefix(prefix, w.handler))
	w.t.Cleanup(server.Close)
	return server
}

// expectClean checks that the page had no error, stayed on its origin, and fits the screen.
func (b *browser) expectClean(origin string) {
	b.t.Helper()
	b.await("document.documentElement.scrollWidth <= document.documentElement.clientWidth && visualViewport.scale", "1")
	if len(b.problems) > 0 || len(b.requests) < 2 {
		b.t.Errorf("%d requests, and the problems %v", len(b.requests), b.problems)
	}
	for _, url := range b.requests {
		if !strings.HasPrefix(strings.Replace(url, ":read@", "", 1), origin+"/") && !strings.HasPrefix(url, "data:") {
			b.t.Errorf("the page asked for %s, outside %s", url, origin)
		}
	}
}

func TestPageKeepsNamesAsText(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'"></td><script>document.title='ran'</script>`
	w := newWorld(t)
	w.setQueues(exporter.Queue{Name: markup, Jobs: 3, Latency: time.Minute}, exporter.Queue{Name: strings.Repeat("long", 60)})
	server := w.start(run(app.Embedded), oneTarget("")).serve("")
	b := startBrowser(t)
	b.open(server.URL, 360, 900, "dark")

	b.await(element(".queues tbody th")+"?.innerText", markup)
	b.awaitText(".sentence", "Holding at 2: next step in")
	b.awaitText(".events", "1 → 2 latency is above the threshold")
	b.awaitText(".latency .plot", "threshold 10 s")
	b.await(`document.querySelectorAll(".plot .line").length`, "2")
	b.await("getComputedStyle(document.body).backgroundColor", "rgb(14, 18, 24)")
	b.screenshot("phone-dark")

	w.change(func() { w.readErr = errors.New(markup) })
	b.awaitText("#parts", "Cannot be read: "+markup)
	b.await(`document.images.length + " " + document.scripts.length + " " + document.title`, "0 1 Needs attention · Spillway")
	b.expectClean(server.URL)

	server.Close()
	b.awaitText("#offline", "Spillway does not answer")
}

func TestPagePausesWithTheToken(t *testing.T) {
	w := newWorld(t)
	w.env["SPILLWAY_READ_TOKEN"] = "read"
	server := w.start(run(app.Embedded), oneTarget("")).serve("/ops/spillway")
	b := startBrowser(t)
	b.open(strings.Replace(server.URL, "//", "//:read@", 1)+"/ops/spillway/", 1100, 700, "light")

	b.awaitText(".card button", "Pause")
	b.click(".card button")
	b.fill("#ask-token", "read")
	b.click("#ask-submit")
	b.awaitText("#ask-error", "That token is wrong.")
	b.screenshot("wrong-token")
	w.expect(status.OK, status.Steady, "Steady at 1: no job is waiting.")

	b.fill("#ask-token", " "+writeToken+" ")
	b.click("#ask-submit")
	b.awaitText(".sentence", "Paused at 1: resumes in")
	if hold := w.report().Targets[0].Hold; hold == nil || time.Until(*hold.Until).Round(10*time.Minute) != time.Hour {
		t.Errorf("the hold is %+v, want a pause of an hour", hold)
	}

	b.awaitText(".card button", "Resume")
	b.click(".card button")
	b.click("#ask-submit") // The token is remembered.
	b.awaitText(".sentence", "Steady at 1")
	b.await(`localStorage.length + sessionStorage.length + document.cookie.length`, "0")
	b.expectClean(server.URL + "/ops/spillway")
}

func TestPageWithManyTargets(t *testing.T) {
	w := newWorld(t)
	yaml := "sources: {jobs: {kind: fake}}\ntargets:\n"
	var queues []exporter.Queue
	for i := range 200 {
		yaml += fmt.Sprintf("  pool-%03d: {queues: [queue-%03[1]d], policy: {max_additional_workers: %d}}\n", i, i%2)
		queues = append(queues, exporter.Queue{Name: fmt.Sprintf("queue-%03d", i), Jobs: 1, Latency: time.Second})
	}
	queues[150].Latency, queues[198].Latency = time.Hour, time.Minute
	w.setQueues(queues...)
	server := w.start(run(app.Embedded), yaml).serve("")
	w.post("/api/v1/targets/pool-077/pause", "")
	b := startBrowser(t)
	const shown = `[...document.querySelectorAll(".card:not([hidden])")].slice(0, 4).map((c) => c.dataset.target)`

	b.open(server.URL, 1200, 1100, "light")
	b.await(shown, "pool-150,pool-198,pool-077,pool-000")
	b.awaitText("#overall", "3 of 200 targets need attention")
	b.await(`document.querySelectorAll(".plot svg").length`, "4")
	b.screenshot("many")

	b.open(server.URL, 390, 844, "dark")
	b.fill("#filter", "QUEUE-04 steady")
	b.await(shown, "pool-040,pool-041,pool-042,pool-043")
	b.awaitText("#shown", "10 of 200")
	b.click(`[data-target="pool-041"] summary`)
	b.awaitText(`[data-target="pool-041"] .queues`, "queue-041")
	b.screenshot("many-phone")
	b.expectClean(server.URL)
	for _, url := range b.requests {
		if strings.Contains(url, "pool-1") && !strings.Contains(url, "pool-150") && !strings.Contains(url, "pool-198") {
			t.Errorf("the page asked for %s, though that card is closed", url)
		}
	}
}

func TestPageOfEachHalf(t *testing.T) {
	const parts = `[...document.querySelectorAll(".card :is(figure, section, button)")].filter((e) => e.checkVisibility()).map((e) => e.className || "button")`
	b := startBrowser(t)

	w := newWorld(t)
	w.setLatency(3 * time.Second)
	server := w.start(app.Options{Exporter: true, Evaluator: app.External}, oneTarget("")).serve("")
	b.open(server.URL, 1000, 600, "light")
	b.awaitText("#overall", "Measuring only")
	b.await(parts, "latency,queues")
	b.screenshot("exporter")
	b.expectClean(server.URL)

	server = newWorld(t).start(app.Options{Scaler: true, Evaluator: app.External, DryRun: true}, oneTarget("")).serve("/no-final-slash")
	b.open(server.URL+"/no-final-slash", 1000, 600, "dark")
	b.awaitText("#banners", "dry run")
	b.awaitText("#parts", "heartbeat")
	b.await(parts, "workers,events,button,button")
	b.screenshot("scaler")

	w = newWorld(t)
	w.setLimiter(0, 0, 0.31)
	b.open(w.start(run(app.Embedded), limiterTarget).serve("").URL, 1000, 600, "light")
	b.awaitText("#parts", "2 replicas · 6 tokens")
	b.awaitText(".latency", "target 250 ms")
	b.await(parts, "latency,workers,events,button,button")
	b.screenshot("limiter")
	if len(b.problems) > 0 {
		t.Error(b.problems)
	}
}
