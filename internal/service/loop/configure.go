package loop

import (
	"cmp"
	"slices"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

// A Config is the sources and targets of a Loop.
type Config struct {
	PollInterval time.Duration
	Sources      map[string]Source
	Targets      []Target
}

// A Source is a job system, and how to read it.
type Source struct {
	Reader exporter.Source
	sizing.Source
}

// A Target is a pool, as both the scaler and the exporter see it.
type Target struct {
	scaler.Target
	// Source is empty if the pool is measured elsewhere.
	Source                string
	Queues, ExcludeQueues []string
	// Claims and NamePerWorker tell its workers by name, as in sizing.Target.
	Claims        func(name string, pid int) sizing.Claim
	NamePerWorker bool
	// DryRun says that its count is only what Spillway would have set.
	DryRun bool
}

// SizedByModel says whether the target's policy follows the model's estimate.
func (t *Target) SizedByModel() bool {
	return (t.Policy.Kind == "rate" || t.Limiter != "") && t.Source != ""
}

func (t *Target) onTime() float64 {
	if !t.SizedByModel() {
		return 0
	}
	return float64(cmp.Or(t.Policy.OnTime, scaler.DefaultPolicy(t.Policy.Kind).OnTime))
}

// mostWorkers returns the highest maximum that the target ever has.
func (t *Target) mostWorkers() int {
	most := t.Policy.MaxWorkers
	for _, s := range t.Policy.Schedules {
		if s.MaxWorkers != nil {
			most = max(most, *s.MaxWorkers)
		}
		if s.MinWorkers != nil {
			most = max(most, *s.MinWorkers)
		}
	}
	return most
}

// Configure replaces the sources and targets, or returns an error and changes nothing.
// What has been learned about those that stay is kept. Calls must not overlap.
func (l *Loop) Configure(cfg Config) error {
	old, next := l.stage.Load(), &stage{Config: cfg}
	var evaluator *rules.Evaluator
	if l.opts.Evaluates && (old.Targets == nil || !slices.Equal(cfg.policies(), old.policies())) {
		var err error
		if evaluator, err = rules.NewEvaluator(rules.Options{Policies: cfg.policies(), DecisionsOnly: l.opts.DecisionsOnly, NoDecisions: l.opts.NoDecisions}); err != nil {
			return err
		}
	}
	if l.opts.Scaler != nil {
		targets := make([]scaler.Target, len(cfg.Targets))
		for i, t := range cfg.Targets {
			targets[i] = t.Target
		}
		if err := l.opts.Scaler.SetTargets(targets); err != nil {
			return err
		}
	}

	if l.opts.Measures {
		next.exporter = l.newExporter(cfg)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if old.exporter != nil {
		l.carryOver(old.exporter.Checkpoint, next.exporter.Restore)
	}
	if evaluator != nil {
		if l.evaluator != nil {
			l.carryOver(l.evaluator.Checkpoint, func(data []byte) error { return evaluator.Restore(data, 0) })
		}
		l.evaluator = evaluator
	}
	l.stage.Store(next)
	return nil
}

func (l *Loop) carryOver(checkpoint func() ([]byte, error), restore func([]byte) error) {
	data, err := checkpoint()
	if err == nil {
		err = restore(data)
	}
	if err != nil {
		l.opts.Logger.Error("Could not keep what was learned; it will be learned again", "err", err)
	}
}

// policies lists the parts of the rule file that the targets need.
func (c Config) policies() []string {
	policies := []string{}
	for _, t := range c.Targets {
		if t.Limiter != "" {
			policies = append(policies, "limiter")
		} else {
			policies = append(policies, t.Policy.Kind)
		}
	}
	slices.Sort(policies)
	return slices.Compact(policies)
}

func (l *Loop) newExporter(cfg Config) *exporter.Exporter {
	sized := sizing.Config{
		Lifetime: l.lifetime, PollInterval: cfg.PollInterval, Traffic: l.opts.Traffic,
		Sources: map[string]sizing.Source{}, Targets: map[string]sizing.Target{},
		Count: func(target string) (int, bool) { return l.counts.of(target, l.opts.Now(), cfg.PollInterval) },
	}
	sources := map[string]exporter.Source{}
	for name, s := range cfg.Sources {
		sources[name], sized.Sources[name] = s.Reader, s.Source
	}
	var targets []exporter.Target
	for _, t := range cfg.Targets {
		if t.Limiter == "" {
			targets = append(targets, exporter.Target{Name: t.Name, Source: t.Source, Queues: t.Queues, ExcludeQueues: t.ExcludeQueues})
		}
		sized.Targets[t.Name] = sizing.Target{
			Pool: t.Pool, Limiter: t.Limiter, Source: t.Source,
			Thresholds:   sizing.NewThresholds(t.Policy.LatencyThreshold, t.Policy.QueueThresholds),
			SizedByModel: t.SizedByModel(), MaySleep: t.SizedByModel() && t.Policy.MinWorkers == 0,
			OnTime: t.onTime(), MaxWorkers: t.mostWorkers(),
			DryRun: t.DryRun, Claims: t.Claims, NamePerWorker: t.NamePerWorker,
		}
	}
	e := exporter.New(sources, targets, l.opts.Logger, l.opts.Now)
	e.Configure(sized)
	return e
}
