package sim

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

const targetName = "worker"

// A Loop is Spillway itself, for one target: the exporter, the shipped rules and
// the scaler, on a clock that the caller supplies.
type Loop struct {
	exporter  *exporter.Exporter
	evaluator *rules.Evaluator
	scaler    *scaler.Scaler
	now       func() time.Time
}

// NewLoop wires a source and a provider to a policy. With forPeople, the alerts
// that decide nothing are evaluated too.
func NewLoop(source exporter.Source, provider scaler.Provider, policy scaler.Policy, now func() time.Time, forPeople bool) (*Loop, error) {
	quiet := slog.New(slog.DiscardHandler)
	evaluator, err := rules.NewEvaluator(rules.Options{Policies: []string{policy.Kind}, DecisionsOnly: !forPeople})
	if err != nil {
		return nil, err
	}
	l := &Loop{
		exporter:  exporter.New(map[string]exporter.Source{"jobs": source}, []exporter.Target{{Name: targetName, Source: "jobs"}}, quiet, now),
		evaluator: evaluator,
		scaler:    scaler.New(scaler.Options{Store: &store.Memory{}, Logger: quiet, Now: now}),
		now:       now,
	}
	return l, l.scaler.SetTargets([]scaler.Target{{Name: targetName, Policy: policy, Provider: provider, Pool: "simulated"}})
}

// Tick measures, decides and acts once. It returns the alerts that fired.
func (l *Loop) Tick(ctx context.Context) ([]rules.Alert, error) {
	l.scaler.Sync(ctx)
	// A source that fails is part of what the rules are shown.
	reading, _ := l.exporter.Read(ctx)
	registry := prometheus.NewRegistry()
	if err := errors.Join(registry.Register(reading), registry.Register(l.scaler)); err != nil {
		return nil, err
	}
	metrics, err := registry.Gather()
	if err != nil {
		return nil, err
	}
	alerts, err := l.evaluator.Tick(ctx, l.now(), metrics)
	for _, a := range alerts {
		l.scaler.Handle(ctx, a.Labels, a.Annotations)
	}
	return alerts, err
}

// shipped lets a Loop size the model.
type shipped struct {
	*Loop
	every time.Duration
}

func (s shipped) interval() time.Duration { return s.every }

func (s shipped) act(ctx context.Context, _ *world.World) error {
	_, err := s.Tick(ctx)
	return err
}
