package status_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

const writeToken = "the-write-token"

// A world is a job system and a platform for a real App to look after.
type world struct {
	t       testing.TB
	dir     string
	env     setting.Env
	app     *app.App
	handler http.Handler
	stop    func()

	mu       sync.Mutex
	snapshot exporter.Snapshot
	readErr  error
	hangs    bool
	reads    int
	// workers is the size of the one pool of the kind "fake".
	workers           int
	getErr, changeErr error
	changeTakes       time.Duration
}

func newWorld(t testing.TB) *world {
	dir := t.TempDir()
	return &world{t: t, dir: dir, workers: 1, env: setting.Env{
		"SPILLWAY_WEBHOOK_TOKEN": writeToken, "SPILLWAY_STATE_URL": "file:" + filepath.Join(dir, "state.json"),
	}}
}

// run is the options of "spillway run".
func run(evaluator string) app.Options {
	return app.Options{Exporter: true, Scaler: true, Evaluator: evaluator}
}

func (w *world) write(name, text string) string { return testenv.WriteFile(w.t, w.dir, name, text) }

func (w *world) configure(yaml string) string { return w.write("spillway.yml", yaml) }

func (w *world) start(opts app.Options, yaml string) *world {
	w.t.Helper()
	source := func(struct{}) (exporter.Source, error) { return w, nil }
	opts.ConfigFile, opts.Env, opts.Hostname = w.configure(yaml), w.env, "this-host"
	opts.Logger, opts.Now = slog.New(slog.DiscardHandler), time.Now
	opts.Kinds = kinds.Builtin()
	kinds.AddSource(opts.Kinds, "fake", source)
	kinds.AddSource(opts.Kinds, "overload", source)
	kinds.AddProvider(opts.Kinds, "fake", func(struct{}, *slog.Logger) (scaler.Provider, error) { return w, nil })
	a, err := app.New(opts)
	if err != nil {
		w.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(w.t.Context())
	w.app, w.handler, w.stop = a, a.Handler(), sync.OnceFunc(func() {
		cancel()
		a.Close()
	})
	w.t.Cleanup(w.stop)
	if err := a.Start(ctx); err != nil {
		w.t.Fatal(err)
	}
	return w
}

func (w *world) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) setQueues(queues ...exporter.Queue) { w.change(func() { w.snapshot.Queues = queues }) }

func (w *world) setLatency(d time.Duration) {
	w.setQueues(exporter.Queue{Name: "default", Latency: d, Jobs: int64(d.Seconds())})
}

func (w *world) Read(ctx context.Context) (exporter.Snapshot, error) {
	w.mu.Lock()
	snapshot, err, hangs := w.snapshot, w.readErr, w.hangs
	w.reads++
	w.mu.Unlock()
	if hangs {
		<-ctx.Done()
		return exporter.Snapshot{}, ctx.Err()
	}
	return snapshot, err
}

func (w *world) Workers(context.Context) (n int, err error) {
	w.change(func() { n, err = w.workers, w.getErr })
	return n, err
}

func (w *world) ScaleUp(_ context.Context, c scaler.Change) (err error) {
	time.Sleep(w.changeTakes)
	w.change(func() {
		if err = w.changeErr; err == nil {
			w.workers = c.Workers
		}
	})
	return err
}

func (w *world) ScaleDown(ctx context.Context, c scaler.Change) error { return w.ScaleUp(ctx, c) }

func (w *world) request(method, path, token, body string) *httptest.ResponseRecorder {
	req, reply := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+token)
	w.handler.ServeHTTP(reply, req)
	return reply
}

func (w *world) post(path, body string) {
	w.t.Helper()
	if reply := w.request(http.MethodPost, path, writeToken, body); reply.Code != http.StatusOK {
		w.t.Fatalf("POST %s: %d %s", path, reply.Code, reply.Body)
	}
}

func get[T any](w *world, path string) (body T) {
	w.t.Helper()
	reply := w.request(http.MethodGet, path, w.env["SPILLWAY_READ_TOKEN"], "")
	if err := json.Unmarshal(reply.Body.Bytes(), &body); err != nil || reply.Code != http.StatusOK {
		w.t.Fatalf("GET %s: %d %s (%v)", path, reply.Code, reply.Body, err)
	}
	return body
}

func (w *world) report() status.Report { return get[status.Report](w, "/api/v1/targets") }

func (w *world) samples() []status.Sample {
	return get[map[string][]status.Sample](w, "/api/v1/targets/worker/samples")["samples"]
}

// expect checks what is said of the first target.
func (w *world) expect(health status.Health, state status.State, summary string) {
	w.t.Helper()
	if got := w.report().Targets[0]; got.Health != health || got.State != state || got.Summary != summary {
		w.t.Errorf("the target is\n%s, %s: %s\nwant\n%s, %s: %s", got.Health, got.State, got.Summary, health, state, summary)
	}
}

// oneTarget is a configuration whose target "worker" has that policy.
func oneTarget(policy string) string {
	return "poll_interval: 1s\nsources: {jobs: {kind: fake}}\ntargets: {worker: {provider: {kind: fake}, policy: {" + policy + "}}}\n"
}
