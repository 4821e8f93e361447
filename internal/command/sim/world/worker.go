package world

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/scaler"
)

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
	shown     exporter.Worker
	shownAt   time.Duration
	shownJobs []job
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

func (m *Pool) launch(boot time.Duration) {
	m.wanted = append(m.wanted, m.newWorker(len(m.wanted), boot))
}

func (m *Pool) newWorker(index int, boot time.Duration) *worker {
	m.launches++
	w := &worker{id: m.launches, index: index, launched: m.now, shown: exporter.Worker{Slots: m.cfg.Concurrency, Queues: m.queueNames}}
	if m.queueNames != nil {
		w.shown.Name = m.cfg.Name + "/" + strconv.Itoa(index+1)
	}
	m.workers = append(m.workers, w)
	m.events.add(event{at: m.now + boot, kind: booted, worker: w})
	return w
}

func (m *Pool) handle(e event) {
	w := e.worker
	if w.ended {
		return
	}
	switch e.kind {
	case booted:
		w.up, w.jobs = true, make([]job, m.cfg.Concurrency)
		for thread := range w.jobs {
			w.release(thread)
			m.rest(w)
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
			m.rest(w)
		} else if w.stopping && w.busy() == 0 {
			m.end(w)
		}
	case timedOut:
		m.end(w)
	}
}

func (m *Pool) beat(w *worker) {
	m.processed, w.done = m.processed+w.done, 0
	w.shown.Busy, w.shown.Quiet = w.busy(), w.quiet
	w.shownAt, w.shownJobs = m.now, w.shownJobs[:0]
	for _, j := range w.jobs {
		if j.takes >= 0 {
			w.shownJobs = append(w.shownJobs, j)
		}
	}
	m.events.add(event{at: m.now + m.cfg.Heartbeat, kind: heartbeat, worker: w})
}

// end takes a worker's process away. Jobs that it still holds go back to the
// front of the queue, with their first stamp, and start over.
func (m *Pool) end(w *worker) {
	for _, j := range w.jobs {
		if j.takes >= 0 {
			j.queue.giveBack(j, m.now)
			m.running--
		}
	}
	w.ended = true
	m.processed += w.done
	m.tally.workerSeconds += m.tally.scored(w.launched, m.now).Seconds()
	m.tally.drainSeconds += m.drainSeconds(w)
	m.workers = slices.DeleteFunc(m.workers, func(other *worker) bool { return other == w })
}

// Size returns the count that the pool is set to.
func (m *Pool) Size() int { return len(m.wanted) }

// Ready returns how many of the pool's workers have booted.
func (m *Pool) Ready() (workers int) {
	for _, w := range m.wanted {
		if w.up {
			workers++
		}
	}
	return workers
}

// Resize launches workers, or stops the newest ones.
func (m *Pool) Resize(workers int) {
	if workers == len(m.wanted) {
		return
	}
	m.tally.change(m.now, workers)
	for len(m.wanted) < workers {
		m.launch(m.cfg.Boot)
	}
	for _, w := range m.wanted[workers:] {
		m.stop(w)
	}
	m.wanted = m.wanted[:workers]
}

// stop is a SIGTERM.
func (m *Pool) stop(w *worker) {
	w.stopping = true
	if m.quieten(w); w.busy() == 0 {
		m.end(w)
	} else {
		m.events.add(event{at: m.now + stopTimeout, kind: timedOut, worker: w})
	}
}

func (m *Pool) quieten(w *worker) {
	w.quiet = true
	m.idle = slices.DeleteFunc(m.idle, func(t idleThread) bool { return t.worker == w })
}

// Workers implements scaler.Provider.
func (m *Pool) Workers(context.Context) (int, error) { return m.Size(), nil }

// ScaleUp implements scaler.Provider.
func (m *Pool) ScaleUp(_ context.Context, change scaler.Change) error {
	m.Resize(change.Workers)
	return nil
}

// ScaleDown implements scaler.Provider.
func (m *Pool) ScaleDown(ctx context.Context, change scaler.Change) error {
	return m.ScaleUp(ctx, change)
}
