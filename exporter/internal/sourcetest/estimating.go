package sourcetest

import (
	"strings"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// estimatingCases are about what the exporter estimates a wait from.
func estimatingCases() []testCase {
	return []testCase{
		{"the head stays until its job is taken", func(h Harness) bool { return h.ShowsHead }, func(c check) {
			c.Ready("mail", time.Minute)
			c.Ready("mail", time.Second)
			first := c.mail().Head
			c.Ready("mail", time.Second)
			if head := c.mail().Head; head == "" || head != first || strings.Contains(head, Payload) {
				c.t.Errorf("the head was %q and then %q; want the same id or hash twice", first, head)
			}
			c.Take("mail")
			if next := c.mail(); next.Jobs != 2 || next.Head == "" || next.Head == first {
				c.t.Errorf("got %+v, want two jobs and another head than %q", next, first)
			}
		}},
		{"a job that is taken counts as processed", func(h Harness) bool { return h.CountsProcessed }, func(c check) {
			for range 3 {
				c.Ready("mail", time.Minute)
			}
			c.Take("mail") // A system may keep no count before the first.
			var before queue
			testenv.Eventually(c.t, time.Minute, "a count of processed jobs", func() bool {
				before = c.mail()
				return before.ProcessedKnown && before.Processed > 0 && before.Jobs == 2
			})
			c.Take("mail")
			testenv.Eventually(c.t, time.Minute, "the count to rise by one", func() bool {
				after := c.mail()
				return after.ProcessedKnown && after.Processed == before.Processed+1 && after.Jobs == 1
			})
		}},
	}
}

func (c check) mail() queue {
	c.t.Helper()
	return Queue(Read(c.t, c.Source), "mail")
}

// estimated returns what a kind that stores no time is to report in place of want. It
// may give any lower bound of the wait, and flag an empty queue or not.
func (c check) estimated(got, want queue) queue {
	want.EstimateLatency = want.Jobs > 0 || got.EstimateLatency
	if got.Latency >= 0 && got.Latency <= want.Latency+time.Since(c.began)+time.Second && want.Jobs > 0 {
		want.Latency = got.Latency
	}
	return want
}
