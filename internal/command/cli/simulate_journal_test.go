package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/journal"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
)

const dryRunConfig = `
sources: {jobs: {kind: sidekiq, url: "redis://127.0.0.1:9"}}
targets:
  worker: {queues: [default], policy: {kind: rate, max_workers: 20}}
  mailer: {queues: [mailers], policy: {kind: rate, max_workers: 10, latency_threshold: 30s}}
`

// A liveWorld is a source that moves with the clock.
type liveWorld struct {
	mu    sync.Mutex
	world *world.World
	began time.Time
}

func (w *liveWorld) Read(ctx context.Context) (exporter.Snapshot, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.world.Advance(time.Since(w.began))
	return w.world.Read(ctx)
}

// dryRun lets "spillway run --dry-run" watch constant pools on a virtual clock, and returns its routes as they are at the end.
func dryRun(t *testing.T, file string, l load.Load) (routes http.Handler) {
	t.Helper()
	pool := func(name string, workers, threads int, queue string) world.Config {
		return world.Config{Name: name, Workers: workers, Concurrency: threads, Heartbeat: 10 * time.Second, Queues: []world.Queue{{Name: queue, InLoad: queue}}}
	}
	synctest.Test(t, func(t *testing.T) {
		source := &liveWorld{began: time.Now(), world: world.NewShared(l, []world.Config{
			pool("worker", 5, 5, "default"), pool("mailer", 6, 2, "mailers"), pool("nobody", 0, 1, "orphan"),
		})}
		end, known := source.began.Add(l.Length()), kinds.Builtin()
		kinds.AddSource(known, "sidekiq", func(struct {
			URL      string `yaml:"url"`
			Insecure bool   `yaml:"insecure_skip_verify"`
		}) (exporter.Source, error) {
			return source, nil
		})
		a, err := app.New(app.Options{
			ConfigFile: file, Kinds: known, Logger: slog.New(slog.DiscardHandler), Exporter: true, Scaler: true, Evaluator: app.Embedded, DryRun: true,
			Env: setting.Env{"SPILLWAY_STATE_URL": "file:" + filepath.Join(t.TempDir(), "state.json"), "SPILLWAY_READ_TOKEN": "reader", "SPILLWAY_WEBHOOK_TOKEN": "admin"},
			Now: func() time.Time { return time.Unix(0, min(time.Now().UnixNano(), end.UnixNano())) },
		})
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		err = a.Start(ctx)
		time.Sleep(l.Length())
		cancel()
		a.Close()
		if routes = a.Handler(); err != nil {
			t.Fatal(err)
		}
	})
	return routes
}

func TestSimulateReplaysADryRunsJournal(t *testing.T) {
	testenv.Slow(t, "seconds for its ticks")
	file := testenv.WriteFile(t, t.TempDir(), "spillway.yml", dryRunConfig)
	// The bursts are twice what the real workers can do.
	trace := jobTrace(t, 40*time.Minute, map[string]stream{
		"default": {time.Second, func(second int) float64 { return 10 + 40*during(second%900, 600, 720) }},
		"mailers": {2 * time.Second, func(second int) float64 { return 1 + 7*during(second, 1000, 1400) }},
		"orphan":  {time.Second, steady(0.1)},
	})
	l, err := load.Trace{}.ReadFile(trace)
	if err != nil {
		t.Fatal(err)
	}
	routes, sent := dryRun(t, file, l), make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent <- r.Method + " " + r.Header.Get("Authorization")
		routes.ServeHTTP(w, r)
	}))
	defer server.Close()

	flags := []string{"--config.file=" + file, "--policy=rate,fixed"}
	env := setting.Env{"SPILLWAY_READ_TOKEN": "reader", "SPILLWAY_WEBHOOK_TOKEN": "admin"}
	want := simulateReport(t, nil, append(flags, "--trace="+trace, "--concurrency=5,mailer=2")...)
	got := simulateReport(t, env, append(flags, "--journal.url="+server.URL)...) // It has learned the threads.
	for i, policy := range want.Policies {
		for j, w := range policy.Pools {
			g := got.Policies[i].Pools[j]
			text := fmt.Sprintf("%s under %s: %d jobs, %.2f%% late and %.2f worker-hours from the journal; %d, %.2f%% and %.2f from the trace",
				w.Name, policy.Name, g.Jobs, 100*g.LateRatio, g.WorkerHours, w.Jobs, 100*w.LateRatio, w.WorkerHours)
			t.Log(text)
			if math.Abs(g.WorkerHours/w.WorkerHours-1) > 0.2 || math.Abs(g.LateRatio-w.LateRatio) > 0.05 {
				t.Error(text)
			}
		}
	}
	notes := strings.Join(got.Notes, "\n")
	if len(got.Unwatched) != 1 || got.Unwatched[0].Name != "orphan" || !strings.Contains(notes, "Of the 1 d that were asked for") ||
		!strings.Contains(notes, "boot time was not measured for worker, mailer") || strings.Contains(notes, "--concurrency") {
		t.Errorf("%v are not watched, and the notes are:\n%s", got.Unwatched, notes)
	}
	for len(sent) > 0 {
		if request := <-sent; request != "GET Bearer reader" {
			t.Errorf("the journal was asked with %q", request)
		}
	}

	other := testenv.WriteFile(t, t.TempDir(), "other.yml", strings.Replace(dryRunConfig, "{jobs:", "{tasks:", 1))
	for flags, want := range map[string]string{
		"--journal.since=2h --journal.until=1h": "has no load in the journal for that time",
		"--journal.since=soon":                  "a time ago",
		"--journal.scale=0":                     "--journal.scale",
		"--web":                                 "not of a web pool",
		"--config.file=" + other:                `does not measure the source "tasks"`,
	} {
		if _, err := runSimulate(t, env, append(strings.Fields(flags), "--journal.url="+server.URL)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
	// The token that can change things is never sent in place of the other.
	_, err = runSimulate(t, setting.Env{"SPILLWAY_WEBHOOK_TOKEN": "reader"}, "--journal.url="+server.URL)
	if err == nil || !strings.Contains(err.Error(), "send SPILLWAY_READ_TOKEN") {
		t.Errorf("without the token: %v", err)
	}
}

func TestAJournalsReplayLeavesOutItsColdStart(t *testing.T) {
	source := journal.SourceTraffic{Name: "jobs"}
	for at := int64(0); at < time.Hour.Milliseconds(); at += 10_000 {
		queues := []journal.QueueStep{{Name: "default", Running: 100, Finished: 10, Counted: true}}
		source.Steps = append(source.Steps, journal.Step{From: at, To: at + 10_000, Reads: 5, Queues: queues})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(journal.Traffic{Sources: []journal.SourceTraffic{source}})
	}))
	defer server.Close()
	for flag, want := range map[string]float64{"--seed=1": 3300, "--warm-up=0s": 3600} {
		if got := simulateReport(t, nil, "--journal.url="+server.URL, "--policy=webhookdb", flag).Policies[0].Seconds; got != want {
			t.Errorf("with %s, %g seconds are scored, want %g", flag, got, want)
		}
	}
}
