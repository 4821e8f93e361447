package app_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/scaler"
)

const (
	fleetStep = 50 * time.Millisecond
	heartbeat = 10 * time.Second
)

// A fleet is a Sidekiq application with several queues and pools, on the test's clock.
// It shows what Redis would: exact queues, and workers as of their last heartbeat.
type fleet struct {
	mu  sync.Mutex
	now time.Time
	rng *rand.Rand

	queues   map[string]*queue
	pools    map[string]*pool
	workers  []*worker
	finished int64
	bootTime time.Duration

	// away cuts off producers, workers and Spillway alike. readTakes delays each read.
	away      bool
	readTakes time.Duration
	// slowdown gives the factor by which a job is slower when it starts beside so many others.
	slowdown func(running int) float64
	// anonymous workers have no names.
	anonymous bool
	// inSQL makes it look like a SQL queue, which shows its running jobs exactly, and no workers.
	inSQL bool
	// distort changes what a read shows.
	distort func(*exporter.Snapshot)
}

type queue struct {
	rate, due float64
	jobTime   time.Duration
	untimed   bool
	waiting   []time.Time
	// started counts its jobs, and longestWait is theirs.
	started     int
	longestWait time.Duration
}

// A pool is a provider of workers, each of which has these capsules.
type pool struct {
	fleet    *fleet
	name     string
	capsules []exporter.Capsule
	// crashes says that new workers never come up.
	crashes bool
	wanted  []*worker
	changes []change
}

type change struct {
	at      time.Time
	workers int
}

type worker struct {
	name           string
	pool           *pool
	upAt, beatAt   time.Time
	quiet, stopped bool
	jobs           []job
	unreported     int64
	// What its last heartbeat wrote.
	shown        *exporter.Worker
	shownRunning []job
}

type job struct {
	queue          string
	capsule        int
	started, until time.Time
}

func newFleet() *fleet {
	return &fleet{now: time.Now(), bootTime: 20 * time.Second, rng: rand.New(rand.NewPCG(1, 2)), queues: map[string]*queue{}, pools: map[string]*pool{}}
}

// do changes or looks at the fleet as it is now.
func (f *fleet) do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for time.Since(f.now) >= fleetStep {
		f.now = f.now.Add(fleetStep)
		f.step()
	}
	change()
}

func (f *fleet) queue(name string) *queue {
	if f.queues[name] == nil {
		f.queues[name] = &queue{jobTime: time.Second}
	}
	return f.queues[name]
}

func (f *fleet) setRate(name string, rate float64) { f.do(func() { f.queue(name).rate = rate }) }

func (f *fleet) enqueue(name string, jobs int, age time.Duration) {
	f.do(func() {
		q := f.queue(name)
		q.waiting = append(q.waiting, slices.Repeat([]time.Time{f.now.Add(-age)}, jobs)...)
	})
}

// addPool adds workers that are up, with so many threads for the queues.
func (f *fleet) addPool(name string, workers, threads int, queues ...string) *pool {
	return f.addCapsulePool(name, workers, exporter.Capsule{Queues: queues, Slots: threads})
}

func (f *fleet) addCapsulePool(name string, workers int, capsules ...exporter.Capsule) *pool {
	p := &pool{fleet: f, name: name, capsules: capsules}
	f.do(func() {
		f.pools[name] = p
		p.resize(workers, 0)
		for _, w := range p.wanted {
			f.beat(w)
		}
	})
	return p
}

func (f *fleet) step() {
	for _, name := range slices.Sorted(maps.Keys(f.queues)) {
		q := f.queues[name]
		for q.due += q.rate * fleetStep.Seconds(); q.due > 0; q.due -= f.rng.ExpFloat64() {
			if !f.away {
				q.waiting = append(q.waiting, f.now)
			}
		}
	}
	running := 0
	for _, w := range f.workers {
		before := len(w.jobs)
		w.jobs = slices.DeleteFunc(w.jobs, func(j job) bool { return !j.until.After(f.now) })
		w.unreported += int64(before - len(w.jobs))
		running += len(w.jobs)
	}
	if f.away {
		return
	}
	f.workers = slices.DeleteFunc(f.workers, func(w *worker) bool {
		if gone := w.stopped && len(w.jobs) == 0; !gone {
			return false
		}
		f.finished += w.unreported
		return true
	})
	for _, i := range f.rng.Perm(len(f.workers)) {
		if w := f.workers[i]; !f.now.Before(w.upAt) {
			if f.now.Sub(w.beatAt) >= heartbeat {
				f.beat(w)
			}
			f.fetch(w, &running)
		}
	}
}

// fetch fills a worker's free threads. It gives its queues equal weight.
func (f *fleet) fetch(w *worker, running *int) {
	for c, capsule := range w.pool.capsules {
		free := capsule.Slots
		for _, j := range w.jobs {
			if j.capsule == c {
				free--
			}
		}
		for ; free > 0 && !w.quiet; free-- {
			ready := slices.DeleteFunc(slices.Clone(capsule.Queues), func(name string) bool { return len(f.queue(name).waiting) == 0 })
			if len(ready) == 0 {
				break
			}
			name := ready[f.rng.IntN(len(ready))]
			q := f.queues[name]
			q.started, q.longestWait, q.waiting = q.started+1, max(q.longestWait, f.now.Sub(q.waiting[0])), q.waiting[1:]
			*running++
			takes := float64(q.jobTime) * (0.5 + f.rng.Float64())
			if f.slowdown != nil {
				takes *= f.slowdown(*running)
			}
			// It ends at the nearest step.
			w.jobs = append(w.jobs, job{name, c, f.now, f.now.Add(time.Duration(takes) - fleetStep/2)})
		}
	}
}

func (f *fleet) beat(w *worker) {
	f.finished, w.unreported, w.beatAt = f.finished+w.unreported, 0, f.now
	w.shown, w.shownRunning = &exporter.Worker{Busy: len(w.jobs), Quiet: w.quiet}, slices.Clone(w.jobs)
	if !f.anonymous {
		w.shown.Name, w.shown.PID = w.name, 2
	}
	for _, c := range w.pool.capsules {
		w.shown.Queues, w.shown.Slots = append(w.shown.Queues, c.Queues...), w.shown.Slots+c.Slots
	}
	if len(w.pool.capsules) > 1 {
		w.shown.Capsules = w.pool.capsules
	}
}

func (f *fleet) Read(ctx context.Context) (s exporter.Snapshot, err error) {
	var takes time.Duration
	f.do(func() {
		if s, takes = f.snapshot(), f.readTakes; f.away {
			err = errors.New("connection refused")
		}
	})
	select {
	case <-time.After(takes):
		return s, err
	case <-ctx.Done():
		return exporter.Snapshot{}, ctx.Err()
	}
}

func (f *fleet) snapshot() exporter.Snapshot {
	s := exporter.Snapshot{WorkersKnown: true, RunningKnown: true, Processed: f.finished, ProcessedKnown: true}
	queues := map[string]*exporter.Queue{}
	for name, q := range f.queues {
		queues[name] = &exporter.Queue{Name: name, Jobs: int64(len(q.waiting)), LatencyUnknown: q.untimed && len(q.waiting) > 0}
		if len(q.waiting) > 0 && !q.untimed {
			queues[name].Latency = f.now.Sub(q.waiting[0])
		}
	}
	for _, w := range f.workers {
		if w.shown == nil || f.now.Sub(w.beatAt) > 3*heartbeat {
			continue
		}
		s.Workers = append(s.Workers, *w.shown)
		running := w.shownRunning
		if f.inSQL {
			running = w.jobs
		}
		for _, j := range running {
			q := queues[j.queue]
			q.RunningJobs, q.LongestRunning = q.RunningJobs+1, max(q.LongestRunning, f.now.Sub(j.started))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		s.Queues = append(s.Queues, *queues[name])
	}
	if f.inSQL {
		s.Workers, s.WorkersKnown, s.ProcessedKnown = nil, false, false
	}
	if f.distort != nil {
		f.distort(&s)
	}
	return s
}

func (p *pool) resize(workers int, boot time.Duration) {
	f := p.fleet
	if p.crashes {
		boot = 1000 * time.Hour
	}
	for len(p.wanted) < workers {
		w := &worker{name: fmt.Sprint(p.name, ".", len(p.wanted)+1), pool: p, upAt: f.now.Add(boot)}
		p.wanted, f.workers = append(p.wanted, w), append(f.workers, w)
	}
	for _, w := range p.wanted[workers:] {
		w.quiet, w.stopped = true, true
	}
	p.wanted = p.wanted[:workers]
	p.changes = append(p.changes, change{time.Now(), workers})
}

func (p *pool) Workers(context.Context) (n int, _ error) {
	p.fleet.do(func() { n = len(p.wanted) })
	return n, nil
}

func (p *pool) ScaleUp(_ context.Context, c scaler.Change) error {
	p.fleet.do(func() { p.resize(c.Workers, p.fleet.bootTime) })
	return nil
}

func (p *pool) ScaleDown(ctx context.Context, c scaler.Change) error { return p.ScaleUp(ctx, c) }

// latencyOnly makes a read show nothing of the workers.
func latencyOnly(s *exporter.Snapshot) {
	s.Workers, s.WorkersKnown, s.ProcessedKnown, s.RunningKnown = nil, false, false, false
	for i := range s.Queues {
		s.Queues[i].RunningJobs, s.Queues[i].LongestRunning = 0, 0
	}
}
