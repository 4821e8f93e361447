package exporter_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/spillway/spillway/exporter"
)

type sourceFunc func(context.Context) (exporter.Snapshot, error)

func (f sourceFunc) Read(ctx context.Context) (exporter.Snapshot, error) { return f(ctx) }

func fixed(s *exporter.Snapshot) sourceFunc {
	return func(context.Context) (exporter.Snapshot, error) { return *s, nil }
}

func newExporter(sources map[string]exporter.Source, targets ...exporter.Target) *exporter.Exporter {
	return exporter.New(sources, targets, slog.New(slog.DiscardHandler), time.Now)
}

// expect scrapes, and checks series written as "name label values = value" or
// "name label values absent".
func expect(ctx context.Context, t *testing.T, e *exporter.Exporter, want ...string) map[string]error {
	t.Helper()
	collector, errs := e.Read(ctx)
	if problems, err := testutil.CollectAndLint(collector); err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector)
	families, _ := registry.Gather()
	got := map[string]string{}
	for _, f := range families {
		for _, m := range f.GetMetric() {
			id := strings.TrimPrefix(f.GetName(), "spillway_")
			for _, l := range m.GetLabel() {
				id += " " + l.GetValue()
			}
			got[id] = fmt.Sprint(m.GetGauge().GetValue() + m.GetCounter().GetValue())
		}
	}
	for _, line := range want {
		if id, value, _ := strings.Cut(strings.TrimSuffix(line, " absent"), " = "); got[id] != value {
			t.Errorf("want %s, got %q", line, got[id])
		}
	}
	return errs
}

func TestTargetsSumTheirQueues(t *testing.T) {
	snapshot := &exporter.Snapshot{
		Queues: []exporter.Queue{
			{Name: "default", Jobs: 5, Latency: 3 * time.Second, OverdueJobs: 2, Overdue: time.Minute},
			{Name: "mail/a", Jobs: 1, Latency: 7 * time.Second, LongestRunning: time.Hour},
			{Name: "mail/slow", Jobs: 100, Latency: 90 * time.Second},
			{Name: "paused", Jobs: 9, Latency: time.Hour, Paused: true},
			{Name: "skewed\xff", Latency: -time.Second},
		},
		Workers: []exporter.Worker{
			{Queues: []string{"default", "default", "mail/a"}, Slots: 10, Busy: 4},
			{Queues: []string{"default"}, Slots: 10, Busy: 2, Quiet: true},
			{Queues: []string{"mail/new"}, Slots: 5},
			{Slots: 1, Busy: 1},
		},
		WorkersKnown: true, Processed: 42, ProcessedKnown: true,
	}
	e := newExporter(map[string]exporter.Source{"s": fixed(snapshot)},
		exporter.Target{Name: "all", Source: "s"},
		exporter.Target{Name: "mail", Source: "s", Queues: []string{"mail*", "mail/a"}, ExcludeQueues: []string{"*/s?ow"}},
		exporter.Target{Name: "named", Source: "s", Queues: []string{"default", "paused", "[not.yet]"}})
	expect(t.Context(), t, e,
		"target_latency_seconds all = 90", "target_latency_seconds mail = 7", "target_latency_seconds named = 3",
		"target_jobs all = 106", "target_jobs mail = 1", "target_jobs named = 5",
		"target_overdue_jobs named = 2", "target_overdue_seconds named = 60", "target_longest_job_seconds mail = 3600",
		"target_slots all = 18", "target_busy_slots all = 7", "target_processes all = 3",
		"target_slots mail = 16", "target_slots named = 13", "queue_processes default s = 2",
		"target_processed_jobs_total all = 42", "target_processed_jobs_total mail absent",
		"queue_paused paused s = 1", "queue_latency_seconds paused s = 3600",
		"queue_jobs [not.yet] s = 0", `queue_latency_seconds "skewed\xff" s = 0`)
}

func TestUnknownIsNotZero(t *testing.T) {
	snapshot := &exporter.Snapshot{Queues: []exporter.Queue{{Name: "a", Jobs: 3, LatencyUnknown: true}, {Name: "b"}}}
	e := newExporter(map[string]exporter.Source{"s": fixed(snapshot)}, exporter.Target{Name: "w", Source: "s"})
	expect(t.Context(), t, e, "queue_jobs a s = 3", "queue_latency_seconds a s absent", "queue_latency_seconds b s = 0",
		"target_latency_seconds w absent", "target_unknown_queues w = 1", "target_slots w absent", "target_busy_slots w absent")

	snapshot.Queues[1] = exporter.Queue{Name: "b", Jobs: 1, Latency: time.Minute, RunningJobs: 2}
	expect(t.Context(), t, e, "target_latency_seconds w = 60", "target_unknown_queues w = 1", "target_busy_slots w = 2")
}

func TestAnIdleQueueReadsZeroForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		snapshot := &exporter.Snapshot{Queues: []exporter.Queue{{Name: "a", Jobs: 3}}}
		e := newExporter(map[string]exporter.Source{"s": fixed(snapshot)}, exporter.Target{Name: "w", Source: "s"})
		expect(t.Context(), t, e, "queue_jobs a s = 3")
		snapshot.Queues = nil
		time.Sleep(24 * time.Hour)
		expect(t.Context(), t, e, "queue_jobs a s = 0", "queue_latency_seconds a s = 0")
		time.Sleep(time.Second)
		expect(t.Context(), t, e, "queue_jobs a s absent", "target_latency_seconds w = 0")
	})
}

func TestOneBadSourceSpoilsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung, reads := make(chan struct{}), 0
		e := newExporter(map[string]exporter.Source{
			"good":   fixed(&exporter.Snapshot{Queues: []exporter.Queue{{Name: "a", Jobs: 1}}}),
			"twice":  fixed(&exporter.Snapshot{Queues: []exporter.Queue{{Name: "a"}, {Name: "a"}}}),
			"huge":   fixed(&exporter.Snapshot{Queues: make([]exporter.Queue, exporter.MaxQueues+1)}),
			"fails":  sourceFunc(func(context.Context) (exporter.Snapshot, error) { return exporter.Snapshot{}, errors.New("no") }),
			"panics": sourceFunc(func(context.Context) (exporter.Snapshot, error) { panic("payload") }),
			"hangs":  sourceFunc(func(context.Context) (exporter.Snapshot, error) { reads++; <-hung; return exporter.Snapshot{}, nil }),
		}, exporter.Target{Name: "w", Source: "fails"})
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			errs := expect(ctx, t, e, "source_up good = 1", "queue_jobs a good = 1", "source_up twice = 0", "source_up fails = 0",
				"source_up panics = 0", "source_up hangs = 0", "source_read_duration_seconds hangs = 1", "target_latency_seconds w absent")
			cancel()
			if len(errs) != 5 || !errors.Is(errs["huge"], exporter.ErrTooManyQueues) || strings.Contains(errs["panics"].Error(), "payload") {
				t.Errorf("the errors are %v", errs)
			}
		}
		close(hung)
		if synctest.Wait(); reads != 1 {
			t.Errorf("%d reads piled up on the source that hangs", reads)
		}
	})
}
