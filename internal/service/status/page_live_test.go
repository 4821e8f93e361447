package status_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/testenv"
)

// These tests hold the page to its promise: it never shows old numbers as live.

// inView is true if an element can be seen without scrolling.
func inView(selector string) string {
	return `((e) => { const r = e.getBoundingClientRect(); return r.height > 0 && e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)) })(` + element(selector) + `)`
}

// pools is a configuration of n targets, each with a queue of its own number.
func pools(n int, settings string) string {
	yaml := "poll_interval: 1s\nsources: {jobs: {kind: fake}}\ntargets:\n"
	for i := range n {
		yaml += fmt.Sprintf("  pool-%d: {queues: [\"queue-%[1]d-*\"], provider: {kind: log}, %s}\n", i, settings)
	}
	return yaml
}

func TestPageMarksTheLastKnownCount(t *testing.T) {
	const workerLines = `document.querySelectorAll(".workers .line").length + " " + document.querySelectorAll(".workers circle").length`
	redis := testenv.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	w := newWorld(t)
	w.env["SPILLWAY_STATE_URL"] = redis.URL
	server := w.start(run(app.Embedded), oneTarget("")).serve("")
	w.post("/api/v1/targets/worker/pause?for=90m", "")
	b := startBrowser(t)
	b.open(server.URL, 1100, 700, "light")
	b.await(element(".events li span")+"?.innerText.split(';')[0]", "paused for 1 h 30 min")
	b.await(`document.querySelectorAll("figcaption .age").length`, "2")
	b.await(workerLines, "1 1")
	testenv.Eventually(t, time.Minute, "a few samples", func() bool { return len(w.samples()) > 1 })

	redis.Kill()
	b.awaitText(".workers figcaption", "last known")
	b.await(`/^at \d\d:\d\d:\d\d, .* ago$/.test(`+element(".workers .age")+`.innerText)`, "true")
	b.awaitText(".sentence", "It was last known to be paused, with 1 h 29 min still to go.")
	b.awaitText(".badges", "paused")
	b.awaitText(".card button", "Resume")
	b.await(workerLines, "1 0")
	b.screenshot("store-down")
	if text := w.report().Text(false); !strings.Contains(text, "1 (last known)") {
		t.Errorf("spillway status prints\n%s", text)
	}
	testenv.Eventually(t, time.Minute, "a gap that the next sample cannot replace", func() bool {
		samples := w.samples()
		return samples[len(samples)-2].Workers == nil
	})

	redis.Restart(t)
	b.await(workerLines, "2 1")
	b.await(element(".last-known"), "null")
	b.screenshot("store-back")
	b.expectClean(server.URL)
}

func TestCountIsLastKnownWhileTheProviderFails(t *testing.T) {
	scenario(t, "for a minute", func(t *testing.T, w *world) {
		w.start(run(app.Embedded), oneTarget(""))
		confirmed := time.Now()
		w.change(func() { w.getErr = errors.New("boom") })
		pass(60)
		got, samples := w.report().Targets[0], w.samples()
		if !got.WorkersStale || !got.WorkersAt.Equal(confirmed) || *got.Workers != 1 || samples[len(samples)-1].Workers != nil ||
			!strings.HasSuffix(got.Summary, "That count is the last known, from 1 min ago.") {
			t.Errorf("the target is %+v", got)
		}
		w.change(func() { w.getErr = nil })
		pass(70)
		if got = w.report().Targets[0]; got.WorkersStale || time.Since(*got.WorkersAt) > 20*time.Second {
			t.Errorf("after the failure the target is %+v", got)
		}
	})
}

func TestPageTurnsStaleWhenSpillwayFreezesOrEnds(t *testing.T) {
	b := startBrowser(t)
	addr, redis := testenv.FreeAddr(t), testenv.StartRedis(t)
	file := testenv.WriteFile(t, t.TempDir(), "spillway.yml", strings.Replace(pools(40, ""), "fake", "sidekiq", 1))
	cmd := exec.Command(testenv.Build(t, "./cmd/spillway"), "run", "--web.listen-address", addr, "--config.file", file)
	cmd.Env = []string{"REDIS_URL=" + redis.URL}
	spillway := testenv.Start(t, cmd)
	t.Cleanup(spillway.Kill) // A frozen process ignores SIGTERM.
	spillway.WaitListening(t, addr)

	b.open("http://"+addr, 1000, 600, "light")
	b.await(element("#banners")+".innerText", "") // The log provider was chosen, and gets no warning.
	b.click(`[data-target="pool-9"] summary`)
	b.do("scrollTo(0, document.body.scrollHeight)")
	const greyed = `scrollY > 500 && getComputedStyle(document.querySelector("main")).filter`
	b.await(greyed, "none")

	// The page's own clock says how soon it noticed, so a slow test machine cannot fail this.
	b.do(`new MutationObserver(() => { window.firstAge = document.body.matches(".stale") ? window.firstAge || ` +
		element("#offline .age") + `?.textContent : "" }).observe(document.body, {attributes: true})`)
	spillway.Signal(syscall.SIGSTOP)
	b.awaitText("#overall", "Not live")
	b.await(`parseInt(firstAge) < 12 || firstAge`, "true")
	b.await(inView("#offline"), "true")
	b.await(greyed, "grayscale(1)")
	b.awaitText(`[data-target="pool-9"] .sentence`, "as of")
	b.await(`parseInt(`+element(`[data-target="pool-9"] .latency .age`)+`.innerText) >= 7`, "true")
	b.screenshot("frozen")

	spillway.Signal(syscall.SIGCONT)
	b.await(greyed, "none")
	b.await(element("#offline")+".hidden && "+element("#overall")+".innerText", "Not scaling")

	spillway.Kill()
	b.awaitText("#offline", "Spillway does not answer")
	b.await(inView("#offline")+" && "+inView("#overall")+" && document.title", "No answer · Spillway")
	b.await(greyed, "grayscale(1)")
	b.expectClean("http://" + addr)
}

func TestPageAsksForAChangedReadToken(t *testing.T) {
	w := newWorld(t)
	w.env["SPILLWAY_READ_TOKEN"] = "read"
	w.start(run(app.Embedded), oneTarget(""))
	next := newWorld(t)
	next.env["SPILLWAY_READ_TOKEN"] = "nëw"
	next.start(run(app.Embedded), oneTarget(""))
	var current atomic.Pointer[world]
	current.Store(w)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { current.Load().handler.ServeHTTP(rw, r) }))
	t.Cleanup(server.Close)
	b := startBrowser(t)
	b.open(strings.Replace(server.URL, "//", "//:read@", 1), 1000, 600, "dark")
	b.awaitText("#overall", "All is well")

	current.Store(next)
	b.awaitText("dialog", "SPILLWAY_READ_TOKEN")
	b.click("#ask-cancel")
	b.awaitText("#offline", "no longer accepts this page’s read token. Nothing here is live")
	b.screenshot("token-needed")
	b.click("#log-in")
	b.fill("#ask-token", "read")
	b.click("#ask-submit")
	b.awaitText("#ask-error", "That token is wrong.")
	b.fill("#ask-token", "nëw")
	b.click("#ask-submit")
	b.awaitText("#overall", "All is well")
	b.await(element("dialog"), "null")
	b.expectClean(server.URL)
}

func TestShedShareIsCurrent(t *testing.T) {
	scenario(t, "an overload that stops", func(t *testing.T, w *world) {
		w.setLimiter(0, 0, 0.1)
		w.start(run(app.External), "poll_interval: 30s\n"+limiterTarget)
		requests := 0.0
		// second passes one, in which each replica admits 100 requests. The page is open.
		second := func(rejectedInAll float64) string {
			requests += 100
			w.setLimiter(requests, rejectedInAll, 0.1)
			pass(1)
			return w.report().Limiters[0].Summary
		}
		var summary string
		for range 20 {
			summary = second(requests + 100)
		}
		if !strings.HasPrefix(summary, "It sheds 50% of requests over the last 6 s,") {
			t.Errorf("in the overload: %s", summary)
		}
		for range 7 {
			summary = second(2000)
		}
		if !strings.HasPrefix(summary, "It sheds nothing over the last 6 s,") {
			t.Errorf("7 s after it: %s", summary)
		}
	})
}

func TestPageNamesTheWindowOfTheShedShare(t *testing.T) {
	w := newWorld(t)
	w.setLimiter(0, 0, 0.1)
	b := startBrowser(t)
	b.open(w.start(run(app.Embedded), limiterTarget).serve("").URL, 1000, 600, "light")
	// The requests go on until they show, since a slow browser could miss a single rise.
	seconds := 0.0
	testenv.Eventually(t, time.Minute, "the shed share", func() bool {
		seconds++
		w.setLimiter(300*seconds, 100*seconds, 0.1)
		time.Sleep(time.Second)
		return strings.Contains(b.eval(element("#parts")+"?.innerText"), "sheds 25% of requests over the last")
	})
	b.awaitText("#parts", "sheds nothing over the last")
}
