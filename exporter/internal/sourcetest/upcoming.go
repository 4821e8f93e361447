package sourcetest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/upcoming"
	"github.com/spillway/spillway/internal/testenv"
)

func upcomingCases() []testCase {
	schedules := func(h Harness) bool { return h.Schedule != nil }
	return []testCase{
		{"a batch stands out from a stream and a flood", schedules, batchesStandOut},
		{"only jobs that will soon run are upcoming", schedules, onlySoon},
		{"a job that falls due is no longer upcoming", schedules, fallsDue},
		{"the right to read is enough for upcoming jobs", func(h Harness) bool { return schedules(h) && h.ReadOnly != nil && h.Dump != nil }, onlyReads},
		{"a paused queue has nothing upcoming", func(h Harness) bool { return schedules(h) && h.Pause != nil }, func(c check) {
			for _, name := range []string{"mail", "reports"} {
				c.Schedule(name, 3, c.began.Add(8*time.Minute), 0)
			}
			ahead := ReadAhead(c.t, c.Source)
			ahead.Want(c.t, "mail", 3, 0, c.began, c.began.Add(time.Hour))
			c.Pause("mail")
			got := Read(c.t, c.Source).Upcoming
			has := func(name string) bool {
				return slices.ContainsFunc(got, func(u exporter.Upcoming) bool { return u.Queue == name })
			}
			if has("mail") || has("reports") == c.PausesAll {
				c.t.Errorf("got %+v", got)
			}
		}},
	}
}

func batchesStandOut(c check) {
	first, second := c.began.Add(5*time.Minute), c.began.Add(7*time.Minute+1500*time.Millisecond)
	c.Schedule("mail", 300, c.began.Add(4*time.Minute), 5*time.Minute)
	c.Schedule("mail", 200, first, 0)
	c.Schedule("flood", 2000, second, 0)
	c.Schedule("reports", 150, second, 0)
	ahead := ReadAhead(c.t, c.Source)
	ahead.WantBatch(c.t, "mail", 200, first)
	ahead.WantBatch(c.t, "flood", 2000, second)
	ahead.WantBatch(c.t, "reports", 150, second)
	ahead.Want(c.t, "mail", 180, 0.1, c.began.Add(6*time.Minute), c.began.Add(time.Hour))
}

func onlySoon(c check) {
	const odd = `Büro's "*" 100% [a];--`
	c.Retry("retried", 9*time.Minute)
	retried := time.Now().Add(9 * time.Minute)
	c.Retry("due", -time.Minute)
	c.Ready("ready", time.Minute)
	c.Schedule("later", 2, time.Now().Add(20*time.Minute), 24*time.Hour)
	c.Schedule(odd, 1, c.began.Add(8*time.Minute), 0)
	ahead := ReadAhead(c.t, c.Source)
	ahead.WantBatch(c.t, odd, 1, c.began.Add(8*time.Minute))
	ahead.Want(c.t, "retried", 1, 0, c.began.Add(9*time.Minute-upcoming.Step), retried.Add(upcoming.Step))
	if len(ahead.Upcoming) != 2 {
		c.t.Errorf("got %+v, want two entries", ahead.Upcoming)
	}
}

// onlyReads has a case of its own because a look-ahead that is denied fails no read.
func onlyReads(c check) {
	due := c.began.Add(8 * time.Minute)
	c.Schedule("mail", 300, due, 0)
	src := Closing(c.t, c.ReadOnly())
	before := c.Dump()
	ahead := ReadAhead(c.t, src)
	ahead.WantBatch(c.t, "mail", 300, due)
	if c.Dump() != before {
		c.t.Error("looking ahead changed what is stored")
	}
}

func fallsDue(c check) {
	testenv.Slow(c.t, "seconds for jobs to fall due")
	c.Schedule("mail", 3, time.Now().Add(1500*time.Millisecond), 0)
	testenv.Eventually(c.t, time.Minute, "the jobs to fall due", func() bool {
		snap := Read(c.t, c.Source)
		mail := Queue(snap, "mail")
		due := mail.Jobs+mail.OverdueJobs == 3
		if due && len(snap.Upcoming) > 0 {
			c.t.Fatalf("got both %+v and %+v", mail, snap.Upcoming)
		}
		return due
	})
}

// Ahead is the upcoming jobs of a read, which took place between two times.
type Ahead struct {
	Upcoming      []exporter.Upcoming
	before, after time.Time
}

// ReadAhead reads until there are upcoming jobs, as a source may look for them in
// the background. It checks what holds for all of them.
func ReadAhead(t testing.TB, src exporter.Source) (ahead Ahead) {
	t.Helper()
	var snap exporter.Snapshot
	testenv.Eventually(t, time.Minute, "upcoming jobs", func() bool {
		ahead.before = time.Now()
		snap = Read(t, src)
		ahead.Upcoming, ahead.after = snap.Upcoming, time.Now()
		return len(snap.Upcoming) > 0
	})
	if strings.Contains(fmt.Sprint(snap), Payload) {
		t.Fatalf("a payload is in %+v", snap)
	}
	entries := map[string]int{}
	for _, u := range snap.Upcoming {
		entries[u.Queue]++
		listed := slices.ContainsFunc(snap.Queues, func(q exporter.Queue) bool { return q.Name == u.Queue })
		if !listed || u.Jobs <= 0 || u.In < 0 || u.Over < 0 || u.In+u.Over > upcoming.Horizon || entries[u.Queue] > upcoming.MaxEntries {
			t.Fatalf("got %+v as entry %d of its queue (which is listed: %t)", u, entries[u.Queue], listed)
		}
	}
	return ahead
}

// WantBatch requires so many jobs, to within a tenth, within a few seconds of a time.
func (a Ahead) WantBatch(t testing.TB, queue string, jobs int, due time.Time) {
	t.Helper()
	a.Want(t, queue, jobs, 0.1, due.Add(-2500*time.Millisecond), due.Add(2500*time.Millisecond))
}

// Want requires so many jobs between two times, give or take a share of them.
func (a Ahead) Want(t testing.TB, queue string, jobs int, slack float64, from, to time.Time) {
	t.Helper()
	// Any moment of the read may be the one from which it counts.
	surely, perhaps := a.between(queue, from.Sub(a.before), to.Sub(a.after)), a.between(queue, from.Sub(a.after), to.Sub(a.before))
	if perhaps < float64(jobs)*(1-slack) || surely > float64(jobs)*(1+slack) {
		t.Errorf("%q has %.0f to %.0f jobs due in %s to %s, want %d:\n%+v", queue, surely, perhaps, from.Sub(a.after), to.Sub(a.after), jobs, a.Upcoming)
	}
}

func (a Ahead) between(queue string, from, to time.Duration) (jobs float64) {
	for _, u := range a.Upcoming {
		if overlap := min(to, u.In+u.Over+1) - max(from, u.In); u.Queue == queue && overlap > 0 {
			jobs += float64(u.Jobs) * float64(overlap) / float64(u.Over+1)
		}
	}
	return math.Round(jobs)
}
