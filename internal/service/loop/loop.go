// Package loop is Spillway's control loop: read the sources, estimate what each pool
// needs, evaluate the rules, and hand their decisions to the scaler. The commands
// run, check and simulate all turn this one loop, each on its own clock.
package loop

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

// Options are what a Loop keeps for its whole life.
type Options struct {
	// Measures says that it reads the sources, and Evaluates that it runs the rules.
	Measures, Evaluates bool
	// DecisionsOnly leaves out the alerts for people.
	DecisionsOnly bool
	// NoDecisions leaves out all other alerts.
	NoDecisions bool
	// Scaler is nil in a process that only measures.
	Scaler *scaler.Scaler
	// Dispatch is given each target's decisions as a function that carries them out. It
	// may call that at once, later or never. Nil means at once.
	Dispatch func(target string, handle func() []scaler.Result)

	// Checkpoints keeps what has been learned. It may be nil. It is only read unless Saves.
	Checkpoints scaler.Store
	Saves       bool

	// Traffic, if set, is given what each tick shows of each source's load.
	Traffic func(sizing.Traffic)

	// Collectors are published with the loop's own metrics.
	Collectors []prometheus.Collector
	Logger     *slog.Logger
	Now        func() time.Time
}

// A Loop is safe for concurrent use, but calls of Tick must not overlap.
type Loop struct {
	opts Options
	// lifetime ends with Close, and with it the reads that are under way.
	lifetime context.Context
	cancel   context.CancelFunc

	stage    atomic.Pointer[stage]
	counts   counts
	saver    saver
	gatherer tickGatherer

	// mu guards the evaluator, and the time of its last evaluation.
	mu        sync.Mutex
	evaluator *rules.Evaluator
	tickedAt  time.Time
}

// A stage is what a new configuration replaces.
type stage struct {
	Config
	// exporter is nil unless the loop measures.
	exporter *exporter.Exporter
}

// New returns a Loop with no sources and no targets. Close must be called on it.
func New(opts Options) *Loop {
	if opts.Dispatch == nil {
		opts.Dispatch = func(_ string, handle func() []scaler.Result) { handle() }
	}
	l := &Loop{opts: opts}
	l.lifetime, l.cancel = context.WithCancel(context.Background())
	l.stage.Store(&stage{})
	return l
}

// Close ends the reads that are under way.
func (l *Loop) Close() { l.cancel() }

// A Reading is the product's metrics at one moment.
type Reading struct {
	At         time.Time
	Families   []*dto.MetricFamily
	SourceErrs map[string]error
}

// Scrape reads the sources, waiting at most for the timeout, and adds the scaler's
// metrics. It changes no estimate.
func (l *Loop) Scrape(ctx context.Context, timeout time.Duration) Reading {
	return l.read(ctx, timeout, (*exporter.Exporter).Read, gatherChecked)
}

// Tick turns the loop once. It returns what it read, and the alerts for people that fire.
// A rule that fails gives an error, and the others still count.
func (l *Loop) Tick(ctx context.Context, readTimeout time.Duration) (Reading, []rules.Alert, error) {
	r := l.read(ctx, readTimeout, (*exporter.Exporter).Observe, l.gatherer.gather)
	if err := ctx.Err(); err != nil {
		return r, nil, err
	}
	alerts, err := l.evaluate(ctx, r.Families)

	var forPeople []rules.Alert
	decisions := map[string][]rules.Alert{}
	for _, alert := range alerts {
		if target := alert.Labels["target"]; alert.Labels["spillway_action"] != "" {
			decisions[target] = append(decisions[target], alert)
		} else if alert.Labels["severity"] != "" {
			forPeople = append(forPeople, alert)
		}
	}
	for target, alerts := range decisions {
		l.opts.Dispatch(target, func() (results []scaler.Result) {
			for _, alert := range alerts {
				results = append(results, l.opts.Scaler.Handle(ctx, alert.Labels, alert.Annotations))
			}
			return results
		})
	}
	return r, forPeople, err
}

type (
	readFunc   func(*exporter.Exporter, context.Context) (prometheus.Collector, map[string]error)
	gatherFunc func([]prometheus.Collector) ([]*dto.MetricFamily, error)
)

func (l *Loop) read(ctx context.Context, timeout time.Duration, read readFunc, gather gatherFunc) Reading {
	r := Reading{At: l.opts.Now()}
	collectors := slices.Clone(l.opts.Collectors)
	if l.opts.Scaler != nil {
		l.counts.set(r.At, l.opts.Scaler.Status())
		collectors = append(collectors, l.opts.Scaler)
	}
	if e := l.stage.Load().exporter; e != nil {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		var measured prometheus.Collector
		measured, r.SourceErrs = read(e, ctx)
		collectors = append(collectors, measured)
	}
	var err error
	if r.Families, err = gather(collectors); err != nil {
		l.opts.Logger.Error("Some metrics were dropped", "err", err)
	}
	return r
}

func (l *Loop) evaluate(ctx context.Context, metrics []*dto.MetricFamily) ([]rules.Alert, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tickedAt = l.opts.Now()
	if l.evaluator == nil {
		return nil, nil
	}
	return l.evaluator.Tick(ctx, l.tickedAt, metrics)
}

// TickedAt returns the time of the last evaluation.
func (l *Loop) TickedAt() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tickedAt
}

// Pending returns the names of the alerts that hold, but have not yet lasted long enough to fire.
func (l *Loop) Pending() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.evaluator == nil {
		return nil
	}
	return l.evaluator.Pending(l.tickedAt)
}

// Recorded returns what a selector finds among the rules' results, by target. It is
// empty if the rules run elsewhere.
func (l *Loop) Recorded(selector string) map[string]float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.evaluator == nil {
		return nil
	}
	found, err := l.evaluator.Recorded(selector)
	if err != nil {
		l.opts.Logger.Error("Cannot look up a rule's result", "selector", selector, "err", err)
	}
	return found
}
