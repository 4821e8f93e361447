package status_test

import (
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/journal"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

// writePast stores what an earlier process saw of pool-0 in the last three days, but for 6 hours.
func (w *world) writePast() {
	s, err := store.OpenJournal(store.Config{URL: w.env["SPILLWAY_STATE_URL"]})
	must(w.t, err)
	now := time.Now()
	j := journal.New(journal.Options{Store: s, Logger: slog.New(slog.DiscardHandler), Now: time.Now})
	o := journal.Observation{Target: "pool-0", Workers: new(1)}
	for ago := 72 * time.Hour; ago >= 0; ago -= 15 * time.Second {
		if ago > 6*time.Hour && ago < 12*time.Hour {
			continue
		}
		at := now.Add(-ago)
		if ago%(10*time.Minute) == 0 {
			need := math.Round(5 + 3*math.Sin(ago.Hours()*math.Pi/12) + math.Sin(ago.Hours()*7))
			latency := 2 + 6*max(need-float64(*o.Workers), 0)
			o.MeasuredAt, o.Late = at, new(latency > 10)
			o.Load = journal.Load{Queue: "default", LatencySeconds: &latency, ThresholdSeconds: new(10.0), NeededWorkers: &need}
			if to := min(int(need), 8); to != *o.Workers {
				kind := map[bool]string{true: "scale_up", false: "scale_down"}[to > *o.Workers]
				o.History, o.Workers = []scaler.Event{{At: at, Kind: kind, From: *o.Workers, To: to, Reason: "<i>an old reason</i>"}}, &to
			}
		}
		if j.Record(at, []journal.Observation{o}); ago%(24*time.Hour) == 0 {
			j.Flush(w.t.Context())
		}
	}
	j.Close()
}

func TestPageShowsTheJournal(t *testing.T) {
	const card = `[data-target="pool-0"] `
	figure := func(name string) string {
		return `[...document.querySelectorAll('` + card + `dt')].find((dt) => dt.innerText === "` + name + `")?.nextSibling.innerText`
	}
	w := newWorld(t)
	w.writePast()
	w.start(run(app.Embedded), pools(2, "price: 0.07, policy: {max_additional_workers: 7}"))
	var failing atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if failing.Load() && r.URL.Path == "/api/v1/report" {
			http.Error(rw, `{"error": "the journal cannot be read"}`, http.StatusServiceUnavailable)
			return
		}
		w.handler.ServeHTTP(rw, r)
	}))
	t.Cleanup(server.Close)
	b := startBrowser(t)
	choose := func(period string) {
		b.do(`((s) => { s.value = "` + period + `"; s.dispatchEvent(new Event("change")) })(` + element("#period") + `)`)
	}
	const lines = `document.querySelectorAll('` + card + `.workers .line').length`

	b.open(server.URL, 1100, 900, "light")
	b.awaitText(card+".events", `<i>an old reason</i>; "default" waited`)
	b.await(element(card+".workers .line")+"?.getBBox().width > 300", "true")
	b.screenshot("hour")

	choose("24h")
	b.await("/^(5 h 59 min|6 h)/.test("+figure("Unobserved")+") && "+lines, "2")
	b.await(figure("Peak"), "8")
	b.await(element(card+".legend")+`.innerText.split("\n")`, "late,workers needed,unobserved,the highest of each 2 min")
	b.awaitText(card+".events", "unobserved nothing was recorded for 6 h")
	b.click("#report summary")
	b.await(`[...document.querySelectorAll("#report tbody th")].map((th) => th.firstChild.data)`, "pool-0,pool-1")
	b.await(element("#report tbody td:nth-of-type(2)")+".innerText === "+figure("Cost")+" && parseInt("+figure("Cost")+") > 3", "true")
	b.do("scrollTo(0, 0)")
	b.screenshot("day")

	choose("7d")
	b.awaitText(card+".legend", "each 15 min")
	b.screenshot("week")

	// What was shown of one period does not stand in for another.
	failing.Store(true)
	choose("30d")
	b.awaitText(card+".usage", "No new history: the journal cannot be read.")
	b.await(figure("Cost"), "undefined")
	b.awaitText(card+".workers .plot", "The history cannot be read")
	failing.Store(false)
	b.await(figure("Unobserved")+"?.slice(0, 4)", "27 d")
	b.expectClean(server.URL)

	b.open(server.URL, 390, 1100, "dark")
	choose("24h")
	b.click("#report summary")
	b.awaitText("#report", "pool-1")
	b.awaitText(card+".legend", "each 2 min")
	b.screenshot("day-phone")
	b.expectClean(server.URL)
}
