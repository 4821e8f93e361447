// Package world is Sidekiq queues and their pools of workers on a virtual clock.
// As a Source it shows no more than Redis would, and as a Provider a pool behaves
// like a platform whose workers take time to boot and to stop.
package world

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/command/sim/load"
)

// Config describes one pool's workers and their jobs. Pools that share a queue
// must agree on Seed, JobTime, JobSpread and WarmUp.
type Config struct {
	Name string
	Seed uint64
	// Workers is how many are up at the start.
	Workers     int
	Concurrency int
	Boot        time.Duration
	Heartbeat   time.Duration
	// Price is that of one worker for an hour.
	Price float64
	// JobTime is for the jobs whose time the load does not give. Where it gives a
	// mean, JobSpread is the sigma of the log-normal times around that.
	JobTime   JobTime
	JobSpread float64
	// Queues are those that the pool serves. Nil means the one queue of a load that
	// names none, in which Late is the longest wait that counts as on time.
	Queues []Queue
	Late   time.Duration
	// WarmUp is the time from which jobs, workers and changes are scored.
	WarmUp time.Duration
}

// A JobTime draws the duration of a job that starts while running others run.
type JobTime func(rng *rand.Rand, running int) time.Duration

// LogNormal returns durations with the given mean, whose logarithm has the
// standard deviation sigma.
func LogNormal(mean time.Duration, sigma float64) JobTime {
	return func(rng *rand.Rand, _ int) time.Duration { return logNormal(rng, mean, sigma) }
}

func logNormal(rng *rand.Rand, mean time.Duration, sigma float64) time.Duration {
	d := float64(mean) * math.Exp(sigma*rng.NormFloat64()-sigma*sigma/2)
	return time.Duration(min(d, float64(load.MaxLength)))
}

func (c *Config) timeOf(j load.Job, rng *rand.Rand, running int) time.Duration {
	switch {
	case j.Exact:
		return j.Takes
	case j.Takes > 0:
		return logNormal(rng, j.Takes, c.JobSpread)
	}
	return c.JobTime(rng, running)
}

// A World is pools and the queues that they serve. Its time for each job grows with
// the number of pools, so those that share no queue are better kept in worlds apart.
// It is not safe for concurrent use, except that its pools may be resized at once.
type World struct {
	now    time.Duration
	pools  []*Pool
	queues []*queue
	// arriving has the queue whose next job comes soonest on top.
	arriving arriving
}

// NewShared returns the world at the start of the load.
func NewShared(l load.Load, pools []Config) *World {
	m, byName := &World{}, map[string]*queue{}
	for _, cfg := range pools {
		m.pools = append(m.pools, m.newPool(l, cfg, byName))
	}
	m.arriving = newArriving(m.queues)
	m.Advance(0)
	return m
}

// New returns the pool of a world that has no other.
func New(l load.Load, cfg Config) *Pool { return NewShared(l, []Config{cfg}).pools[0] }

// Pools returns the pools, in the order in which they were given.
func (m *World) Pools() []*Pool { return m.pools }

// Now returns the time since the start.
func (m *World) Now() time.Duration { return m.now }

// Advance runs the world up to the given time since the start.
func (m *World) Advance(to time.Duration) {
	for {
		pool, next := m.nextEvent()
		q, arrives := m.arriving.next()
		if min(next, arrives) > to {
			break
		}
		m.moveTo(min(next, arrives))
		if next <= arrives {
			pool.handle(pool.events.take())
			pool.dispatch()
		} else {
			m.arriving.arrive()
			q.dispatch()
		}
	}
	m.moveTo(to)
	for _, p := range m.pools {
		p.tally.observe(m.now, p.Size(), 0)
	}
	for _, q := range m.queues {
		q.tally.observe(m.now, 0, q.latency(m.now))
	}
}

func (m *World) nextEvent() (pool *Pool, at time.Duration) {
	at = load.Never
	for _, p := range m.pools {
		if len(p.events) > 0 && p.events[0].at < at {
			pool, at = p, p.events[0].at
		}
	}
	return pool, at
}

func (m *World) moveTo(now time.Duration) {
	seconds := float64(now-m.now) / float64(time.Second)
	for _, p := range m.pools {
		p.usage.BusySeconds += float64(p.running) * seconds
		p.usage.ThreadSeconds += float64(p.running+len(p.idle)) * seconds
	}
	m.now = now
}

// Read implements exporter.Source. A queue is exact, as a Redis list is.
// All that concerns workers is as old as each one's last heartbeat.
func (m *World) Read(context.Context) (exporter.Snapshot, error) { return Snapshot(m), nil }

// Snapshot is what Read would show of several worlds in one Redis.
func Snapshot(worlds ...*World) exporter.Snapshot {
	s := exporter.Snapshot{WorkersKnown: true, RunningKnown: true, ProcessedKnown: true}
	for _, m := range worlds {
		first := len(s.Queues)
		for _, q := range m.queues {
			s.Queues = append(s.Queues, exporter.Queue{Name: q.Name, Jobs: q.jobs(), Latency: q.latency(m.now)})
		}
		for _, p := range m.pools {
			s.Processed += p.processed
			for _, w := range p.workers {
				if w.up {
					s.Workers = append(s.Workers, w.shown)
				}
				for _, j := range w.shownJobs {
					q := &s.Queues[first+j.queue.index]
					q.RunningJobs++
					q.LongestRunning = max(q.LongestRunning, m.now-j.started)
				}
			}
		}
	}
	return s
}

// SoFar returns the jobs that have started late, and the worker-hours up to now.
func (m *World) SoFar() (late int64, workerHours float64) {
	for _, q := range m.queues {
		late += q.tally.late
	}
	for _, p := range m.pools {
		workerHours += p.workerSeconds() / 3600
	}
	return late, workerHours
}

// Finish closes the books. The world cannot be used afterwards.
func (m *World) Finish() *Outcome {
	var pools, queues []*Outcome
	for _, q := range m.queues {
		queues = append(queues, q.finish(m.now))
	}
	for _, p := range m.pools {
		pools = append(pools, p.finish(queues))
	}
	return Total(pools, queues)
}
