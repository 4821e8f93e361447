package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/loop"
	"github.com/spillway/spillway/internal/service/notify"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/scaler"
)

// parts are what a reload replaces.
type parts struct {
	cfg       *config.Config
	sources   map[string]*part[exporter.Source]
	providers map[string]*part[scaler.Provider]
	// drainSources are by target.
	drainSources map[string]*part[exporter.Source]
	loop         loop.Config
	watchers     *status.Watchers
	receivers    []*notify.Receiver
}

// A part outlives a reload that leaves its settings alone, so that connections
// stay open and local workers keep running.
type part[T comparable] struct {
	it       T
	settings string
	started  bool
}

func keepOrMake[T comparable](old *part[T], p config.Part, create func() (T, error)) (*part[T], error) {
	settings := p.Kind + p.Settings.Fingerprint()
	if old != nil && old.settings == settings {
		return old, nil
	}
	it, err := create()
	return &part[T]{it: it, settings: settings}, err
}

func (a *App) build(next, old *parts) error {
	next.loop = loop.Config{PollInterval: next.cfg.PollInterval, Sources: map[string]loop.Source{}}
	next.sources, next.providers = map[string]*part[exporter.Source]{}, map[string]*part[scaler.Provider]{}
	next.drainSources = map[string]*part[exporter.Source]{}
	if a.opts.Exporter {
		if err := a.buildSources(next, old); err != nil {
			return err
		}
	}
	refresh := refreshIntervals(next.cfg.Targets)
	for i, c := range next.cfg.Targets {
		t := loop.Target{
			Target: scaler.Target{
				Name: c.Name, Policy: c.Policy, Limiter: c.Limiter, Budgets: c.Budgets,
				Pool: c.Provider.PoolName(), Local: c.Provider.Pool.Local, Refresh: refresh[i],
			},
			Source: c.Source, Queues: c.Queues, ExcludeQueues: c.ExcludeQueues,
			DryRun: c.Provider.LogsOnly || a.opts.DryRun,
		}
		if a.scaler != nil {
			if err := a.buildProvider(&t.Target, c, next, old); err != nil {
				return err
			}
		}
		t.Claims, t.NamePerWorker = workerClaims(c, t.Provider)
		if err := a.buildDrain(&t, c, next, old); err != nil {
			return err
		}
		next.loop.Targets = append(next.loop.Targets, t)
	}
	return nil
}

func (a *App) buildSources(next, old *parts) error {
	for _, s := range next.cfg.Sources {
		p, err := keepOrMake(old.sources[s.Name], s.Part, func() (exporter.Source, error) { return a.opts.Kinds.NewSource(s.Kind, s.Settings) })
		if err != nil {
			return err
		}
		next.sources[s.Name] = p
		next.loop.Sources[s.Name] = loop.Source{
			Reader: p.it, Source: sizing.Source{Interval: s.ReadInterval, Timeout: s.ReadTimeout, SlotsPerQueue: s.SlotsPerQueue, Coarse: s.Coarse},
		}
	}
	return nil
}

func (a *App) buildProvider(t *scaler.Target, c config.Target, next, old *parts) (err error) {
	if c.Provider.LogsOnly {
		t.PretendWorkers, err = loggedWorkers(c.Provider.Settings)
		return err
	}
	p, err := keepOrMake(old.providers[c.Name], c.Provider.Part, func() (scaler.Provider, error) { return a.newProvider(c) })
	if err != nil {
		return err
	}
	next.providers[c.Name], t.Provider = p, p.it
	t.Inherit = a.webhookDBEvent(next.cfg, c)
	// A kind that does not describe its pool is told from another by its settings.
	if c.Provider.Pool.Name == "" && !c.Provider.Pool.Local {
		t.Identity = c.Provider.Kind + c.Provider.Settings.FingerprintWithoutCredentials()
	}
	return nil
}

// loggedWorkers returns the count that a target without a provider starts from.
func loggedWorkers(s setting.Section) (int, error) {
	settings := kinds.LogSettings{Workers: 1}
	if err := setting.Decode(s, &settings); err != nil {
		return 0, err
	} else if settings.Workers < 0 {
		return 0, s.Wrap(setting.Invalid("workers", settings.Workers, "0 or more"))
	}
	return settings.Workers, nil
}

func (a *App) newProvider(t config.Target) (scaler.Provider, error) {
	p, err := a.opts.Kinds.NewProvider(t.Provider.Kind, t.Provider.Settings, a.opts.Logger.With("target", t.Name))
	if err != nil && a.mode == scaler.Disabled && t.Provider.Pool.Unconfigured {
		return &unusable{err}, nil // An app that has scaling switched off often has no token either.
	}
	if sharer, ok := p.(pace.Sharer); ok {
		sharer.SharePacer(&a.pacer)
	}
	return p, err
}

// unusable is a provider whose settings are incomplete.
type unusable struct{ err error }

func (u *unusable) Workers(context.Context) (int, error)           { return 0, u.err }
func (u *unusable) ScaleUp(context.Context, scaler.Change) error   { return u.err }
func (u *unusable) ScaleDown(context.Context, scaler.Change) error { return u.err }

// refreshIntervals returns how often each target's count may be read, so that the
// pools which share a rate limit keep to it together. It is 0 where there is none.
func refreshIntervals(targets []config.Target) []time.Duration {
	byScope := map[string]time.Duration{}
	for _, t := range targets {
		for _, limit := range t.Provider.Pool.RateLimits {
			byScope[limit.Scope] += limit.Interval
		}
	}
	intervals := make([]time.Duration, len(targets))
	for i, t := range targets {
		for _, limit := range t.Provider.Pool.RateLimits {
			intervals[i] = max(intervals[i], byScope[limit.Scope])
		}
	}
	return intervals
}

// startProviders starts those that run something, unless this process never acts.
func (a *App) startProviders(next *parts) error {
	var errs []error
	for name, p := range next.providers {
		if starter, ok := p.it.(interface{ Start() error }); ok && !p.started && a.mode == scaler.Active {
			p.started = true
			if err := starter.Start(); err != nil {
				errs = append(errs, fmt.Errorf("start the provider of the target %s: %w", name, err))
			}
		}
	}
	return errors.Join(errs...)
}

// closeExcept closes the sources and providers that keep does not share.
func (p *parts) closeExcept(keep *parts) {
	var wg sync.WaitGroup
	closeParts(&wg, p.sources, keep.sources)
	closeParts(&wg, p.drainSources, keep.drainSources)
	closeParts(&wg, p.providers, keep.providers)
	wg.Wait()
}

func closeParts[T comparable](wg *sync.WaitGroup, all, keep map[string]*part[T]) {
	for name, p := range all {
		if c, ok := any(p.it).(io.Closer); ok && keep[name] != p {
			wg.Go(func() { _ = c.Close() })
		}
	}
}
