// Package world is a Sidekiq queue and its pool of workers on a virtual clock.
// As a Source it shows no more than Redis would, and as a Provider it behaves
// like a platform whose workers take time to boot and to stop.
package world

import (
	"container/heap"
	"math"
	"math/rand/v2"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
)

// stopTimeout is how long Sidekiq lets a stopping worker finish its jobs.
const stopTimeout = 25 * time.Second

// Config describes the workers and their jobs.
type Config struct {
	Seed uint64
	// Workers is how many are up at the start.
	Workers     int
	Concurrency int
	Boot        time.Duration
	Heartbeat   time.Duration
	JobTime     JobTime
	// Late is the longest wait that counts as on time.
	Late time.Duration
	// WarmUp is the time from which jobs, workers and changes are scored.
	WarmUp time.Duration
}

// A JobTime draws the duration of a job that starts while running others run.
type JobTime func(rng *rand.Rand, running int) time.Duration

// LogNormal returns durations with the given mean, whose logarithm has the
// standard deviation sigma.
func LogNormal(mean time.Duration, sigma float64) JobTime {
	return func(rng *rand.Rand, _ int) time.Duration {
		d := float64(mean) * math.Exp(sigma*rng.NormFloat64()-sigma*sigma/2)
		return time.Duration(min(d, float64(load.MaxLength)))
	}
}

// A World is one queue and one pool. It is not safe for concurrent use.
type World struct {
	cfg Config
	rng *rand.Rand // for job times only, so that all policies meet the same jobs
	now time.Duration

	// The queue is the returned jobs, then those from head up to tail.
	head, tail *load.Arrivals
	waiting    int64
	returned   []job

	pool      []*worker // wanted by the platform, oldest first
	workers   []*worker // with a process, be it booting or stopping
	idle      []*worker // one entry for each waiting thread, longest wait first
	launches  int
	running   int
	processed int64 // as Redis has it
	events    events

	usage Usage
	tally tally
}

type job struct {
	enqueued, started, takes time.Duration
}

// New returns the model at the start of the load.
func New(l load.Load, cfg Config) *World {
	m := &World{
		cfg:   cfg,
		rng:   rand.New(rand.NewPCG(cfg.Seed, 1)),
		head:  l.Arrivals(cfg.Seed),
		tail:  l.Arrivals(cfg.Seed),
		tally: newTally(l.Length(), cfg.Late, cfg.WarmUp),
	}
	for range cfg.Workers {
		m.launch(0)
	}
	m.Advance(0)
	return m
}

// Now returns the time since the start.
func (m *World) Now() time.Duration { return m.now }

// Advance runs the model up to the given time since the start.
func (m *World) Advance(to time.Duration) {
	for {
		next := load.Never
		if len(m.events) > 0 {
			next = m.events[0].at
		}
		if min(next, m.tail.At) > to {
			break
		}
		if next <= m.tail.At {
			m.moveTo(next)
			m.handle(m.events.take())
		} else {
			m.moveTo(m.tail.At)
			m.tally.arrive(m.now)
			m.waiting++
			m.tail.Next()
		}
		m.dispatch()
	}
	m.moveTo(to)
	m.tally.observe(m.now, len(m.pool), m.Latency())
}

// Usage is the time that all threads have been up, and the part of it that they were busy.
type Usage struct{ ThreadSeconds, BusySeconds float64 }

// Usage returns the totals since the start.
func (m *World) Usage() Usage { return m.usage }

func (m *World) moveTo(now time.Duration) {
	seconds := float64(now-m.now) / float64(time.Second)
	m.usage.BusySeconds += float64(m.running) * seconds
	m.usage.ThreadSeconds += float64(m.running+len(m.idle)) * seconds
	m.now = now
}

// Jobs returns how many jobs wait.
func (m *World) Jobs() int64 { return m.waiting + int64(len(m.returned)) }

// Latency returns the age of the job that is next in line.
func (m *World) Latency() time.Duration {
	switch {
	case len(m.returned) > 0:
		return m.now - m.returned[len(m.returned)-1].enqueued
	case m.waiting > 0:
		return m.now - m.head.At
	}
	return 0
}

// dispatch hands waiting jobs to waiting threads.
func (m *World) dispatch() {
	for m.Jobs() > 0 && len(m.idle) > 0 {
		w := m.idle[0]
		m.idle = m.idle[1:]
		j := m.fetch()
		j.started = m.now
		m.running++
		m.events.add(event{at: m.now + j.takes, kind: jobDone, worker: w, thread: w.hold(j)})
	}
}

func (m *World) fetch() job {
	if last := len(m.returned) - 1; last >= 0 {
		j := m.returned[last]
		m.returned = m.returned[:last]
		return j
	}
	j := job{enqueued: m.head.At, takes: m.cfg.JobTime(m.rng, m.running)}
	m.tally.wait(j.enqueued, m.now)
	m.waiting--
	m.head.Next()
	return j
}

type eventKind uint8

const (
	booted eventKind = iota
	heartbeat
	jobDone
	timedOut
)

type event struct {
	at     time.Duration
	worker *worker
	thread int
	kind   eventKind
}

// events is a heap, soonest first. There is an event for each job, so add and
// take keep them out of the interface values of heap.Push and heap.Pop.
type events []event

func (e *events) Len() int           { return len(*e) }
func (e *events) Less(i, j int) bool { return (*e)[i].at < (*e)[j].at }
func (e *events) Swap(i, j int)      { (*e)[i], (*e)[j] = (*e)[j], (*e)[i] }
func (e *events) Push(any)           { *e = append(*e, event{at: load.Never}) }
func (e *events) Pop() any           { *e = (*e)[:len(*e)-1]; return nil }

func (e *events) add(ev event) {
	heap.Push(e, nil)
	last := len(*e) - 1
	(*e)[last] = ev
	heap.Fix(e, last)
}

func (e *events) take() event {
	ev := (*e)[0]
	heap.Pop(e)
	return ev
}
