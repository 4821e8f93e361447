package redisread

import (
	"sync"
	"time"

	"github.com/spillway/spillway/exporter"
)

// Oldest is for a system in which a failed job that a person retries keeps its first time.
// Jobs join a list at its end. So none has waited longer than the oldest of the last
// read would have by now, nor from before a read that found none. The zero value is ready for use.
type Oldest struct {
	mu sync.Mutex
	// since has the earliest that a job of each queue can have become ready.
	since map[string]time.Time
}

// Limit cuts each queue's latency to the longest that it can be. read names further
// queues that the read looked at, and left out as empty.
func (o *Oldest) Limit(now time.Time, queues []exporter.Queue, read ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	next := make(map[string]time.Time, len(queues))
	for _, name := range read {
		next[name] = now
	}
	for i := range queues {
		q := &queues[i]
		since := o.since[q.Name] // The zero time limits nothing.
		q.Latency = min(q.Latency, max(0, now.Sub(since)))
		if !q.EstimateLatency && !q.LatencyUnknown {
			since = now.Add(-q.Latency)
		}
		if due := now.Add(-q.Overdue); due.Before(since) {
			since = due
		}
		next[q.Name] = since
	}
	o.since = next
}
