package upcoming

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
)

const (
	// reuseFor is the least time between two look-aheads.
	reuseFor = 10 * time.Second
	// keepFor is how long one is believed while no later one succeeds.
	keepFor = 2 * time.Minute
	// rounding is how much sooner a system that keeps whole milliseconds may take a job to be due.
	rounding = time.Millisecond
)

// A Result is what one look-ahead found.
type Result struct {
	// At is the time from which the spans are counted, on this machine's clock. It is
	// taken before the server's clock is read, so that no job is listed after it is due.
	At    time.Time
	Spans []Span
}

// A Cache holds the last look-ahead. The zero value is empty, and it is safe for concurrent use.
type Cache struct{ last atomic.Pointer[Result] }

// Stale reports whether it is time for another look-ahead.
func (c *Cache) Stale() bool {
	last := c.last.Load()
	return last == nil || time.Since(last.At) >= reuseFor
}

// Store takes over a look-ahead and its spans.
func (c *Cache) Store(found Result) { c.last.Store(&Result{found.At, summarize(found.Spans)}) }

// believed returns the last look-ahead, or nil if that is too old to go by.
func (c *Cache) believed() *Result {
	if last := c.last.Load(); last != nil && time.Since(last.At) <= keepFor {
		return last
	}
	return nil
}

// List returns the jobs that are still to fall due, except those of paused queues.
// It adds their queues to the set, since a queue may have had no job before.
func (c *Cache) List(queues *queueset.Set) []exporter.Upcoming {
	last := c.believed()
	if last == nil {
		return nil
	}
	var list []exporter.Upcoming
	now := time.Since(last.At)
	for _, s := range last.Spans {
		// A short span may be one batch, all of which the read has counted as due.
		if s.From <= now+rounding && s.To-s.From <= Step {
			continue
		}
		from, to := max(s.From, now), min(s.To, now+Horizon)
		jobs := int64(math.Round(s.dueBy(to) - s.dueBy(now)))
		if jobs > 0 && !queues.Get(s.Queue).Paused && queues.Find(s.Queue) != nil {
			list = append(list, exporter.Upcoming{Queue: s.Queue, Jobs: jobs, In: from - now, Over: to - from})
		}
	}
	return list
}
