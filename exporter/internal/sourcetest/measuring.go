package sourcetest

import (
	"cmp"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter"
)

type queue = exporter.Queue

func measuringCases() []testCase {
	return []testCase{
		{"latency is the age of each queue's oldest job", always, func(c check) {
			c.Ready("mail", time.Hour)
			c.Ready("mail", 10*time.Minute)
			c.Ready("reports", 45*time.Second)
			c.Ready("mail", time.Second)
			c.want(queue{Name: "mail", Jobs: 3, Latency: time.Hour}, queue{Name: "reports", Jobs: 1, Latency: 45 * time.Second})
		}},
		{"a new job shows in the next read", always, func(c check) {
			c.Ready("mail", time.Minute)
			c.want(queue{Name: "mail", Jobs: 1, Latency: time.Minute})
			c.Ready("mail", time.Second)
			c.want(queue{Name: "mail", Jobs: 2, Latency: time.Minute})
		}},
		{"a queue's name stays text", always, func(c check) {
			name := cmp.Or(c.OddName, `Büro's "*" 100% [a];--`)
			c.Ready(name, time.Minute)
			c.want(queue{Name: name, Jobs: 1, Latency: time.Minute})
		}},
		{"the wait before the due time does not count", func(h Harness) bool { return h.Promoted != nil }, func(c check) {
			c.Promoted("mail", 24*time.Hour, 5*time.Second)
			c.want(queue{Name: "mail", Jobs: 1, Latency: 5 * time.Second})
		}},
		{"the time before a job existed does not count", func(h Harness) bool { return h.Backdated != nil }, func(c check) {
			c.Backdated("mail", 2*time.Second, time.Hour)
			c.want(queue{Name: "mail", Jobs: 1, Latency: 2 * time.Second})
		}},
		{"a job with no stamp leaves its latency unknown", func(h Harness) bool { return h.Unstamped != nil }, func(c check) {
			c.Unstamped("odd")
			c.Ready("mail", time.Minute)
			c.want(queue{Name: "odd", Jobs: 1, LatencyUnknown: true}, queue{Name: "mail", Jobs: 1, Latency: time.Minute})
		}},
		{"a due job that nobody moved is overdue", func(h Harness) bool { return h.Overdue != nil }, func(c check) {
			c.Overdue("mail", 10*time.Minute)
			c.Overdue("mail", time.Minute)
			c.Overdue("reports", 30*time.Second)
			c.want(queue{Name: "mail", OverdueJobs: 2, Overdue: 10 * time.Minute}, queue{Name: "reports", OverdueJobs: 1, Overdue: 30 * time.Second})
		}},
		{"a future job does not count", func(h Harness) bool { return h.Future != nil }, func(c check) {
			c.Future("mail", 10*time.Minute) // Less than any time zone's offset.
			c.Future("mail", 24*time.Hour)
			c.want(queue{Name: "mail"})
		}},
		{"a retry counts once it is due", func(h Harness) bool { return h.Retry != nil }, retryCounts},
		{"a running job does not wait", func(h Harness) bool { return h.Running != nil }, func(c check) {
			c.Running("mail", 30*time.Minute)
			c.Running("mail", time.Minute)
			want := queue{Name: "mail", RunningJobs: 2, LongestRunning: 30 * time.Minute}
			if c.NoRunningAge {
				want.LongestRunning = 0
			}
			c.want(want)
		}},
		{"a dead worker's job waits for a live one", func(h Harness) bool { return h.Abandon != nil }, func(c check) {
			c.Abandon("mail")
			c.Running("mail", time.Minute)
			got := Queue(Read(c.t, c.Source), "mail")
			if got.Jobs+got.OverdueJobs != 1 || max(got.Latency, got.Overdue) > time.Hour {
				c.t.Errorf("got %+v, want one job that is ready or overdue, but not since its start", got)
			}
			got.Jobs, got.Latency, got.OverdueJobs, got.Overdue = 0, 0, 0, 0
			c.expect(got, queue{Name: "mail", RunningJobs: 1, LongestRunning: time.Minute})
		}},
		{"an incomplete worker leaves the workers unknown", func(h Harness) bool { return h.IncompleteWorker != nil }, func(c check) {
			c.Running("mail", time.Minute)
			c.IncompleteWorker()
			snap := Read(c.t, c.Source)
			if snap.WorkersKnown || len(snap.Workers) > 0 {
				c.t.Errorf("got the workers %+v (known: %t)", snap.Workers, snap.WorkersKnown)
			}
			c.expect(Queue(snap, "mail"), queue{Name: "mail", RunningJobs: 1, LongestRunning: time.Minute})
		}},
		{"a finished job does not count", func(h Harness) bool { return h.Finished != nil }, func(c check) {
			c.Finished("mail")
			c.want(queue{Name: "mail"})
		}},
		{"a discarded job does not count", func(h Harness) bool { return h.Discarded != nil }, func(c check) {
			c.Discarded("mail")
			c.want(queue{Name: "mail"})
		}},
		{"a paused queue is flagged and still measured", func(h Harness) bool { return h.Pause != nil }, func(c check) {
			c.Ready("mail", time.Minute)
			c.Ready("reports", time.Minute)
			c.Pause("mail")
			c.want(queue{Name: "mail", Jobs: 1, Latency: time.Minute, Paused: true},
				queue{Name: "reports", Jobs: 1, Latency: time.Minute, Paused: c.PausesAll})
		}},
		{"reads may overlap", always, readsOverlap},
		{"a read changes nothing", func(h Harness) bool { return h.Dump != nil }, func(c check) {
			c.addEverything()
			before := c.Dump()
			Read(c.t, c.Source)
			if after := c.Dump(); before == "" || after != before {
				c.t.Errorf("before: %q\nafter: %q", before, after)
			}
		}},
		{"the right to read is enough", func(h Harness) bool { return h.ReadOnly != nil }, func(c check) {
			c.addEverything()
			c.Source = Closing(c.t, c.ReadOnly())
			c.want(queue{Name: "mail", Jobs: 1, Latency: time.Minute})
		}},
	}
}

func retryCounts(c check) {
	c.Retry("later", 10*time.Minute)
	c.Retry("due", -time.Minute)
	snap := Read(c.t, c.Source)
	c.expect(Queue(snap, "later"), queue{Name: "later"})
	due, want := Queue(snap, "due"), queue{Name: "due", Jobs: 1, Latency: time.Minute}
	if c.Overdue != nil && due.OverdueJobs > 0 {
		want = queue{Name: "due", OverdueJobs: 1, Overdue: time.Minute}
	}
	c.expect(due, want)
}

func readsOverlap(c check) {
	c.Ready("mail", time.Minute)
	var readers sync.WaitGroup
	for range 6 {
		readers.Go(func() {
			snap, err := c.Source.Read(c.t.Context())
			if err != nil {
				c.t.Error(err)
			}
			c.expect(Queue(snap, "mail"), queue{Name: "mail", Jobs: 1, Latency: time.Minute})
		})
	}
	readers.Wait()
}

// addEverything makes a read take all its paths. "mail" gets one job, a minute old.
func (c check) addEverything() {
	if c.Running != nil {
		c.Running("running", time.Minute)
	}
	c.Ready("mail", time.Minute)
	if c.Overdue != nil {
		c.Overdue("overdue", time.Minute)
	}
	if c.Future != nil {
		c.Future("future", time.Hour)
	}
}
