package world

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/scaler"
)

// LimiterName is that of the limiter in each process of a Web.
const LimiterName = "web"

// A Web is a pool of web processes behind a router that chooses among them at random. Each
// has a real limiter, whose target is Config.Late. A request is a job of the load, and is
// late if it is refused, or answered after that. A Web is not safe for concurrent use.
type Web struct {
	// Observe makes the limiters of the processes that start from now on refuse nothing.
	Observe bool

	cfg Config
	// Apart, so that all policies meet the same requests.
	jobTimes, routes *rand.Rand
	now              time.Duration
	arrivals         *load.Arrivals

	pool     []*webProcess // oldest first, so those that have booted come first
	launches int
	tally    tally
	// slowest is the longest answer since the last Advance.
	slowest time.Duration
}

type webProcess struct {
	name            string
	launched, ready time.Duration
	limiter         *overload.Limiter
	// now is its limiter's clock, which stops at each answer to record it.
	now time.Duration
	// free is when each thread is, and answers are those still to be given. Both are in order of time.
	free    []time.Duration
	answers []answer
}

type answer struct {
	at     time.Duration
	ticket *overload.Ticket
}

// NewWeb returns the pool at the start of the load.
func NewWeb(l load.Load, cfg Config) (*Web, error) {
	w := &Web{
		cfg: cfg, jobTimes: rand.New(rand.NewPCG(cfg.Seed, 1)), routes: rand.New(rand.NewPCG(cfg.Seed, 2)),
		arrivals: l.Arrivals(cfg.Seed), tally: newTally(l.Length(), cfg.Late, cfg.WarmUp),
	}
	return w, w.launch(cfg.Workers, 0)
}

// launch starts processes until there are so many.
func (w *Web) launch(workers int, boot time.Duration) (err error) {
	for len(w.pool) < workers && err == nil {
		w.launches++
		p := &webProcess{
			name: "web." + strconv.Itoa(w.launches), launched: w.now, ready: w.now + boot, now: w.now + boot,
			free: make([]time.Duration, w.cfg.Concurrency),
		}
		p.limiter, err = overload.New(overload.Config{
			Name: LimiterName, TargetLatency: w.cfg.Late, Observe: w.Observe, Now: func() time.Time { return time.Unix(0, int64(p.now)) },
		})
		w.pool = append(w.pool, p)
	}
	return err
}

// stop removes the newest processes until there are so many. They finish their requests first.
func (w *Web) stop(workers int) {
	for _, p := range w.pool[workers:] {
		w.tally.workerSeconds += w.tally.scored(p.launched, w.now).Seconds()
	}
	w.pool = w.pool[:workers]
}

// Deploy replaces every process at once with one that has booted, and knows nothing.
func (w *Web) Deploy() error {
	workers := len(w.pool)
	w.stop(0)
	return w.launch(workers, 0)
}

// Now returns the time since the start.
func (w *Web) Now() time.Duration { return w.now }

// Advance runs the pool up to the given time since the start.
func (w *Web) Advance(to time.Duration) {
	for ; w.arrivals.At <= to; w.arrivals.Next() {
		w.now = w.arrivals.At
		w.tally.arrive(w.now)
		w.serve(w.cfg.timeOf(w.arrivals.Job, w.jobTimes, 0))
	}
	w.now = to
	w.tally.observe(to, len(w.pool), w.slowest)
	w.slowest = 0
}

func (w *Web) booted() []*webProcess {
	if i := slices.IndexFunc(w.pool, func(p *webProcess) bool { return p.ready > w.now }); i >= 0 {
		return w.pool[:i]
	}
	return w.pool
}

func (w *Web) serve(takes time.Duration) {
	if up := w.booted(); len(up) > 0 {
		if at, admitted := up[w.routes.IntN(len(up))].admit(w.now, takes); admitted {
			w.tally.wait(w.now, at)
			w.slowest = max(w.slowest, at-w.now)
			return
		}
	}
	w.tally.refuse(w.now)
}

// admit returns when a request will be answered. Requests wait for a thread in the order in which they came.
func (p *webProcess) admit(now, takes time.Duration) (at time.Duration, admitted bool) {
	p.answerUntil(now)
	ticket, ok := p.limiter.Admit(overload.Normal)
	if !ok {
		return 0, false
	}
	at = max(p.free[0], now) + takes
	thread, _ := slices.BinarySearch(p.free[1:], at)
	copy(p.free, p.free[1:thread+1])
	p.free[thread] = at
	i, _ := slices.BinarySearchFunc(p.answers, at, func(a answer, at time.Duration) int { return int(a.at - at) })
	p.answers = slices.Insert(p.answers, i, answer{at, &ticket})
	return at, true
}

func (p *webProcess) answerUntil(now time.Duration) {
	for ; len(p.answers) > 0 && p.answers[0].at <= now; p.answers = p.answers[1:] {
		p.now = p.answers[0].at
		p.answers[0].ticket.Record(overload.Done)
	}
	p.now = now
}

// Read returns what a source of kind overload would.
func (w *Web) Read(context.Context) (exporter.Snapshot, error) {
	metrics := make(chan prometheus.Metric, 64)
	go func() {
		defer close(metrics)
		for _, p := range w.booted() {
			p.answerUntil(w.now)
			prometheus.WrapCollectorWith(prometheus.Labels{"replica": p.name}, p.limiter).Collect(metrics)
		}
	}()
	var s exporter.Snapshot
	for m := range metrics {
		s.Metrics = append(s.Metrics, m)
	}
	return s, nil
}

// Close does nothing.
func (w *Web) Close() error { return nil }

// Workers returns the count, with the processes that boot.
func (w *Web) Workers(context.Context) (int, error) { return len(w.pool), nil }

// ScaleUp starts processes, which serve once they have booted.
func (w *Web) ScaleUp(_ context.Context, c scaler.Change) error {
	w.tally.change(w.now, c.Workers)
	return w.launch(c.Workers, w.cfg.Boot)
}

// ScaleDown stops the newest processes.
func (w *Web) ScaleDown(_ context.Context, c scaler.Change) error {
	w.tally.change(w.now, c.Workers)
	w.stop(min(c.Workers, len(w.pool)))
	return nil
}

// Finish closes the books. The pool cannot be used afterwards.
func (w *Web) Finish() *Outcome {
	w.stop(0)
	o := w.tally.outcome(w.cfg.Name, w.now, w.cfg.Price)
	o.FirstWorkers = w.cfg.Workers
	return o
}
