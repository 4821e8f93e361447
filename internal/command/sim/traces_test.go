package sim

import (
	"flag"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
)

var traces = flag.String("traces", "", "a folder of .csv traces for BenchmarkTraces")

// BenchmarkTraces sets the rate policy against the baselines on each trace in a folder.
// Its names are pool/trace, and each pool ends with the means of the traces that were run.
func BenchmarkTraces(b *testing.B) {
	files, err := filepath.Glob(filepath.Join(*traces, "*.csv"))
	if *traces == "" || err != nil {
		b.Skip("it needs -traces")
	}
	for _, pool := range []struct {
		name string
		// jobs scales the arrivals, so that the same number of workers is needed.
		jobs   float64
		change func(*Options)
	}{
		{"default", 1, func(*Options) {}},
		{"jobs-50ms", 4, func(o *Options) { o.JobDuration, o.Concurrency = 50*time.Millisecond, 1 }},
		{"jobs-60s", 1.0 / 60, func(o *Options) { o.JobDuration = minute }},
		{"boot-5s", 1, func(o *Options) { o.Boot = 5 * second }},
		{"boot-90s", 1, func(o *Options) { o.Boot = 90 * second }},
		{"spread-1", 1, func(o *Options) { o.JobSpread = 1 }},
	} {
		o := DefaultOptions()
		o.JobSpread, o.MaxWorkers, o.WarmUp = 0, 60, 10*minute
		pool.change(&o)
		b.Run(pool.name, func(b *testing.B) {
			var late, logHours, n float64
			for _, file := range files {
				b.Run(strings.TrimSuffix(filepath.Base(file), ".csv"), func(b *testing.B) {
					lateRatio, hoursRatio := compare(b, readScaled(b, file, pool.jobs), o, pool.name == "default")
					late, logHours, n = late+lateRatio, logHours+math.Log(hoursRatio), n+1
				})
			}
			b.Run("mean", func(b *testing.B) {
				b.ReportMetric(100*late/n, "%late")
				b.ReportMetric(math.Exp(logHours/n), "hours/hpa-busy")
			})
		})
	}
}

// compare returns the rate policy's late share, and its worker-hours over the tuned HPA's.
// A cost is worker-hours over those of the work itself.
func compare(b *testing.B, l load.Load, o Options, allBaselines bool) (lateRatio, hoursRatio float64) {
	b.Helper()
	policies := []string{Rate, HPABusy}
	if allBaselines {
		policies = append(policies, HPABusy70, Fixed)
	}
	var results []Result
	for _, policy := range policies {
		r := run(b, policy, o, l)
		results = append(results, r)
		b.ReportMetric(100*r.Total.LateRatio(), policy+"-%late")
		b.ReportMetric(r.Total.WorkerHours*float64(o.Concurrency)/(float64(r.Total.Jobs)*o.JobDuration.Hours()), policy+"-cost")
	}
	rate, hpa := results[0].Total, results[1].Total
	b.ReportMetric(rate.ChangesPerHour(), "rate-changes/hour")
	b.ReportMetric(rate.WorkerHours/hpa.WorkerHours, "hours/hpa-busy")
	return rate.LateRatio(), rate.WorkerHours / hpa.WorkerHours
}

func readScaled(b *testing.B, file string, factor float64) load.Load {
	b.Helper()
	l, err := load.Trace{Scale: fmt.Sprint(factor)}.ReadFile(file)
	if err != nil {
		b.Fatal(err)
	}
	return l
}
