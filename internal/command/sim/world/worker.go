package world

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/scaler"
)

// QueueName is the name of the one queue.
const QueueName = "default"

// A worker is one Sidekiq process.
type worker struct {
	// id is its own, and index its place in the pool, which a successor takes over.
	id, index int
	launched  time.Duration
	// A quiet worker takes no more jobs. A stopping one also exits once it has none.
	up, quiet, stopping, ended bool
	signal                     signal
	// drained says that a drain quieted it, at drainedAt.
	drained   bool
	drainedAt time.Duration

	jobs []job // by thread; takes is negative for a thread that has none
	free []int // those threads
	done int64 // jobs finished since the last heartbeat

	// What its last heartbeat wrote to Redis.
	shown                exporter.Worker
	shownAt, oldestStart time.Duration
}

func (w *worker) busy() int { return len(w.jobs) - len(w.free) }

func (w *worker) hold(j job) (thread int) {
	thread, w.free = w.free[len(w.free)-1], w.free[:len(w.free)-1]
	w.jobs[thread] = j
	return thread
}

func (w *worker) release(thread int) {
	w.jobs[thread].takes = -1
	w.free = append(w.free, thread)
}

func (m *World) launch(boot time.Duration) {
	m.pool = append(m.pool, m.newWorker(len(m.pool), boot))
}

func (m *World) newWorker(index int, boot time.Duration) *worker {
	m.launches++
	w := &worker{id: m.launches, index: index, launched: m.now}
	m.workers = append(m.workers, w)
	m.events.add(event{at: m.now + boot, kind: booted, worker: w})
	return w
}

func (m *World) handle(e event) {
	w := e.worker
	if w.ended {
		return
	}
	switch e.kind {
	case booted:
		w.up, w.jobs = true, make([]job, m.cfg.Concurrency)
		for thread := range w.jobs {
			w.release(thread)
			m.idle = append(m.idle, w)
		}
		m.beat(w) // before its threads have fetched anything
	case heartbeat:
		m.beat(w)
		m.obey(w)
	case jobDone:
		w.release(e.thread)
		w.done++
		m.running--
		if !w.quiet {
			m.idle = append(m.idle, w)
		} else if w.stopping && w.busy() == 0 {
			m.end(w)
		}
	case timedOut:
		m.end(w)
	}
}

func (m *World) beat(w *worker) {
	m.processed, w.done = m.processed+w.done, 0
	w.shown = exporter.Worker{Slots: m.cfg.Concurrency, Busy: w.busy(), Quiet: w.quiet}
	w.shownAt, w.oldestStart = m.now, m.now
	for _, j := range w.jobs {
		if j.takes >= 0 {
			w.oldestStart = min(w.oldestStart, j.started)
		}
	}
	m.events.add(event{at: m.now + m.cfg.Heartbeat, kind: heartbeat, worker: w})
}

// end takes a worker's process away. Jobs that it still holds go back to the
// front of the queue, with their first stamp, and start over.
func (m *World) end(w *worker) {
	for _, j := range w.jobs {
		if j.takes >= 0 {
			m.returned = append(m.returned, j)
			m.running--
			m.tally.interrupt(m.now)
		}
	}
	slices.SortFunc(m.returned, func(a, b job) int { return cmp.Compare(b.enqueued, a.enqueued) })
	w.ended = true
	m.processed += w.done
	m.tally.workerSeconds += m.tally.scored(w.launched, m.now).Seconds()
	m.tally.drainSeconds += m.drainSeconds(w)
	m.workers = slices.DeleteFunc(m.workers, func(other *worker) bool { return other == w })
}

// Size returns the count that the pool is set to.
func (m *World) Size() int { return len(m.pool) }

// Ready returns how many of the pool's workers have booted.
func (m *World) Ready() (workers int) {
	for _, w := range m.pool {
		if w.up {
			workers++
		}
	}
	return workers
}

// Resize launches workers, or stops the newest ones.
func (m *World) Resize(workers int) {
	if workers == len(m.pool) {
		return
	}
	m.tally.change(m.now, workers)
	for len(m.pool) < workers {
		m.launch(m.cfg.Boot)
	}
	for _, w := range m.pool[workers:] {
		m.stop(w)
	}
	m.pool = m.pool[:workers]
}

// stop is a SIGTERM.
func (m *World) stop(w *worker) {
	w.stopping = true
	if m.quieten(w); w.busy() == 0 {
		m.end(w)
	} else {
		m.events.add(event{at: m.now + stopTimeout, kind: timedOut, worker: w})
	}
}

func (m *World) quieten(w *worker) {
	w.quiet = true
	m.idle = slices.DeleteFunc(m.idle, func(other *worker) bool { return other == w })
}

// Workers implements scaler.Provider.
func (m *World) Workers(context.Context) (int, error) { return m.Size(), nil }

// ScaleUp implements scaler.Provider.
func (m *World) ScaleUp(_ context.Context, change scaler.Change) error {
	m.Resize(change.Workers)
	return nil
}

// ScaleDown implements scaler.Provider.
func (m *World) ScaleDown(ctx context.Context, change scaler.Change) error {
	return m.ScaleUp(ctx, change)
}

// Read implements exporter.Source. The queue is exact, as a Redis list is.
// All that concerns workers is as old as each one's last heartbeat.
func (m *World) Read(context.Context) (exporter.Snapshot, error) {
	q := exporter.Queue{Name: QueueName, Jobs: m.Jobs(), Latency: m.Latency()}
	s := exporter.Snapshot{WorkersKnown: true, RunningKnown: true, Processed: m.processed, ProcessedKnown: true}
	for _, w := range m.workers {
		if !w.up {
			continue
		}
		s.Workers = append(s.Workers, w.shown)
		if w.shown.Busy > 0 {
			q.RunningJobs += int64(w.shown.Busy)
			q.LongestRunning = max(q.LongestRunning, m.now-w.oldestStart)
		}
	}
	s.Queues = []exporter.Queue{q}
	return s, nil
}
