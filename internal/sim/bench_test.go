package sim

import (
	"testing"
	"time"

	"github.com/spillway/spillway/internal/sim/load"
)

// BenchmarkRate reports how many times faster than real time one policy runs.
func BenchmarkRate(b *testing.B) {
	l, err := load.Scenario("bursts", 1)
	if err != nil {
		b.Fatal(err)
	}
	var simulated time.Duration
	for b.Loop() {
		if _, err := Run(b.Context(), Rate, []load.Load{l}, DefaultOptions(), func(float64) {}); err != nil {
			b.Fatal(err)
		}
		simulated += l.Length()
	}
	b.ReportMetric(simulated.Seconds()/b.Elapsed().Seconds(), "x-real-time")
}
