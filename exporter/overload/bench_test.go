package overload_test

import (
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/spillway/spillway/exporter/overload"
)

// BenchmarkAdmitAndRecord reports its time as a multiple of x/time/rate's
// Allow. The two take turns, so that a busy machine slows both alike.
func BenchmarkAdmitAndRecord(b *testing.B) {
	const batch = 1000
	unbounded := overload.DefaultWelshCuller()
	unbounded.MinRate, unbounded.InitialRate, unbounded.MaxRate = 1e9, 1e9, 1e9
	for name, controller := range map[string]overload.Controller{"adaptive": overload.DefaultAdaptive(), "welsh-culler": unbounded} {
		b.Run(name, func(b *testing.B) {
			l, yardstick := newLimiter(b, overload.Config{Controller: controller}), rate.NewLimiter(1e9, 1e6)
			var ours, theirs time.Duration
			b.ReportAllocs()
			for b.Loop() {
				start := time.Now()
				for range batch {
					ticket, ok := l.Admit(overload.Normal)
					if !ok {
						b.Fatal("refused")
					}
					ticket.Record(overload.Done)
				}
				half := time.Now()
				for range batch {
					yardstick.Allow()
				}
				ours, theirs = ours+half.Sub(start), theirs+time.Since(half)
			}
			b.ReportMetric(float64(ours)/float64(b.N*batch), "ns/op")
			b.ReportMetric(float64(ours)/float64(theirs), "x-Allow")
		})
	}
}
