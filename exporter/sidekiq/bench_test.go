package sidekiq_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// BenchmarkAgainstRuby reads 1,000 queues and 200 half-busy processes, in turns
// with a warm Ruby process that reads the same through Sidekiq's API.
func BenchmarkAgainstRuby(b *testing.B) {
	s, src := newStore(b, sidekiq6())
	h := s.harness()
	for i := range 3000 {
		h.Ready(fmt.Sprint("queue", i%1000), time.Minute)
	}
	for i := range 1000 {
		s.run(fmt.Sprint("host:", i%200), fmt.Sprint("queue", i), time.Second)
	}
	for i := range 50 {
		h.Overdue(fmt.Sprint("queue", i), time.Second)
	}
	for i := range 200 {
		s.beat(fmt.Sprint("host:", i), -time.Hour) // Alive for as long as this runs.
	}
	want := totals{jobs: 3000, slots: 2000, running: 1000, overdue: 50}
	ruby := startRuby(b, s.r, want)

	var ours, theirs []time.Duration
	for b.Loop() {
		ours, theirs = append(ours, timeRead(b, src, want)), append(theirs, ruby())
	}
	compare(b, "ruby", theirs, "spillway", ours)
}

// BenchmarkQueueLength reads a queue of a million jobs in turns with one of ten.
func BenchmarkQueueLength(b *testing.B) {
	queueOf := func(jobs int) func() time.Duration {
		s, src := newStore(b, sidekiq7())
		s.do("SADD", "queues", "mail")
		for left := jobs; left > 0; left -= 10_000 {
			redistest.Do(b, s.r, "EVAL", "for i = 1, ARGV[1] do redis.call('LPUSH', 'queue:mail', ARGV[2]) end return 1",
				0, min(left, 10_000), s.job("mail", time.Minute, time.Minute))
		}
		return func() time.Duration { return timeRead(b, src, totals{jobs: int64(jobs)}) }
	}
	readLong, readShort := queueOf(1_000_000), queueOf(10)
	var long, short []time.Duration
	for b.Loop() {
		long, short = append(long, readLong()), append(short, readShort())
	}
	compare(b, "million", long, "ten", short)
}

// totals show that a read saw all that there is.
type totals struct{ jobs, slots, running, overdue int64 }

func timeRead(b *testing.B, src exporter.Source, want totals) time.Duration {
	began := time.Now()
	snap := sourcetest.Read(b, src)
	took := time.Since(began)
	var got totals
	for _, q := range snap.Queues {
		got.jobs, got.running, got.overdue = got.jobs+q.Jobs, got.running+q.RunningJobs, got.overdue+q.OverdueJobs
	}
	for _, w := range snap.Workers {
		got.slots += int64(w.Slots)
	}
	if got != want {
		b.Fatalf("got %+v, want %+v", got, want)
	}
	return took
}

func startRuby(b *testing.B, r *testenv.Redis, want totals) func() time.Duration {
	cmd := testenv.Sidekiq{URL: r.URL}.Ruby(b, "testdata/scrape.rb")
	cmd.Stderr = os.Stderr
	stdin, stdout := redistest.Converse(b, cmd)
	return func() time.Duration {
		var seconds float64
		var got totals
		fmt.Fprintln(stdin)
		if _, err := fmt.Fscanln(stdout, &seconds, &got.jobs, &got.slots, &got.running, &got.overdue); err != nil || got != want {
			b.Fatalf("Ruby got %+v, %v; want %+v", got, err, want)
		}
		return time.Duration(seconds * float64(time.Second))
	}
}

// compare reports two medians and their ratio.
func compare(b *testing.B, nameA string, timesA []time.Duration, nameB string, timesB []time.Duration) {
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(timesA), nameA+"-ms")
	b.ReportMetric(median(timesB), nameB+"-ms")
	b.ReportMetric(median(timesA)/median(timesB), nameA+"/"+nameB)
}
