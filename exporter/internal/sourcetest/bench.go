package sourcetest

import (
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
)

// A Bench is an empty job system for BenchmarkUpcoming.
type Bench struct {
	// Schedule is as in a Harness.
	Schedule func(queue string, n int, first time.Time, over time.Duration)
	// Open returns a new source.
	Open func() exporter.Source
}

// BenchmarkUpcoming must find a batch of 20,000 jobs: alone, before a million that
// fall due within a minute of it, and before a million for tomorrow. It reports the
// median time until a new source has found the batch, and that of the read after it.
func BenchmarkUpcoming(b *testing.B, start func(*testing.B) Bench) {
	for _, flood := range []struct {
		name  string
		jobs  int
		after time.Duration
	}{{"alone", 0, 0}, {"million_soon", 1_000_000, 5 * time.Second}, {"million_tomorrow", 1_000_000, 24 * time.Hour}} {
		b.Run(flood.name, func(b *testing.B) {
			system, due := start(b), time.Now().Add(9*time.Minute)
			system.Schedule("flood", flood.jobs, due.Add(flood.after), 50*time.Second)
			system.Schedule("mail", 20_000, due, 0)
			var first, next []time.Duration
			for b.Loop() {
				src, began := system.Open(), time.Now()
				ahead := ReadAhead(b, src)
				found := time.Now()
				Read(b, src)
				first, next = append(first, found.Sub(began)), append(next, time.Since(found))
				ahead.WantBatch(b, "mail", 20_000, due)
			}
			b.ReportMetric(0, "ns/op")
			for unit, times := range map[string][]time.Duration{"ms/first-read": first, "ms/next-read": next} {
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, unit)
			}
		})
	}
}
