package sidekiq_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/sidekiq"
	"github.com/spillway/spillway/internal/testenv"
)

// schedule adds n jobs with arguments of that size, which fall due evenly from first on.
func (s store) schedule(queue string, n int, first time.Time, over time.Duration, size int) {
	before := fmt.Sprintf(`{"retry":true,"queue":%q,"args":["%s","%s"],"jid":"%d-`, queue, sourcetest.Payload, strings.Repeat("x", size), first.UnixNano())
	redistest.FillSchedule(s.t, s.r, s.key("schedule"), before, `"}`, n, first, over, 1)
}

func TestManyUpcomingJobs(t *testing.T) {
	testenv.Slow(t, "a second to fill Redis")
	s, src := newStore(t, sidekiq7())
	at := func(minutes int) time.Time { return time.Now().Add(time.Duration(minutes) * time.Minute) }
	began, first, second, third := at(0), at(5), at(6), at(7)
	s.schedule("stream", 60_000, at(3), 10*time.Minute, 10)
	s.schedule("trickle", 6000, at(3), 10*time.Minute, 10)
	s.schedule("flood", 60_000, first, 0, 10)
	s.schedule("beside", 3000, first, 0, 10)
	s.schedule("small", 500, second, 0, 10)
	s.schedule("stream", 20_000, third, 0, 10)
	s.schedule("overdue", 5000, at(-5), 0, 10)

	before := redistest.BytesSent(t, s.r)
	ahead := sourcetest.ReadAhead(t, src)
	if sent := redistest.BytesSent(t, s.r) - before; sent > 400_000 {
		t.Errorf("Redis sent %d bytes", sent)
	}
	ahead.WantBatch(t, "flood", 60_000, first)
	ahead.WantBatch(t, "beside", 3000, first)
	ahead.WantBatch(t, "small", 500, second)
	ahead.WantBatch(t, "stream", 20_500, third)
	ahead.Want(t, "stream", 12_000, 0.15, began.Add(450*time.Second), began.Add(570*time.Second))
	for _, u := range ahead.Upcoming {
		if u.Queue == "trickle" && float64(u.Jobs) > 250+50*u.Over.Seconds() {
			t.Errorf("a sample of ten jobs a second looks like a batch: %+v", u)
		}
	}
}

func TestLargeUpcomingJobs(t *testing.T) {
	testenv.Slow(t, "a second to fill Redis")
	s, _ := newStore(t, sidekiq7())
	large, small := time.Now().Add(5*time.Minute+30*time.Second), time.Now().Add(7*time.Minute)
	s.schedule("stream", 600, time.Now().Add(3*time.Minute), 6*time.Minute, 10)
	s.schedule("large", 200, large, 0, 200_000)
	s.schedule("small", 300, small, 0, 10)
	for acl, most := range map[string]int{"+@scripting": 200_000, "-@scripting": 5 << 20} {
		redistest.Do(t, s.r, "ACL", "SETUSER", "default", acl)
		before := redistest.BytesSent(t, s.r)
		ahead := sourcetest.ReadAhead(t, s.kind().Open(t, s.r.URL, false))
		if sent := redistest.BytesSent(t, s.r) - before; sent > most {
			t.Errorf("with %s, Redis sent %d bytes", acl, sent)
		}
		ahead.WantBatch(t, "large", 200, large)
		ahead.WantBatch(t, "small", 300, small)
	}
}

func TestUpcomingJobsOnAnotherClock(t *testing.T) {
	testenv.Slow(t, "ten seconds for a second look-ahead")
	t.Parallel()
	m, now := miniredis.RunT(t), time.Now().Add(time.Hour)
	m.SetTime(now)
	_, _ = m.ZAdd("schedule", float64(now.Unix()+300), `{"queue":"mail"}`)
	got := sourcetest.ReadAhead(t, open(t, sidekiq.Config{URL: "redis://" + m.Addr()})).Upcoming
	if len(got) != 1 || got[0].In > 5*time.Minute || got[0].In < 4*time.Minute {
		t.Errorf("got %+v", got)
	}
}

func schedule(t testing.TB, r *testenv.Redis, queue string, n int, first time.Time, over time.Duration) {
	store{sidekiq7(), t, r}.schedule(queue, n, first, over, 100)
}

func TestUpcomingJobsAddNoRoundTrip(t *testing.T) {
	testenv.Slow(t, "ten seconds for a second look-ahead")
	t.Parallel()
	sidekiq7().kind().FindsUpcomingWithinTrips(t, schedule)
}

func BenchmarkUpcoming(b *testing.B) { sidekiq7().kind().BenchmarkUpcoming(b, schedule) }
