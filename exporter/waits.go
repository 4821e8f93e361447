package exporter

import (
	"time"

	"github.com/spillway/spillway/exporter/internal/wait"
)

// longestUnknown is how long the wait of a job from before the first read stays unknown,
// if its threshold is longer. From then on the time since that read stands for it.
const longestUnknown = time.Minute

// estimateWaits fills in the latency of the queues that ask for an estimate.
func (c *census) estimateWaits(s *Snapshot, queues []Queue, now time.Time) {
	// A scrape soon after a tick teaches nothing, so that scrapers do not change an estimate.
	learns := now.Sub(c.estimatedAt).Abs() >= c.pollInterval*3/4
	for i := range queues {
		q := &queues[i]
		k := c.known[q.Name]
		if k.wait == nil && !q.EstimateLatency {
			continue
		}
		if k.wait == nil && k.progress.head.IsZero() {
			k.wait = new(wait.EmptyAt(c.estimatedAt))
		} else if k.wait == nil {
			k.wait = &wait.Estimator{} // Its jobs had times until now.
		}
		sample := wait.Sample{
			At: now, NoWorker: s.RunningKnown && q.RunningJobs == 0 && q.Head == "",
			Counts: wait.Counts{Jobs: q.Jobs, Running: q.RunningJobs, Head: q.Head, Processed: q.Processed, Counted: q.ProcessedKnown},
		}
		if !q.ProcessedKnown && s.ProcessedKnown && len(queues) == 1 {
			sample.Processed, sample.Counted = s.Processed, true
		}
		next, estimate := k.wait.Step(sample)
		switch {
		case q.EstimateLatency:
			q.Latency = max(q.Latency, estimate.Wait)
			// A backlog must not read as on time merely because Spillway has just started.
			q.LatencyUnknown = estimate.AtLeast && q.Latency <= c.unknownFor(q.Name)
		case q.LatencyUnknown:
			continue // Its counts may be unknown too.
		default:
			next = next.Measured(q.Latency) // Some of its jobs have a time, and others do not.
		}
		if learns {
			*k.wait = next
		}
	}
	if learns {
		c.estimatedAt = now
	}
}

// unknownFor returns the least wait that says something about a job of unknown age.
func (c *census) unknownFor(queue string) time.Duration {
	least := longestUnknown
	for _, i := range c.watchers(queue) {
		if p := c.pools[i]; p.sized {
			least = min(least, p.sizing.Thresholds.Of(queue))
		}
	}
	return least
}

// waitsOf returns what is known of the waits in a pool's queues, for its checkpoint.
func (c *census) waitsOf(p *pool) map[string]wait.Estimator {
	waits := map[string]wait.Estimator{}
	if !c.coarse {
		return waits
	}
	for name, k := range c.known {
		for _, i := range k.watchers {
			if c.pools[i] == p && k.wait != nil && k.wait.Last.Jobs > 0 {
				waits[name] = *k.wait
			}
		}
	}
	return waits
}

func (c *census) restoreWaits(waits map[string]wait.Estimator) {
	for name, estimator := range waits {
		c.queue(name).wait = &estimator
	}
}
