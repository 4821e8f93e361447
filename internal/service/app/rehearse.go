package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/service/loop"
	"github.com/spillway/spillway/internal/service/notify"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/scaler"
)

const (
	// longestWait allows for the longest timeout of a source, and that which is usual for a provider.
	longestWait = time.Minute
	maxParallel = 32
)

// A Rehearsal is what one turn of the loop found, and would have done.
type Rehearsal struct {
	// Facts are from before any decision.
	status.Facts
	// Acts is false if the configuration keeps this host from scaling.
	Acts bool

	StateURL  string
	StateErr  error
	Receivers []*notify.Receiver
	// Snapshots holds what each source that can be read lists by itself.
	Snapshots map[string]exporter.Snapshot
	// Providers and Decisions are by target. A target of kind log has no provider.
	Providers map[string]ProviderReading
	Decisions map[string][]scaler.Result
	// Drains has the targets that drain, and whose provider answers.
	Drains map[string]DrainReading
	// Pools says how each target's workers are told.
	Pools map[string]loop.Target
}

// A ProviderReading is a provider's answer.
type ProviderReading struct {
	Workers int
	Err     error
	// Health is nil unless the platform says which workers are alive.
	Health *scaler.Health
	// Listed is the pool as the platform lists it, if it does.
	Listed kind.FoundPool
}

// Rehearse tries every connection and turns the loop once, in place of Start.
// The App must have been made with Options.Rehearsal, so that nothing is written.
func (a *App) Rehearse(ctx context.Context) (Rehearsal, error) {
	if !a.opts.Rehearsal || a.scaler == nil {
		return Rehearsal{}, errors.New("only a scaler made for a rehearsal can rehearse")
	}
	r := Rehearsal{Acts: a.mode == scaler.Active, StateURL: a.state.URL, Decisions: map[string][]scaler.Result{}}
	a.probe(ctx, &r)
	r.Receivers = a.parts.Load().receivers
	a.scaler.Sync(ctx)
	a.loop.Restore(ctx)
	a.decisions.rehearsed = map[string]func() []scaler.Result{}
	reading, _, err := a.loop.Tick(ctx, longestWait)
	a.record(ctx, reading)
	r.Facts = a.facts()
	r.Mode = scaler.DryRun
	for target, handle := range a.decisions.rehearsed {
		r.Decisions[target] = handle()
	}
	return r, errors.Join(err, ctx.Err())
}

// probe tries each part by itself, so that one that fails hides no other.
func (a *App) probe(ctx context.Context, r *Rehearsal) {
	r.Snapshots, r.Providers = map[string]exporter.Snapshot{}, map[string]ProviderReading{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(maxParallel)
	try := func(timeout time.Duration, read func(context.Context)) {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			read(ctx)
			return nil
		})
	}

	try(readTimeout, func(ctx context.Context) { _, r.StateErr = a.store.LoadAll(ctx) })
	p := a.parts.Load()
	for name, source := range p.sources {
		try(readTimeout, func(ctx context.Context) {
			if snapshot, err := source.it.Read(ctx); err == nil { // The scrape that follows reports an error.
				mu.Lock()
				defer mu.Unlock()
				r.Snapshots[name] = snapshot
			}
		})
	}
	for name, provider := range p.providers {
		try(longestWait, func(ctx context.Context) {
			reading := readProvider(ctx, provider.it)
			mu.Lock()
			defer mu.Unlock()
			r.Providers[name] = reading
		})
	}
	_ = group.Wait()

	a.addListedPools(ctx, r.Providers)
	r.Drains, r.Pools = map[string]DrainReading{}, map[string]loop.Target{}
	for _, t := range p.loop.Targets {
		r.Pools[t.Name] = t
		if count, ok := r.Providers[t.Name]; ok && count.Err == nil && t.Drain.Timeout > 0 {
			try(longestWait, func(ctx context.Context) {
				reading := readDrain(ctx, t, count.Workers)
				mu.Lock()
				defer mu.Unlock()
				r.Drains[t.Name] = reading
			})
		}
	}
	_ = group.Wait()
}

func readProvider(ctx context.Context, provider scaler.Provider) (r ProviderReading) {
	r.Workers, r.Err = provider.Workers(ctx)
	if reporter, ok := provider.(scaler.HealthReporter); ok && r.Err == nil {
		if health, err := reporter.Health(ctx); err == nil { // Scaling does not need the right to ask.
			r.Health = &health
		}
	}
	return r
}
