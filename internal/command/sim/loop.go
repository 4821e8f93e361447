package sim

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/service/loop"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

// A Spillway is the loop of "spillway run" around simulated targets, on a clock that the
// caller supplies.
type Spillway struct {
	loop   *loop.Loop
	scaler *scaler.Scaler
	every  time.Duration
	// drains and budgeted say whether any target does, or is.
	drains, budgeted bool
	// decided holds the decisions of the present tick, and held the time for which a
	// budget has kept a target from growing. Both are by target.
	decided map[string]func() []scaler.Result
	held    map[string]time.Duration
}

// These are the names of a Setup's source and target.
const onlySource, onlyTarget = "jobs", "worker"

// A Setup is the one target of a Spillway.
type Setup struct {
	Source   exporter.Source
	Provider scaler.Provider
	Policy   scaler.Policy
	Drain    drain.Config
	Budgets  []scaler.Budget
	// Limiter drives the target in place of the source's queues, if it is set.
	Limiter string
	Now     func() time.Time
	// Every is the time between two calls of Tick.
	Every time.Duration
	// Alerts says that the alerts for people are evaluated too.
	Alerts bool
}

// NewSpillway wires a source and a provider to a policy.
func NewSpillway(setup Setup) (*Spillway, error) {
	return newSpillway(setup.Now, setup.Alerts, loop.Config{
		PollInterval: setup.Every,
		Sources:      map[string]loop.Source{onlySource: {Reader: setup.Source}},
		Targets: []loop.Target{{Source: onlySource, Target: scaler.Target{
			Name: onlyTarget, Limiter: setup.Limiter, Policy: setup.Policy, Provider: setup.Provider, Pool: "simulated", Drain: setup.Drain, Budgets: setup.Budgets,
		}}},
	})
}

// spillway is the controlFunc of one of Spillway's policies.
func (o Options) spillway(kind string) controlFunc {
	return func(s *site) (driver, error) {
		cfg := loop.Config{PollInterval: o.Tick, Sources: map[string]loop.Source{}}
		for name, source := range s.sources() {
			cfg.Sources[name] = loop.Source{Reader: source}
		}
		for _, p := range s.pools {
			t := loop.Target{Source: p.sourceName(), Target: p.target(p.policyFor(kind, s.load))}
			t.Provider, t.Drain = p.model, drain.Config{Timeout: p.DrainTimeout, System: p.model}
			if s.load.Queues() != nil {
				t.Queues, t.ExcludeQueues, t.NamePerWorker = p.Queues, p.ExcludeQueues, true
				t.Claims = func(name string, _ int) sizing.Claim {
					if p.model.Owns(name) {
						return sizing.Own
					}
					return sizing.Foreign
				}
			}
			cfg.Targets = append(cfg.Targets, t)
		}
		return newSpillway(func() time.Time { return startOf(s.load).Add(s.now()) }, false, cfg)
	}
}

func (p Pool) target(policy scaler.Policy) scaler.Target {
	return scaler.Target{Name: p.Name, Pool: "simulated:" + p.Name, Policy: policy, Budgets: p.Budgets}
}

func newScaler(now func() time.Time) *scaler.Scaler {
	return scaler.New(scaler.Options{Store: &store.Memory{}, Logger: slog.New(slog.DiscardHandler), Now: now})
}

func newSpillway(now func() time.Time, alerts bool, cfg loop.Config) (*Spillway, error) {
	s := &Spillway{scaler: newScaler(now), every: cfg.PollInterval, decided: map[string]func() []scaler.Result{}, held: map[string]time.Duration{}}
	for _, t := range cfg.Targets {
		s.drains, s.budgeted = s.drains || t.Drain.Timeout > 0, s.budgeted || len(t.Budgets) > 0
	}
	s.loop = loop.New(loop.Options{
		Measures: true, Evaluates: true, DecisionsOnly: !alerts, Scaler: s.scaler, Logger: slog.New(slog.DiscardHandler), Now: now,
		Dispatch: func(target string, handle func() []scaler.Result) { s.decided[target] = handle },
	})
	return s, s.loop.Configure(cfg)
}

// Tick measures, decides and acts once. It returns the alerts for people that fire.
func (s *Spillway) Tick(ctx context.Context) ([]rules.Alert, error) {
	_, alerts, err := s.tick(ctx)
	return alerts, err
}

func (s *Spillway) tick(ctx context.Context) (loop.Reading, []rules.Alert, error) {
	s.scaler.Sync(ctx)
	reading, alerts, err := s.loop.Tick(ctx, time.Minute)
	// In a fixed order, since the first to ask gets what is free in a budget.
	for _, target := range slices.Sorted(maps.Keys(s.decided)) {
		s.decided[target]()
	}
	clear(s.decided)
	return reading, alerts, err
}

// between does what "spillway run" does between two ticks, where that matters: a drain goes on.
func (s *Spillway) between(ctx context.Context) {
	if s.drains {
		s.scaler.Sync(ctx)
	}
}

func (s *Spillway) interval() time.Duration { return s.every }

func (s *Spillway) act(ctx context.Context) error {
	reading, _, err := s.tick(ctx)
	if err != nil {
		return err
	}
	for name, err := range reading.SourceErrs { // A run on a source that fails would say nothing.
		return fmt.Errorf("source %s: %w", name, err)
	}
	if s.budgeted {
		for _, status := range s.scaler.Status() {
			if status.BudgetHold != nil {
				s.held[status.Name] += s.every
			}
		}
	}
	return nil
}
