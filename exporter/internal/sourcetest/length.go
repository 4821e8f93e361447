package sourcetest

import (
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
)

// BenchmarkQueueLength reads a million jobs in turns with ten, and reports the median
// times and their ratio. fill returns a source whose queue "mail" has so many.
func BenchmarkQueueLength(b *testing.B, fill func(jobs int) exporter.Source) {
	const long, short = 1_000_000, 10
	sources, times := map[int]exporter.Source{long: fill(long), short: fill(short)}, map[int][]time.Duration{}
	for b.Loop() {
		for jobs, src := range sources {
			began := time.Now()
			got := Queue(Read(b, src), "mail")
			if times[jobs] = append(times[jobs], time.Since(began)); got.Jobs != int64(jobs) {
				b.Fatalf("got %+v, want %d jobs", got, jobs)
			}
		}
	}
	median := func(jobs int) float64 {
		slices.Sort(times[jobs])
		return times[jobs][len(times[jobs])/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(long), "ms/million")
	b.ReportMetric(median(short), "ms/ten")
	b.ReportMetric(median(long)/median(short), "million/ten")
}
