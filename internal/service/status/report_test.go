package status_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/testenv"
)

func TestReadTokenGuardsEveryView(t *testing.T) {
	w := newWorld(t)
	w.env["SPILLWAY_READ_TOKEN"] = "read"
	w.start(run(app.External), oneTarget(""))
	w.report()
	for _, path := range []string{"/", "/api/v1/targets", "/api/v1/targets/worker/samples", "/api/v1/report"} {
		for token, want := range map[string]int{"": 401, "wrong": 401, "read": 200} {
			if got := w.request(http.MethodGet, path, token, "").Code; got != want {
				t.Errorf("GET %s with the token %q: %d, want %d", path, token, got, want)
			}
		}
	}
	if got := w.request(http.MethodGet, "/api/v1/targets/other/samples", "read", "").Code; got != http.StatusNotFound {
		t.Errorf("the samples of an unknown target: %d", got)
	}
	policy := w.request(http.MethodGet, "/", "read", "").Header().Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
		t.Errorf("the Content-Security-Policy is %q", policy)
	}
}

func TestReadsOnlyOnDemand(t *testing.T) {
	seldom := strings.Replace(oneTarget(""), "1s", "1h", 1)
	scenario(t, "between two ticks", func(t *testing.T, w *world) {
		w.start(run(app.External), seldom)
		pass(30)
		for _, latency := range []time.Duration{3 * time.Second, 7 * time.Second} {
			w.setLatency(latency)
			for range 5 {
				if got := *w.report().Targets[0].LatencySeconds; got != latency.Seconds() {
					t.Errorf("the latency is %v, want %v", got, latency)
				}
			}
			pass(2)
		}
		if w.reads != 3 {
			t.Errorf("the source was read %d times, want the tick's and 2 more", w.reads)
		}
	})
	scenario(t, "the source hangs", func(t *testing.T, w *world) {
		w.hangs = true
		w.start(run(app.External), seldom)
		began := time.Now()
		if s := w.report().Sources[0]; s.Summary != "Has not answered yet." || time.Since(began) > 3*time.Second {
			t.Errorf("after %s the source is %+v", time.Since(began), s)
		}
		pass(10)
		if s := w.report().Sources[0]; s.Health != status.Critical || !strings.Contains(s.Error, "deadline exceeded") {
			t.Errorf("the source is %+v", s)
		}
		pass(10)
	})
}

func TestSamplesAreBoundedAndKeepHoles(t *testing.T) {
	testenv.Slow(t, "1,800 scrapes")
	scenario(t, "half an hour", func(t *testing.T, w *world) {
		w.setLatency(4 * time.Second)
		w.start(app.Options{Exporter: true, Evaluator: app.External}, oneTarget(""))
		for i := range 1800 {
			pass(1)
			if i == 1790 {
				w.change(func() { w.readErr = errors.New("gone") })
			}
			w.request(http.MethodGet, "/metrics", "", "")
		}
		samples := w.samples()
		first, last := samples[0], samples[len(samples)-1]
		if len(samples) != 450 || *first.LatencySeconds != 4 || last.LatencySeconds != nil || !last.At.Equal(time.Now()) {
			t.Errorf("%d samples, from %+v to %+v", len(samples), first, last)
		}
		if !slices.IsSortedFunc(samples, func(a, b status.Sample) int { return a.At.Compare(b.At) }) {
			t.Error("the samples are out of order")
		}
	})
}

func TestTroubleOutsideTargets(t *testing.T) {
	has := func(t *testing.T, w *world, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if text := w.report().Text(true); !strings.Contains(text, part) {
				t.Errorf("want %q in\n%s", part, text)
			}
		}
	}
	scenario(t, "an alert", func(t *testing.T, w *world) {
		w.readErr = errors.New("two\nlines \x1b[2J")
		w.start(run(app.Embedded), oneTarget(""))
		pass(62)
		has(t, w, "! SpillwaySourceDown: No exporter can read the source jobs", "source jobs  critical  Cannot be read: two lines \ufffd[2J\n")
	})
	scenario(t, "upcoming jobs that cannot be counted", func(t *testing.T, w *world) {
		w.snapshot.UpcomingErr = errors.New("timed out")
		w.start(run(app.Embedded), oneTarget(""))
		pass(3)
		has(t, w, "source jobs  ok")
		w.configure(oneTarget("kind: rate, max_workers: 5"))
		must(t, w.app.Reload())
		pass(3)
		has(t, w, "source jobs  warning  Its upcoming jobs cannot be counted")
		w.change(func() { w.snapshot.UpcomingErr = nil })
		pass(3)
		has(t, w, "source jobs  ok")
	})
	scenario(t, "reloads", func(t *testing.T, w *world) {
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), oneTarget(""))
		pass(1)
		w.configure(oneTarget("kind: other"))
		_ = w.app.Reload()
		has(t, w, "! The reload failed", `"other" is not allowed`)

		w.configure("targets: {other: {}}")
		must(t, w.app.Reload())
		pass(3)
		has(t, w, "The target worker was removed with 1 worker above its baseline", "spillway forget worker", "The target other has no provider")
		if r := w.report(); r.ReloadError != "" || w.request(http.MethodGet, "/api/v1/targets/worker/samples", "", "").Code != http.StatusNotFound {
			t.Errorf("the old error or target is still there: %+v", r)
		}
	})
	scenario(t, "decisions survive a restart", func(t *testing.T, w *world) {
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), oneTarget(""))
		pass(1)
		w.stop()
		w.start(run(app.Embedded), "enabled: false\n"+oneTarget(""))
		has(t, w, "scale_up  1 -> 2  latency is above the threshold", "! This process will not scale anything, because scaling is disabled")
	})
	scenario(t, "the heartbeat", func(t *testing.T, w *world) {
		w.start(run(app.Failover), oneTarget(""))
		has(t, w, "alert pipeline  warning  No heartbeat has arrived, so the embedded evaluator decides.")
		w.post("/webhook", `{"alerts": [{"status": "firing", "labels": {"spillway_heartbeat": "1"}}]}`)
		pass(5)
		has(t, w, "The last heartbeat arrived 5 s ago.")
		w.stop()
		w.start(run(app.External), oneTarget(""))
		pass(115)
		has(t, w, "alert pipeline  critical  No heartbeat for 2 min, so no decision arrives either.")
	})
}

// Each queue holds another power of two of jobs, so equal sums mean equal sets.
func TestListsTheQueuesThatTheExporterWatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"a", "ab", "b", "a/b", "a.b", `a\b`, "[a]", "a|b", "a,b", "b\nb"}
	globs := []string{"*", "a*", "*b", "?", "a?b", "a", "b", "a.b", `a\b`, `a\*`, "[a]", "a|b"}
	pick := func(n int) string {
		var list []string
		for range n {
			list = append(list, quoted(globs[random.IntN(len(globs))]))
		}
		return "[" + strings.Join(list, ", ") + "]"
	}
	yaml := "sources: {jobs: {kind: fake}}\ntargets:\n"
	for i := range 300 {
		yaml += fmt.Sprintf("  t%d: {queues: %s, exclude_queues: %s}\n", i, pick(1+random.IntN(3)), pick(random.IntN(3)))
	}
	w := newWorld(t)
	for i, name := range names {
		w.snapshot.Queues = append(w.snapshot.Queues, exporter.Queue{Name: name, Jobs: 1 << i})
	}
	w.start(app.Options{Exporter: true, Evaluator: app.External}, yaml)
	w.request(http.MethodGet, "/metrics", "", "")
	for _, target := range w.report().Targets {
		jobs := 0.0
		for _, q := range target.Queues {
			jobs += q.Jobs
		}
		if jobs != *target.Jobs {
			t.Errorf("%s lists %+v, but the exporter counts %v jobs", target.Name, target.Queues, *target.Jobs)
		}
	}
}

func TestListsTheWorstQueues(t *testing.T) {
	scenario(t, "of 31", func(t *testing.T, w *world) {
		w.snapshot.Queues = []exporter.Queue{{Name: "paused", Latency: time.Hour, Paused: true}}
		for i := range 30 {
			w.snapshot.Queues = append(w.snapshot.Queues, exporter.Queue{Name: fmt.Sprint(i), Latency: time.Duration(i) * time.Second})
		}
		got := w.start(run(app.External), oneTarget("")).report().Targets[0]
		if got.QueueCount != 31 || len(got.Queues) != 10 || got.Queues[0].Name != "29" || got.Queues[9].Name != "20" {
			t.Errorf("%d queues: %+v", got.QueueCount, got.Queues)
		}
	})
}

func TestDocsNameEveryField(t *testing.T) {
	docsNameFields(t, "docs/api.md", reflect.TypeFor[status.Report]())
	docsNameFields(t, "docs/api.md", reflect.TypeFor[status.Sample]())
}

func docsNameFields(t *testing.T, page string, typ reflect.Type) {
	switch typ.Kind() {
	case reflect.Pointer, reflect.Slice:
		docsNameFields(t, page, typ.Elem())
	case reflect.Struct:
		for field := range typ.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.IsExported() && !field.Anonymous && !strings.Contains(testenv.ReadFile(t, page), "`"+name+"`") {
				t.Errorf("%s does not name %q, of %s", page, name, typ)
			} else if field.IsExported() {
				docsNameFields(t, page, field.Type)
			}
		}
	}
}

// BenchmarkReport is the cost of one request, less the read of the sources.
func BenchmarkReport(b *testing.B) {
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			w, yaml := newWorld(b), "sources: {jobs: {kind: fake}}\ntargets:\n"
			for i := range n {
				yaml += fmt.Sprintf("  t%d: {queues: [q%[1]d-*]}\n", i)
				w.snapshot.Queues = append(w.snapshot.Queues, exporter.Queue{Name: fmt.Sprintf("q%d-a", i)})
			}
			w.start(run(app.External), yaml).report()
			b.ReportAllocs()
			for b.Loop() {
				w.request(http.MethodGet, "/api/v1/targets", "", "")
			}
		})
	}
}
