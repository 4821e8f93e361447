package sim

import (
	"testing"

	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
)

// BenchmarkReach sets the rate policy against the baselines on the four loads.
// Each round has a seed of its own, from 1 up; the rules were tuned on others.
func BenchmarkReach(b *testing.B) {
	var rate, hpa, band world.Outcome
	o := DefaultOptions()
	for ; b.Loop(); o.Seed++ {
		b.StopTimer()
		var loads []load.Load
		for _, name := range load.Scenarios() {
			l, err := load.Scenario(name, o.Seed)
			if err != nil {
				b.Fatal(err)
			}
			loads = append(loads, l)
		}
		hpa.Append(run(b, HPA, o, loads...).Total)
		band.Append(run(b, LatencyBand, o, loads...).Total)
		b.StartTimer()
		rate.Append(run(b, Rate, o, loads...).Total)
	}
	b.ReportMetric(float64(rate.Late)/float64(hpa.Late), "late/hpa")
	b.ReportMetric(rate.WorkerHours/hpa.WorkerHours, "hours/hpa")
	b.ReportMetric(float64(rate.Late)/float64(band.Late), "late/band")
	b.ReportMetric(rate.WorkerHours/band.WorkerHours, "hours/band")
	b.ReportMetric(float64(len(rate.Actions))/rate.Length.Hours(), "changes/hour")
	b.ReportMetric(rate.Length.Seconds()/b.Elapsed().Seconds(), "x-real-time")
}
