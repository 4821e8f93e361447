package exporter

import (
	"fmt"
	"time"

	"github.com/spillway/spillway/internal/base/glob"
)

// forgetAfter is how long a queue that its source no longer lists reads as empty.
const forgetAfter = 24 * time.Hour

// A census sums one source's snapshots up by target, and remembers its queues.
type census struct {
	targets  []Target
	selector glob.Selector
	known    map[string]*knownQueue
	round    int
	// sawRunning tells a source with no job running from one that cannot say.
	sawRunning bool
}

type knownQueue struct {
	watchers []int
	named    bool // By a target, so it is never forgotten.
	seenAt   time.Time
	round    int
}

// A tally is a snapshot with its idle queues filled in, and summed by target.
type tally struct {
	queues    []Queue
	processes map[string]int // By queue, without those that serve all.
	serveAll  int
	targets   []targetTally
	busyKnown bool
}

type targetTally struct {
	name                   string
	sum                    Queue
	queues, unknown        int
	slots, busy, processes int
	ownsCounter            bool
}

func newCensus(targets []Target) *census {
	c := &census{targets: targets, known: map[string]*knownQueue{}}
	for _, t := range targets {
		c.selector.Add(t.Queues, t.ExcludeQueues)
	}
	for name := range c.selector.Named() {
		c.known[name] = &knownQueue{named: true, watchers: c.selector.Watchers(name)}
	}
	return c
}

func (c *census) take(s Snapshot, now time.Time) (tally, error) {
	queues, err := c.withIdle(s.Queues, now)
	if err != nil {
		return tally{}, err
	}
	t := tally{queues: queues, processes: map[string]int{}, targets: make([]targetTally, len(c.targets))}
	for _, q := range queues {
		c.sawRunning = c.sawRunning || q.RunningJobs > 0
		for _, i := range c.known[q.Name].watchers {
			t.targets[i].addQueue(q)
		}
	}
	c.addWorkers(&t, s.Workers)
	t.busyKnown = s.WorkersKnown || c.sawRunning
	for i := range t.targets {
		target := &t.targets[i]
		target.name = c.targets[i].Name
		target.ownsCounter = s.ProcessedKnown && target.queues == len(queues)
		if !s.WorkersKnown {
			target.busy = int(target.sum.RunningJobs)
		}
	}
	return t, nil
}

func (c *census) withIdle(listed []Queue, now time.Time) ([]Queue, error) {
	if len(listed) > MaxQueues {
		return nil, ErrTooManyQueues
	}
	c.round++
	queues := make([]Queue, 0, max(len(listed), len(c.known)))
	for _, q := range listed {
		k := c.known[q.Name]
		if k == nil {
			k = &knownQueue{watchers: c.selector.Watchers(q.Name)}
			c.known[q.Name] = k
		}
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

func (t *targetTally) addQueue(q Queue) {
	t.queues++
	t.sum.RunningJobs += q.RunningJobs
	t.sum.LongestRunning = max(t.sum.LongestRunning, q.LongestRunning)
	if q.Paused {
		return
	}
	t.sum.Jobs += q.Jobs
	t.sum.OverdueJobs += q.OverdueJobs
	t.sum.Overdue = max(t.sum.Overdue, q.Overdue)
	if q.LatencyUnknown {
		t.unknown++
	} else {
		t.sum.Latency = max(t.sum.Latency, q.Latency)
	}
}

// addWorkers counts each worker once for every target whose queues it serves.
func (c *census) addWorkers(t *tally, workers []Worker) {
	lastCounted := make([]int, len(t.targets))
	for n, w := range workers {
		count := func(i int) {
			if lastCounted[i] != n+1 {
				lastCounted[i] = n + 1
				t.targets[i].addWorker(w)
			}
		}
		takers := 1
		if w.Quiet {
			takers = 0
		}
		if len(w.Queues) == 0 {
			t.serveAll += takers
			for i := range t.targets {
				count(i)
			}
		}
		// Sidekiq repeats a queue's name to give it weight.
		served := make(map[string]bool, len(w.Queues))
		for _, name := range w.Queues {
			if served[name] {
				continue
			}
			served[name] = true
			t.processes[name] += takers
			for _, i := range c.watchers(name) {
				count(i)
			}
		}
	}
}

func (c *census) watchers(queue string) []int {
	if k := c.known[queue]; k != nil {
		return k.watchers
	}
	return c.selector.Watchers(queue)
}

func (t *targetTally) addWorker(w Worker) {
	t.busy += w.Busy
	if w.Quiet {
		t.slots += w.Busy
		return
	}
	t.slots += w.Slots
	t.processes++
}
