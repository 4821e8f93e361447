package status_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/human"
	"github.com/spillway/spillway/internal/service/app"
)

// These tests type, click and tab on a page that keeps changing.

const shownCards = `[...document.querySelectorAll(".card:not([hidden])")].map((c) => c.dataset.target)`

func TestPageFilterFindsEveryQueueAndEveryLateTarget(t *testing.T) {
	w := newWorld(t)
	queues := []exporter.Queue{{Name: "queue-1-a", Jobs: 1, Latency: 90 * time.Second}, {Name: "queue-2-a", Jobs: 1, Latency: time.Minute}, {Name: "queue-4-Invoices"}}
	for i := range 30 {
		queues = append(queues, exporter.Queue{Name: fmt.Sprint("queue-4-", i), Jobs: 1, Latency: time.Second})
	}
	w.setQueues(queues...)
	server := w.start(run(app.Embedded), pools(6, "policy: {max_additional_workers: 0}")).serve("")
	w.post("/api/v1/targets/pool-2/pause", "")
	w.post("/api/v1/targets/pool-3/pause", "")
	b := startBrowser(t)
	b.open(server.URL, 1100, 700, "light")

	b.fill("#filter", "late")
	b.await(shownCards, "pool-1,pool-2")
	b.await(`[...document.querySelectorAll(".card:not([hidden]) .badge")].map((b) => b.innerText)`, "at maximum,late,paused,late")
	b.screenshot("late")
	b.fill("#filter", "invoices steady")
	b.await(shownCards, "pool-4")
	b.click(`[data-target="pool-4"] summary`)
	b.awaitText(`[data-target="pool-4"] .queues`, "queue-4-Invoices")
	b.expectClean(server.URL)
}

func TestPageWritesDurationsAsTheSentencesDo(t *testing.T) {
	var queues []exporter.Queue
	var want []string
	for i, s := range []float64{200000, 86400, 5400, 3599.7, 90, 59.96, 14.14, 1, 0.25, 0} {
		queues = append(queues, exporter.Queue{Name: fmt.Sprint(i), Latency: time.Duration(s * float64(time.Second))})
		want = append(want, human.Seconds(s))
	}
	w := newWorld(t)
	w.setQueues(queues...)
	b := startBrowser(t)
	b.open(w.start(run(app.Embedded), oneTarget("")).serve("").URL, 1100, 700, "light")
	b.await(`[...document.querySelectorAll(".queues td:first-of-type")].map((cell) => cell.innerText)`, strings.Join(want, ","))
}

func TestPageKeepsTheFocus(t *testing.T) {
	const focus = `document.activeElement.closest(".card")?.dataset.target + " " + document.activeElement.localName`
	w := newWorld(t)
	server := w.start(run(app.Embedded), pools(3, "")).serve("")
	b := startBrowser(t)
	b.open(server.URL, 1100, 700, "light")
	b.await(element(`[data-target="pool-2"] button`)+"?.innerText", "Pause")
	b.focus(`[data-target="pool-2"] summary`)
	for i := 0; i < 10 && b.eval(focus) != "pool-2 button"; i++ {
		b.press("Tab", 9)
	}

	w.post("/api/v1/targets/pool-2/pause", "")
	b.await(shownCards, "pool-2,pool-0,pool-1")
	b.await(focus, "pool-2 button")

	// The list of events takes the focus too, and changes under it.
	b.focus(`[data-target="pool-2"] .events ol`)
	w.post("/api/v1/targets/pool-2/resume", "")
	w.post("/api/v1/targets/pool-1/pause", "")
	b.await(shownCards, "pool-1,pool-0,pool-2")
	b.awaitText(`[data-target="pool-2"] .events`, "resumed on request")
	b.await(focus, "pool-2 ol")
	b.expectClean(server.URL)
}

func TestPageOpensAFreshDialog(t *testing.T) {
	const dialog = `["#ask-title", "#ask-error"].map((s) => document.querySelector(s).innerText) + "," +
		["#ask-for", "#ask-token"].map((s) => document.querySelector(s).value) + "," + document.querySelector("dialog").open`
	w := newWorld(t).start(run(app.Embedded), pools(2, ""))
	answer := make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			select {
			case <-answer:
			case <-r.Context().Done():
			}
		}
		w.handler.ServeHTTP(rw, r)
	}))
	t.Cleanup(server.Close)
	b := startBrowser(t)
	b.open(server.URL, 1100, 900, "light")
	// abandon sends a pause of pool-0, and opens the dialog of pool-1 before the reply comes.
	abandon := func(token string) {
		b.click(`[data-target="pool-0"] footer button`)
		b.do(element("#ask-for") + `.value = "8h"`)
		b.fill("#ask-token", token)
		b.click("#ask-submit")
		b.click("#ask-cancel")
		b.click(`[data-target="pool-1"] footer button`)
		answer <- struct{}{}
	}

	abandon("wrong")
	b.awaitText("#banners", "Pause pool-0: That token is wrong.")
	b.await(dialog, "Pause pool-1,,1h,,true")
	b.click("#ask-cancel")

	abandon(writeToken)
	b.awaitText(`[data-target="pool-0"] .sentence`, "Paused at 1: resumes in")
	b.await(dialog, "Pause pool-1,,1h,,true")
	b.expectClean(server.URL)
}
