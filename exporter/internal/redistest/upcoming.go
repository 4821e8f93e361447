package redistest

import (
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// FillSchedule adds n members to a sorted set, each the prefix, a number and the suffix.
// They fall due evenly from first on, and a second has the score perSecond.
func FillSchedule(t testing.TB, r *testenv.Redis, key, prefix, suffix string, n int, first time.Time, over time.Duration, perSecond float64) {
	t.Helper()
	const script = `for i = ARGV[3], ARGV[4] do
		redis.call('ZADD', KEYS[1], ARGV[5] + i * ARGV[6], ARGV[1] .. i .. ARGV[2])
	end return 1`
	for from := 0; from < n; from += 10_000 {
		Do(t, r, "EVAL", script, 1, key, prefix, suffix, from, min(from+10_000, n)-1,
			float64(first.UnixMicro())/1e6*perSecond, over.Seconds()/float64(n)*perSecond)
	}
}

// BenchmarkUpcoming reads a batch of 20,000 jobs that is due soon: alone, and beside a
// million more. It reports the median read that looks ahead, the median one that
// reuses what that found, and the bytes that Redis sends for the two together.
func (k Kind) BenchmarkUpcoming(b *testing.B, schedule func(b *testing.B, r *testenv.Redis, queue string, n int, first time.Time, over time.Duration)) {
	for _, tc := range sourcetest.Floods() {
		b.Run(tc.Name, func(b *testing.B) {
			r := testenv.StartRedis(b)
			due := time.Now().Add(9 * time.Minute)
			schedule(b, r, "flood", tc.Jobs, due.Add(tc.After), tc.Over)
			schedule(b, r, "mail", 20_000, due, 0)
			var looking, reusing []time.Duration
			before := BytesSent(b, r)
			for b.Loop() {
				src, start := k.Open(b, r.URL, false), time.Now()
				ahead := sourcetest.ReadAhead(b, src)
				first := time.Since(start)
				sourcetest.Read(b, src)
				looking, reusing = append(looking, first), append(reusing, time.Since(start)-first)
				ahead.WantBatch(b, "mail", 20_000, due)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(BytesSent(b, r)-before)/float64(b.N), "sent-B/op")
			for name, times := range map[string][]time.Duration{"first-read": looking, "read": reusing} {
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, "ms/"+name)
			}
		})
	}
}
