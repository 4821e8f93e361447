package exporter

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter/internal/wait"
	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/sizing"
)

// forgetAfter is how long a queue that its source no longer lists reads as empty.
const forgetAfter = 24 * time.Hour

// A census sums one source's snapshots up by target, and remembers its queues.
type census struct {
	// These do not change once reading has begun.
	pools         []*pool
	selector      glob.Selector
	slotsPerQueue bool
	pollInterval  time.Duration
	count         func(target string) (workers int, known bool)

	mu     sync.Mutex
	known  map[string]*knownQueue
	round  int
	claims claimCache
	// sawRunning tells a source with no job running from one that cannot say.
	sawRunning bool
	// coarse is as in model.Observation. A source shows it by a queue that has no times or
	// a counter of its own, unless its kind says so.
	coarse bool
	// estimatedAt is the time of the last read that the estimates of waits took in.
	estimatedAt time.Time
}

type knownQueue struct {
	// watchers are indexes into pools.
	watchers []int
	named    bool // By a target, so it is never forgotten.
	seenAt   time.Time
	round    int
	progress progress
	// wait is nil unless its latency is estimated.
	wait *wait.Estimator
}

// A tally is a snapshot with its idle queues filled in, and summed by target.
type tally struct {
	queues    []Queue
	workers   workforce
	targets   []poolView
	busyKnown bool
}

func newCensus(targets []Target) *census {
	c := &census{known: map[string]*knownQueue{}, count: func(string) (int, bool) { return 0, false }}
	for _, t := range targets {
		c.selector.Add(t.Queues, t.ExcludeQueues)
		c.pools = append(c.pools, &pool{Target: t, strangers: strangers{}})
	}
	for name := range c.selector.Named() {
		c.known[name] = &knownQueue{named: true, watchers: c.selector.Watchers(name)}
	}
	return c
}

func (c *census) configure(source sizing.Source, cfg sizing.Config) {
	c.slotsPerQueue, c.count = source.SlotsPerQueue, cfg.Count
	c.coarse, c.pollInterval = source.Coarse, cfg.PollInterval
	for _, p := range c.pools {
		p.sizing, p.sized = cfg.Targets[p.Name]
	}
}

func (c *census) take(s Snapshot, now time.Time) (tally, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	queues, err := c.withIdle(s.Queues, now)
	if err != nil {
		return tally{}, err
	}
	c.estimateWaits(&s, queues, now)
	watched := make([][]watchedQueue, len(c.pools))
	for i := range queues {
		q := &queues[i]
		k := c.known[q.Name]
		k.progress.follow(q, now)
		c.sawRunning = c.sawRunning || q.RunningJobs > 0
		c.coarse = c.coarse || q.EstimateLatency || q.ProcessedKnown
		for _, p := range k.watchers {
			if !q.DeadLetter || slices.Contains(c.pools[p].Queues, q.Name) {
				watched[p] = append(watched[p], watchedQueue{q, &k.progress})
			}
		}
	}
	for i, p := range c.pools {
		p.follow(c.count, len(watched[i]), now)
	}

	t := tally{
		queues: queues, workers: c.workforce(s.Workers, queues, now), targets: make([]poolView, len(c.pools)),
		busyKnown: s.WorkersKnown || s.RunningKnown || c.sawRunning,
	}
	for i, p := range c.pools {
		t.targets[i] = p.view(&survey{
			Snapshot: &s, tally: &t, now: now, slotsPerQueue: c.slotsPerQueue, coarse: c.coarse,
			index: i, watched: watched[i], watchers: c.watchers,
		})
	}
	return t, nil
}

func (c *census) withIdle(listed []Queue, now time.Time) ([]Queue, error) {
	if len(listed) > MaxQueues {
		// Only the queues that somebody watches count against the limit.
		listed = slices.DeleteFunc(slices.Clone(listed), func(q Queue) bool { return len(c.watchers(q.Name)) == 0 })
		if len(listed) > MaxQueues || len(c.pools) == 0 {
			return nil, ErrTooManyQueues
		}
	}
	c.round++
	queues := make([]Queue, 0, max(len(listed), len(c.known)))
	for _, q := range listed {
		k := c.queue(q.Name)
		if k.round == c.round {
			return nil, fmt.Errorf("the source lists the queue %q twice", q.Name)
		}
		k.round, k.seenAt = c.round, now
		q.Latency, q.Overdue = max(q.Latency, 0), max(q.Overdue, 0)
		queues = append(queues, q)
	}
	for name, k := range c.known {
		switch {
		case k.round == c.round:
		case !k.named && (now.Sub(k.seenAt) > forgetAfter || len(c.known) > MaxQueues):
			delete(c.known, name)
		default:
			queues = append(queues, Queue{Name: name})
		}
	}
	return queues, nil
}

// queue returns what is known of a queue, which it adds if need be.
func (c *census) queue(name string) *knownQueue {
	if c.known[name] == nil {
		c.known[name] = &knownQueue{watchers: c.selector.Watchers(name)}
	}
	return c.known[name]
}

func (c *census) watchers(queue string) []int {
	if k := c.known[queue]; k != nil {
		return k.watchers
	}
	return c.selector.Watchers(queue)
}
