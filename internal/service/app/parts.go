package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

// parts are what a reload replaces.
type parts struct {
	cfg       *config.Config
	sources   map[string]*part[exporter.Source]
	providers map[string]*part[scaler.Provider]
	exporter  *exporter.Exporter
	targets   []scaler.Target
	watchers  *status.Watchers
	// evaluator runs the rules of policies. It is nil with --evaluator=external.
	evaluator *rules.Evaluator
	policies  []string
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
	if a.opts.Exporter {
		if err := a.buildExporter(next, old); err != nil {
			return err
		}
	}
	if a.scaler == nil {
		return nil
	}
	if err := a.buildTargets(next, old); err != nil || a.opts.Evaluator == External {
		return err
	}

	next.policies = []string{}
	for _, t := range next.cfg.Targets {
		if t.Limiter != "" {
			next.policies = append(next.policies, "limiter")
		} else {
			next.policies = append(next.policies, t.Policy.Kind)
		}
	}
	slices.Sort(next.policies)
	next.policies = slices.Compact(next.policies)
	var err error
	if next.evaluator = old.evaluator; next.evaluator == nil || !slices.Equal(next.policies, old.policies) {
		next.evaluator, err = rules.NewEvaluator(rules.Options{Policies: next.policies})
	}
	return err
}

func (a *App) buildExporter(next, old *parts) error {
	next.sources = map[string]*part[exporter.Source]{}
	sources := map[string]exporter.Source{}
	for _, s := range next.cfg.Sources {
		p, err := keepOrMake(old.sources[s.Name], s.Part, func() (exporter.Source, error) { return a.opts.Kinds.NewSource(s.Part) })
		if err != nil {
			return err
		}
		next.sources[s.Name], sources[s.Name] = p, p.it
	}
	var targets []exporter.Target
	for _, t := range next.cfg.Targets {
		if t.Limiter == "" {
			targets = append(targets, exporter.Target{Name: t.Name, Source: t.Source, Queues: t.Queues, ExcludeQueues: t.ExcludeQueues})
		}
	}
	next.exporter = exporter.New(sources, targets, a.opts.Logger, a.opts.Now)
	return nil
}

func (a *App) buildTargets(next, old *parts) error {
	next.providers = map[string]*part[scaler.Provider]{}
	owners := map[string]string{}
	for _, t := range next.cfg.Targets {
		target := scaler.Target{Name: t.Name, Policy: t.Policy, Limiter: t.Limiter, Pool: pool(t.Provider), Local: t.Provider.Kind == "process"}
		if other := owners[target.Pool]; other != "" && target.Pool != t.Provider.Kind {
			return t.Provider.Settings.Wrap(fmt.Errorf("the target %s scales %s too, and each would undo the other's changes", other, target.Pool))
		}
		owners[target.Pool] = t.Name

		if t.Provider.Kind == "log" {
			pretend := struct {
				Workers int `yaml:"workers"`
			}{Workers: 1}
			if err := setting.Decode(t.Provider.Settings, &pretend); err != nil {
				return err
			} else if pretend.Workers < 0 {
				return t.Provider.Settings.Wrap(setting.Invalid("workers", pretend.Workers, "0 or more"))
			}
			target.PretendWorkers = pretend.Workers
		} else {
			p, err := keepOrMake(old.providers[t.Name], t.Provider, func() (scaler.Provider, error) { return a.newProvider(t) })
			if err != nil {
				return err
			}
			next.providers[t.Name], target.Provider = p, p.it
			target.Inherit = a.webhookDBEvent(next.cfg, t)
		}
		next.targets = append(next.targets, target)
	}
	paceHeroku(next.targets)
	return nil
}

func (a *App) newProvider(t config.Target) (scaler.Provider, error) {
	p, err := a.opts.Kinds.NewProvider(t.Provider, a.opts.Logger.With("target", t.Name))
	if err != nil && a.mode == scaler.Disabled && t.Provider.Kind == "heroku" {
		// An app that has scaling switched off often has no token either.
		token, _ := t.Provider.Settings.Text("token")
		if app, _ := t.Provider.Settings.Text("app"); token == "" || app == "" {
			return &unusable{err}, nil
		}
	}
	return p, err
}

// unusable is a provider whose settings are incomplete.
type unusable struct{ err error }

func (u *unusable) Workers(context.Context) (int, error)           { return 0, u.err }
func (u *unusable) ScaleUp(context.Context, scaler.Change) error   { return u.err }
func (u *unusable) ScaleDown(context.Context, scaler.Change) error { return u.err }

// pool names the workers that a provider acts on. It is part of the key of a
// target's stored state, so its form must never change.
func pool(p config.Part) string {
	var keys []string
	switch p.Kind {
	case "heroku":
		keys = []string{"app", "formation"}
	case "kubernetes":
		keys = []string{"context", "namespace", "deployment", "statefulset"}
	}
	var names []string
	for _, key := range keys {
		if name, _ := p.Settings.Text(key); name != "" { // Making the provider reports the error.
			names = append(names, name)
		}
	}
	return strings.TrimSuffix(p.Kind+":"+strings.Join(names, "/"), ":")
}

// paceHeroku spaces out the reads of Heroku's API: to at most 240 an hour for one
// app, and 1,800 for all, of the 4,500 that an account is allowed.
func paceHeroku(targets []scaler.Target) {
	perApp, total := map[string]time.Duration{}, time.Duration(0)
	for _, t := range targets {
		if app, _, _ := strings.Cut(t.Pool, "/"); strings.HasPrefix(app, "heroku:") {
			perApp[app] += 15 * time.Second
			total += 2 * time.Second
		}
	}
	for i, t := range targets {
		if app, _, _ := strings.Cut(t.Pool, "/"); perApp[app] > 0 {
			targets[i].Refresh = max(perApp[app], total)
		}
	}
}

// startProviders starts those that run something, unless this process never acts.
func (a *App) startProviders() error {
	var errs []error
	for name, p := range a.parts.Load().providers {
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
	for name, s := range p.sources {
		if c, ok := s.it.(io.Closer); ok && keep.sources[name] != s {
			wg.Go(func() { _ = c.Close() })
		}
	}
	for name, s := range p.providers {
		if c, ok := s.it.(io.Closer); ok && keep.providers[name] != s {
			wg.Go(func() { _ = c.Close() })
		}
	}
	wg.Wait()
}
