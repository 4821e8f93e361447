package status_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/journal"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/testenv"
)

func (w *world) history(query string) journal.Report {
	w.t.Helper()
	return get[journal.Report](w, "/api/v1/report?"+query)
}

// tells checks that the report of the last hour has these parts in order, with single spaces.
func (w *world) tells(parts ...string) {
	w.t.Helper()
	whole := status.JournalText(w.history("since=1h"))
	text := strings.Join(strings.Fields(whole), " ")
	for _, part := range parts {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			w.t.Fatalf("want %q next in\n%s", part, whole)
		}
	}
}

const pricedTarget = "poll_interval: 10s\nsources: {jobs: {kind: fake}}\ntargets: {worker: {price: 6, provider: {kind: fake}, policy: {max_additional_workers: 1, alert_interval: 1m}}}\n"

func TestJournalTellsWhatHappened(t *testing.T) {
	scenario(t, "an event, a pause and a restart", func(t *testing.T, w *world) {
		w.start(run(app.Embedded), pricedTarget)
		pass(55)
		w.setQueues(exporter.Queue{Name: "mail", Latency: 3 * time.Second, Jobs: 1}, exporter.Queue{Name: "<b>\x1b", Latency: 14 * time.Second, Jobs: 30})
		pass(60)
		w.setLatency(0)
		pass(65)
		w.post("/api/v1/targets/worker/pause?for=30s", "")
		pass(60)
		w.stop()
		pass(600)
		w.start(run(app.Embedded), pricedTarget)
		pass(60)
		w.tells("worker 0.10 0.60 2 0.40 (40%) 1 min 1 min 55 min The saving",
			`00:01:00Z scale_up 1 to 2 latency is above the threshold; "<b>\x1b" waited 14 s of 10 s; 31 jobs waiting`,
			"00:02:00Z scale_down 2 to 1", "latency was 0 s of 10 s",
			"00:03:00Z paused 1 paused for 30 s", "00:03:30Z resumed 1 the pause ran out",
			"00:04:00Z unobserved - nothing was recorded for 10 min")
		if got := w.history("").Targets[0]; got.EventCount != 5 || *got.Cost != 0.6 || *got.LateSeconds != 60 {
			t.Errorf("%d events, a cost of %v and %v s late", got.EventCount, *got.Cost, *got.LateSeconds)
		}
	})

	scenario(t, "holds and alerts", func(t *testing.T, w *world) {
		w.start(run(app.Embedded), pricedTarget)
		pass(15)
		w.change(func() { w.readErr = errors.New("gone") })
		pass(90)
		w.change(func() { w.readErr, w.getErr = nil, errors.New("boom") })
		pass(30)
		w.change(func() { w.getErr = nil })
		pass(60)
		w.tells("hold 1 an unknown load: the source jobs cannot be read, so nothing shrinks", "alert 1 SpillwaySourceDown: No exporter can read",
			"an unknown load, after 1 min 30 s")
		w.tells("hold - a failing provider: boom", "hold_ended 1 a failing provider, after")
		w.tells("SpillwaySourceDown, after 30 s")
		if got := w.history("since=195s").Targets[0]; got.UnmeasuredSeconds != 90 || got.UnobservedSeconds < 15 || got.UnobservedSeconds > 60 {
			t.Errorf("%v s are unmeasured, and %v s unobserved", got.UnmeasuredSeconds, got.UnobservedSeconds)
		}
	})

	scenario(t, "more events than the state keeps", func(t *testing.T, w *world) {
		w.start(run(app.Embedded), pricedTarget)
		pass(1)
		for range 15 {
			time.Sleep(time.Millisecond)
			w.post("/api/v1/targets/worker/pause", "")
			w.post("/api/v1/targets/worker/resume", "")
		}
		if got := w.history("events=4").Targets[0]; got.EventCount != 30 || len(got.Events) != 4 || got.Events[0].Kind != "resumed" {
			t.Errorf("%d events: %+v", got.EventCount, got.Events)
		}
	})

	scenario(t, "a budget and a pin", func(_ *testing.T, w *world) {
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), strings.Replace(pricedTarget, "workers: 1", "workers: 5", 1)+"budgets: {postgres: {limit: 20, per_worker: {worker: 10}}}")
		pass(95)
		w.setLatency(0)
		w.post("/api/v1/targets/worker/pin?workers=1&for=1m", "")
		pass(180)
		w.tells("scale_up 1 to 2", "hold 2 the budget postgres: ", "pinned 2", "scale_down 2 to 1", "unpinned 1")
		w.tells("the budget postgres, after")
	})

	scenario(t, "a limiter", func(_ *testing.T, w *world) {
		w.setLimiter(0, 0, 0.1)
		w.start(run(app.Embedded), limiterTarget)
		pass(10)
		w.setLimiter(300, 100, 0.3)
		pass(2)
		name := w.report().Targets[0].Name
		w.post("/api/v1/targets/"+name+"/pause", "")
		w.tells("paused until it is resumed; a p90 of 300 ms against a target of 250 ms; 25% of requests shed")
	})
}

func TestOnlyAProcessThatActsWritesTheJournal(t *testing.T) {
	for name, c := range map[string]struct {
		opts       app.Options
		yaml, want string
	}{
		"dry run":    {app.Options{Exporter: true, Scaler: true, Evaluator: app.Embedded, DryRun: true}, "", "these workers did not really run"},
		"wrong host": {run(app.Embedded), "hostname_regex: other\n", "worker - - - - 0 s - 1 h"},
		"exporter":   {app.Options{Exporter: true, Evaluator: app.External}, "", "worker - - - - 0 s - 1 h"},
	} {
		scenario(t, name, func(t *testing.T, w *world) {
			w.start(c.opts, c.yaml+pricedTarget)
			pass(60)
			w.tells(c.want)
			w.stop()
			if _, err := os.Stat(filepath.Join(w.dir, "state.json.journal")); err == nil {
				t.Error("it wrote a journal")
			}
		})
	}
	scenario(t, "a scaler does not know of lateness", func(_ *testing.T, w *world) {
		w.start(app.Options{Scaler: true, Evaluator: app.External}, pricedTarget)
		pass(60)
		w.tells("worker 0.017 0.10 1 0.00 (0%) - 0 s 59 min", "Whether it was late is not known for 1 h.")
	})
}

func TestAFailingJournalLosesHistoryAndNoBaseline(t *testing.T) {
	scenario(t, "through a restart", func(t *testing.T, w *world) {
		blocker := w.write("state.json.journal", "a file, where the journal's directory belongs")
		w.workers = 4
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), pricedTarget)
		pass(20)
		if notices := fmt.Sprint(w.report().Notices); w.workers != 5 || !strings.Contains(notices, "The journal cannot be written") {
			t.Errorf("%d workers, and the notices %s", w.workers, notices)
		}
		if reply := w.request(http.MethodGet, "/api/v1/report", "", ""); reply.Code != http.StatusServiceUnavailable {
			t.Errorf("the report is %d %s", reply.Code, reply.Body)
		}
		w.stop()
		w.setLatency(0)
		w.start(run(app.Embedded), pricedTarget)
		pass(60)
		w.expect(status.OK, status.Steady, "Steady at 4: no job is waiting.")

		must(t, os.Remove(blocker))
		pass(20)
		w.tells(" 58 min 40 s The saving", "scale_up 4 to 5", "scale_down 5 to 4")
		if notices := w.report().Notices; len(notices) > 0 {
			t.Error(notices)
		}
	})

	scenario(t, "it hangs", func(t *testing.T, w *world) {
		w.start(run(app.Embedded), pricedTarget)
		pass(16)
		otherProcess := flock.New(filepath.Join(w.dir, "state.json.journal", "worker", "lock"))
		must(t, otherProcess.Lock())
		defer func() { must(t, otherProcess.Unlock()) }()
		pass(20)
		w.setLatency(time.Minute)
		pass(10)
		w.tells("00:00:40Z scale_up 1 to 2")
		if notices := fmt.Sprint(w.report().Notices); !strings.Contains(notices, "deadline exceeded") {
			t.Errorf("the notices are %s", notices)
		}
	})

	t.Run("in a full Redis", func(t *testing.T) {
		redis, w := testenv.StartRedis(t, "--maxmemory", "1", "--maxmemory-policy", "noeviction"), newWorld(t)
		w.env["SPILLWAY_STATE_URL"], w.workers = redis.URL, 4
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), pricedTarget)
		testenv.Eventually(t, time.Minute, "a step up", func() bool {
			past := w.history("").Targets[0]
			return past.WorkerHours != nil && *past.PeakWorkers == 5
		})
		w.stop()
		w.start(run(app.Embedded), pricedTarget)
		if got := w.report().Targets[0]; *got.Workers != 5 || *got.BaselineWorkers != 4 {
			t.Errorf("after a restart the target is %+v", got)
		}
		if keys := redis.Client.Keys(t.Context(), "spillway:journal:*").Val(); len(keys) > 0 {
			t.Errorf("the journal took room: %v", keys)
		}
	})
}

func TestReportRefusesBadQueries(t *testing.T) {
	w := newWorld(t).start(run(app.Embedded), pricedTarget)
	for query, want := range map[string]string{
		"since=90d": "400 within the last 30 days", "until=soon": "400 until", "events=-1": "400 0 or more", "events=x": "400 0 or more",
		"points=true": "400 one target at a time", "points=x&target=worker": "400 true or false", "target=../x": "404 no target is named",
	} {
		reply := w.request(http.MethodGet, "/api/v1/report?"+query, "", "")
		if code, part, _ := strings.Cut(want, " "); fmt.Sprint(reply.Code) != code || !strings.Contains(reply.Body.String(), part) {
			t.Errorf("%s: %d %s, want %s", query, reply.Code, reply.Body, want)
		}
	}
}

func TestDocsNameEveryFieldOfTheJournal(t *testing.T) {
	docsNameFields(t, "docs/api.md", reflect.TypeFor[journal.Report]())
}
