package sidekiq_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
)

// addLargeJobs gives each of n queues a ready, a running and an overdue job of a
// megabyte. Their arguments have fields that are named like the job's own.
func (s store) addLargeJobs(n int) {
	args := `[{"queue":"decoy","enqueued_at":1000000000,"text":"` + strings.Repeat("x", 1<<20) + `","run_at":1000000000}]`
	for i := range n {
		queue := fmt.Sprint("q", i)
		job := fmt.Sprintf(`{"retry":true,"queue":%q,"args":%s,"jid":"a","enqueued_at":%f}`, queue, args, ago(time.Minute))
		s.push(queue, job)
		s.do("HSET", "host:work", i, fmt.Sprintf(`{"queue":%q,"payload":%q,"run_at":%.0f}`, queue, job, ago(time.Hour)))
		if i < 10 {
			s.do("ZADD", "schedule", ago(time.Second), job)
		}
	}
	s.beat("host", -time.Hour, "busy", n) // Alive for as long as this runs.
}

func TestLargePayloads(t *testing.T) {
	began := time.Now()
	s, src := newStore(t, sidekiq7())
	s.addLargeJobs(5)
	read := func(src exporter.Source) (sent int) {
		before := redistest.BytesSent(t, s.r)
		snap := sourcetest.Read(t, src)
		if len(snap.Queues) != 5 {
			t.Fatalf("got %+v", snap.Queues)
		}
		for _, q := range snap.Queues {
			sourcetest.Expect(t, began, q, exporter.Queue{
				Name: q.Name, Jobs: 1, Latency: time.Minute, OverdueJobs: 1, Overdue: time.Second, RunningJobs: 1, LongestRunning: time.Hour,
			})
		}
		return redistest.BytesSent(t, s.r) - before
	}
	if sent := read(src); sent > 20_000 {
		t.Errorf("Redis sent %d bytes", sent)
	}

	redistest.Do(t, s.r, "ACL", "SETUSER", "default", "-@scripting")
	src = s.kind().Open(t, s.r.URL, false)
	if first, second := read(src), read(src); first-second < 5<<20 {
		t.Errorf("with no scripts Redis sent %d bytes, then %d; want the running jobs only once for a heartbeat", first, second)
	}
}

// BenchmarkLargePayloads reads 110 MB of payloads, with a new heartbeat for every tenth read.
func BenchmarkLargePayloads(b *testing.B) {
	for name, acl := range map[string]string{"scripts": "+@scripting", "no_scripts": "-@scripting"} {
		b.Run(name, func(b *testing.B) {
			s, src := newStore(b, sidekiq7())
			s.addLargeJobs(50)
			redistest.Do(b, s.r, "ACL", "SETUSER", "default", acl)
			before := redistest.BytesSent(b, s.r)
			cpu := redisSeconds(b, s)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if i%10 == 0 {
					s.beat("host", -time.Hour, "busy", 50)
				}
				timeRead(b, src, totals{jobs: 50, slots: 50, running: 50, overdue: 10})
			}
			b.ReportMetric(float64(redistest.BytesSent(b, s.r)-before)/float64(b.N), "sent-B/op")
			b.ReportMetric((redisSeconds(b, s)-cpu)*1000/float64(b.N), "redis-ms/op")
		})
	}
}

// redisSeconds returns the processor time that Redis has used.
func redisSeconds(b *testing.B, s store) (total float64) {
	info := s.r.Client.InfoMap(b.Context(), "cpu")
	for _, name := range []string{"used_cpu_sys", "used_cpu_user"} {
		seconds, err := strconv.ParseFloat(info.Item("CPU", name), 64)
		if err != nil {
			b.Fatal(err)
		}
		total += seconds
	}
	return total
}
