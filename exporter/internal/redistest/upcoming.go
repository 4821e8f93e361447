package redistest

import (
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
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

// A Scheduler adds n jobs that fall due evenly over a time, from first on.
type Scheduler func(t testing.TB, r *testenv.Redis, queue string, n int, first time.Time, over time.Duration)

// BenchmarkUpcoming runs the benchmark of all sources.
func (k Kind) BenchmarkUpcoming(b *testing.B, schedule Scheduler) {
	sourcetest.BenchmarkUpcoming(b, func(b *testing.B) sourcetest.Bench {
		r := testenv.StartRedis(b)
		return sourcetest.Bench{
			Schedule: func(queue string, n int, first time.Time, over time.Duration) { schedule(b, r, queue, n, first, over) },
			Open:     func() exporter.Source { return k.Open(b, r.URL, false) },
		}
	})
}

// FindsUpcomingWithinTrips checks that a batch which is scheduled while a source
// runs is found by a read that makes no more round trips than any other.
func (k Kind) FindsUpcomingWithinTrips(t *testing.T, schedule Scheduler) {
	r := testenv.StartRedis(t)
	// As in countTrips, the least of several counts is the true one.
	var finds []func() int
	due := time.Now().Add(8 * time.Minute)
	schedule(t, r, "mail", 1, due.Add(time.Hour), 0) // Or the source would search for another kind's keys.
	for range 3 {
		relay := startRelay(t, r.Addr)
		src := k.Open(t, "redis://"+relay.addr, false)
		sourcetest.Read(t, src)
		finds = append(finds, func() (trips int) {
			testenv.Eventually(t, time.Minute, "upcoming jobs", func() bool {
				before := relay.trips.Load()
				found := sourcetest.Read(t, src).Upcoming
				trips = int(relay.trips.Load() - before)
				return len(found) > 0
			})
			sourcetest.ReadAhead(t, src).WantBatch(t, "mail", 20_000, due)
			return trips
		})
	}
	schedule(t, r, "mail", 20_000, due, 0)
	var counts []int
	for _, find := range finds {
		counts = append(counts, find())
	}
	if least := slices.Min(counts); least < 1 || least > k.Trips {
		t.Errorf("the reads that found the batch took %v round trips, want 1 to %d", counts, k.Trips)
	}
}
