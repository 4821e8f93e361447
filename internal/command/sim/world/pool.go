package world

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
)

// stopTimeout is how long Sidekiq lets a stopping worker finish its jobs.
const stopTimeout = 25 * time.Second

// A Pool is workers that serve the same queues, and the world that they are in.
type Pool struct {
	*World
	cfg Config
	// served has the shortest threshold first. queueNames is what its workers say that they serve.
	served     []servedQueue
	queueNames []string

	wanted    []*worker    // by the platform, oldest first
	workers   []*worker    // with a process, be it booting or stopping
	idle      []idleThread // longest wait first
	launches  int
	running   int
	processed int64 // as Redis has it
	events    events

	usage Usage
	tally tally
}

type servedQueue struct {
	*queue
	threshold time.Duration
}

type idleThread struct {
	worker *worker
	since  time.Duration
}

// newPool adds the queues that are not yet among those by name.
func (m *World) newPool(l load.Load, cfg Config, byName map[string]*queue) *Pool {
	p := &Pool{World: m, cfg: cfg, tally: newTally(l.Length(), 0, cfg.WarmUp)}
	queues := cfg.Queues
	if queues == nil {
		queues = []Queue{{Name: QueueName, Late: cfg.Late}}
	} else if len(queues) == 0 {
		p.queueNames = []string{cfg.Name + "/none"} // A worker that names no queue serves all.
	}
	for _, given := range queues {
		q := byName[given.InLoad]
		if q == nil {
			q = newQueue(l, given, cfg, len(m.queues))
			byName[given.InLoad], m.queues = q, append(m.queues, q)
		}
		q.pools, q.tally.limit = append(q.pools, p), min(q.tally.limit, given.Late)
		p.served = append(p.served, servedQueue{q, given.Late})
	}
	for _, q := range cfg.Queues {
		p.queueNames = append(p.queueNames, q.Name)
	}
	slices.SortStableFunc(p.served, func(a, b servedQueue) int { return cmp.Compare(a.threshold, b.threshold) })
	for range cfg.Workers {
		p.launch(0)
	}
	return p
}

// Owns tells the pool's workers from others by name, as a platform's names do.
func (m *Pool) Owns(worker string) bool { return strings.HasPrefix(worker, m.cfg.Name+"/") }

// Usage is the time that all threads have been up, and the part of it that they were busy.
type Usage struct{ ThreadSeconds, BusySeconds float64 }

// Usage returns the totals since the start.
func (m *Pool) Usage() Usage { return m.usage }

// Jobs returns how many jobs wait in the pool's queues.
func (m *Pool) Jobs() (n int64) {
	for _, q := range m.served {
		n += q.jobs()
	}
	return n
}

// Latency returns the wait of the queue that is furthest towards its threshold,
// scaled as if that were Config.Late.
func (m *Pool) Latency() (worst time.Duration) {
	for _, q := range m.served {
		wait := q.latency(m.now)
		if q.threshold != m.cfg.Late {
			wait = time.Duration(min(float64(wait)*float64(m.cfg.Late)/float64(max(q.threshold, 1)), float64(load.Never/2)))
		}
		worst = max(worst, wait)
	}
	return worst
}

func (m *Pool) rest(w *worker) { m.idle = append(m.idle, idleThread{w, m.now}) }

// dispatch hands waiting jobs to the pool's idle threads. If a job has been given
// back, another pool may have to take it.
func (m *Pool) dispatch() {
	for len(m.idle) > 0 {
		q := m.mostUrgent()
		if q == nil {
			return
		}
		m.start(q)
	}
	if len(m.pools) == 1 {
		return
	}
	for _, q := range m.served {
		if len(q.returned) > 0 {
			q.dispatch()
		}
	}
}

// mostUrgent returns the queue with jobs whose threshold is shortest and, among equals, that has waited longest.
func (m *Pool) mostUrgent() *queue {
	var best servedQueue
	for _, q := range m.served {
		if best.queue != nil && q.threshold > best.threshold {
			break
		}
		if q.jobs() > 0 && (best.queue == nil || q.latency(m.now) > best.latency(m.now)) {
			best = q
		}
	}
	return best.queue
}

// start gives a queue's next job to the thread that has been idle longest.
func (m *Pool) start(q *queue) {
	w := m.idle[0].worker
	m.idle = m.idle[1:]
	j := q.fetch(m)
	j.started = m.now
	m.running++
	m.events.add(event{at: m.now + j.takes, kind: jobDone, worker: w, thread: w.hold(j)})
}

func (m *Pool) workerSeconds() float64 {
	seconds := m.tally.workerSeconds
	for _, w := range m.workers {
		seconds += m.tally.scored(w.launched, m.now).Seconds()
	}
	return seconds
}

// finish takes the outcomes of the world's queues.
func (m *Pool) finish(queues []*Outcome) *Outcome {
	m.tally.workerSeconds = m.workerSeconds()
	for _, w := range m.workers {
		m.tally.drainSeconds += m.drainSeconds(w)
	}
	o := m.tally.outcome(m.cfg.Name, m.now, m.cfg.Price)
	o.FirstWorkers = m.cfg.Workers
	for _, q := range m.served {
		if o.addQueue(queues[q.index]); q.Estimated {
			o.Estimated = append(o.Estimated, queues[q.index])
		}
	}
	return o
}
