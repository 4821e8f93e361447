package sim

import (
	"context"
	"log/slog"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/internal/service/loop"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

// A Spillway is the loop of "spillway run" around one target, on a clock that the
// caller supplies.
type Spillway struct {
	loop   *loop.Loop
	scaler *scaler.Scaler
	every  time.Duration
	drains bool
}

// A Setup is the one target of a Spillway.
type Setup struct {
	Source   exporter.Source
	Provider scaler.Provider
	Policy   scaler.Policy
	Drain    drain.Config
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
	quiet := slog.New(slog.DiscardHandler)
	s := &Spillway{scaler: scaler.New(scaler.Options{Store: &store.Memory{}, Logger: quiet, Now: setup.Now}), every: setup.Every, drains: setup.Drain.Timeout > 0}
	s.loop = loop.New(loop.Options{Measures: true, Evaluates: true, DecisionsOnly: !setup.Alerts, Scaler: s.scaler, Logger: quiet, Now: setup.Now})
	return s, s.loop.Configure(loop.Config{
		PollInterval: setup.Every,
		Sources:      map[string]loop.Source{"jobs": {Reader: setup.Source}},
		Targets: []loop.Target{{
			Source: "jobs", Target: scaler.Target{Name: "worker", Limiter: setup.Limiter, Policy: setup.Policy, Provider: setup.Provider, Pool: "simulated", Drain: setup.Drain},
		}},
	})
}

// Tick measures, decides and acts once. It returns the alerts for people that fire.
func (s *Spillway) Tick(ctx context.Context) ([]rules.Alert, error) {
	s.scaler.Sync(ctx)
	_, alerts, err := s.loop.Tick(ctx, time.Minute)
	return alerts, err
}

// between does what "spillway run" does between two ticks, where that matters: a drain goes on.
func (s *Spillway) between(ctx context.Context) {
	if s.drains {
		s.scaler.Sync(ctx)
	}
}

func (s *Spillway) interval() time.Duration { return s.every }

func (s *Spillway) act(ctx context.Context, _ *world.World) error {
	_, err := s.Tick(ctx)
	return err
}
