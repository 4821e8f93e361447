package rq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/rq"
	"github.com/spillway/spillway/internal/testenv"
)

// withoutClient is for more jobs than RQ's own client could add in good time.
func withoutClient() redistest.Kind {
	return redistest.Kind{New: func(url string, _ bool) (exporter.Source, error) { return rq.New(rq.Config{URL: url}) }}
}

func schedule(t testing.TB, r *testenv.Redis, queue string, n int, first time.Time, over time.Duration) {
	redistest.Do(t, r, "SADD", "rq:queues", "rq:queue:"+queue)
	redistest.FillSchedule(t, r, "rq:scheduled:"+queue, "job-", "", n, first, over, 1)
}

func TestUpcomingJobsOfManyQueues(t *testing.T) {
	r, due := testenv.StartRedis(t), time.Now().Add(5*time.Minute)
	for i := range 400 {
		schedule(t, r, fmt.Sprint("queue", i), 250, due, 0)
	}
	schedule(t, r, "largest", 20_000, due, 0)
	schedule(t, r, "smallest", 120, due, 2*time.Minute)
	before := redistest.BytesSent(t, r)
	ahead := sourcetest.ReadAhead(t, withoutClient().Open(t, r.URL, false))
	if sent := redistest.BytesSent(t, r) - before; sent > 2<<20 { // All the ids come to twice that.
		t.Errorf("Redis sent %d bytes", sent)
	}
	for i := range 400 {
		ahead.WantBatch(t, fmt.Sprint("queue", i), 250, due)
	}
	ahead.WantBatch(t, "largest", 20_000, due)
	ahead.Want(t, "smallest", 60, 0.1, due.Add(30*time.Second), due.Add(90*time.Second))
}

func BenchmarkUpcoming(b *testing.B) { withoutClient().BenchmarkUpcoming(b, schedule) }
