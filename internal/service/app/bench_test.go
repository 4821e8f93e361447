package app

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
)

// A bench is an App on a virtual clock, with a queue for each target. At any time
// a tenth of the queues are late, each for a minute, so events begin and end.
type bench struct {
	*App
	targets int
	ticks   atomic.Int64
}

func (b *bench) Read(context.Context) (exporter.Snapshot, error) {
	s := exporter.Snapshot{WorkersKnown: true}
	for i := range b.targets {
		q := exporter.Queue{Name: fmt.Sprint("q", i)}
		w := exporter.Worker{Queues: []string{q.Name}, Slots: 5, Busy: 1}
		if (int(b.ticks.Load())+i*7)%300 < 30 {
			q.Jobs, q.Latency, w.Busy = 100, time.Minute, 5
		}
		s.Queues, s.Workers = append(s.Queues, q), append(s.Workers, w)
	}
	return s, nil
}

func newBench(tb testing.TB, targets int, policy string) *bench {
	tb.Helper()
	var file strings.Builder
	fmt.Fprintf(&file, "state: {url: %q}\nsources: {s: {kind: bench}}\ntargets:\n", testenv.StartRedis(tb).URL)
	for i := range targets {
		fmt.Fprintf(&file, "  t%d: {queues: [q%[1]d], policy: {kind: %s, max_workers: 3, alert_interval: 30s}}\n", i, policy)
	}
	b := &bench{targets: targets}
	known := kinds.Builtin()
	kinds.AddSource(known, "bench", func(struct{}) (exporter.Source, error) { return b, nil })
	var err error
	b.App, err = New(Options{
		ConfigFile: testenv.WriteFile(tb, tb.TempDir(), "spillway.yml", file.String()), Kinds: known, Logger: slog.New(slog.DiscardHandler),
		Now:      func() time.Time { return time.Unix(1_800_000_000+2*b.ticks.Load(), 0) },
		Exporter: true, Scaler: true, Evaluator: Embedded,
	})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(b.Close)
	return b
}

// run does all that the background loops do in n ticks of 2 s.
func (b *bench) run(ctx context.Context, n int) {
	for range n {
		b.ticks.Add(1)
		b.scaler.Sync(ctx)
		b.tick(ctx)
		b.loop.Persist(ctx)
		b.work.Wait()
		if b.ticks.Load()%int64(b.journal.Interval()/(2*time.Second)) == 0 {
			b.journal.Flush(ctx)
		}
	}
}

func (b *bench) changes() (n float64) {
	for _, s := range b.scaler.Status() {
		n += float64(s.Revision - 1)
	}
	return n
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties sync.Pools.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// BenchmarkTargets compares 1,000 targets with 100. Linear growth is a ratio of 10.
func BenchmarkTargets(b *testing.B) {
	for _, policy := range []string{"step", "rate"} {
		b.Run(policy, func(b *testing.B) {
			measure := func(targets int) (ms, heap float64) {
				before := liveHeap()
				app := newBench(b, targets, policy)
				app.run(b.Context(), 150)
				began := time.Now()
				app.run(b.Context(), 50)
				return time.Since(began).Seconds() * 1000 / 50, liveHeap() - before
			}
			for b.Loop() {
				smallMs, smallHeap := measure(100)
				ms, heap := measure(1000)
				b.ReportMetric(ms, "ms/tick")
				b.ReportMetric(heap, "heap-MiB")
				b.ReportMetric(ms/smallMs, "time-ratio")
				b.ReportMetric(heap/smallHeap, "heap-ratio")
			}
		})
	}
}

// BenchmarkPolicies compares a tick of 1,000 rate targets with one of 1,000 step targets.
// They take turns, so that a busy spell of the machine slows both.
func BenchmarkPolicies(b *testing.B) {
	for b.Loop() {
		apps := []*bench{newBench(b, 1000, "step"), newBench(b, 1000, "rate")}
		var took [2]time.Duration
		for round := range 20 {
			for i, app := range apps {
				began := time.Now()
				if app.run(b.Context(), 10); round >= 5 {
					took[i] += time.Since(began)
				}
			}
		}
		b.ReportMetric(took[0].Seconds()*1000/150, "step-ms")
		b.ReportMetric(took[1].Seconds()*1000/150, "rate-ms")
		b.ReportMetric(float64(took[1])/float64(took[0]), "rate/step")
	}
}

// BenchmarkLongRun compares the 100,000th tick with the 10,000th.
func BenchmarkLongRun(b *testing.B) {
	for _, policy := range []string{"step", "rate"} {
		b.Run(policy, func(b *testing.B) {
			for b.Loop() {
				app := newBench(b, 1, policy)
				app.run(b.Context(), 10_000)
				heap, goroutines := liveHeap(), runtime.NumGoroutine()
				app.run(b.Context(), 90_000)
				b.ReportMetric(liveHeap()/heap, "heap-ratio")
				b.ReportMetric(float64(runtime.NumGoroutine())/float64(goroutines), "goroutine-ratio")
				b.ReportMetric(app.changes(), "changes")
			}
		})
	}
}
