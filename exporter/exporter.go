package exporter

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/internal/base/sizing"
)

// A Target is a pool of workers, as far as measuring goes: the queues it serves.
type Target struct {
	Name   string
	Source string
	// Queues and ExcludeQueues are globs, in which * is any text and ? any one
	// character. No Queues means all.
	Queues, ExcludeQueues []string
}

// An Exporter reads named sources, and sums their queues up for each target.
type Exporter struct {
	readers  []*reader
	families families
	models   models
	// traffic may be nil.
	traffic func(sizing.Traffic)
}

// New returns an Exporter. A target whose source is not given is left out.
func New(sources map[string]Source, targets []Target, logger *slog.Logger, now func() time.Time) *Exporter {
	bySource := map[string][]Target{}
	for _, t := range targets {
		bySource[t.Source] = append(bySource[t.Source], t)
	}
	e := &Exporter{families: newFamilies()}
	for name, source := range sources {
		e.readers = append(e.readers, &reader{
			name: name, source: source, now: now,
			logger:   logger.With("source", name),
			lifetime: context.Background(),
			census:   newCensus(bySource[name]),
		})
	}
	return e
}

// Configure makes the Exporter size its targets too. It must come before the first
// read. Like Observe, Checkpoint and Restore, it is for Spillway's own commands.
func (e *Exporter) Configure(cfg sizing.Config) {
	e.traffic = cfg.Traffic
	for _, r := range e.readers {
		r.lifetime, r.pollInterval, r.settings = cfg.Lifetime, cfg.PollInterval, cfg.Sources[r.name]
		r.census.configure(r.settings, cfg)
		for name, t := range cfg.Targets {
			if t.Limiter != "" && t.Source == r.name {
				r.webPools = append(r.webPools, webPool{name, t})
			}
		}
	}
}

// Read reads all sources at once, and returns by the time ctx ends. It returns
// their metrics, and the error of each source that failed.
func (e *Exporter) Read(ctx context.Context) (prometheus.Collector, map[string]error) {
	return e.publish(e.read(ctx))
}

// Observe is a Read that also feeds each target's model. Only a ticker calls it, so
// that the number of scrapers changes no estimate.
func (e *Exporter) Observe(ctx context.Context) (prometheus.Collector, map[string]error) {
	results := e.read(ctx)
	if ctx.Err() != context.Canceled { // Shutting down is no outage of the sources.
		for i, res := range results {
			e.models.feed(e.readers[i].census.pools, res, e.readers[i].census.count)
			e.models.feedWeb(res, e.readers[i].census.count)
			if pools := e.readers[i].census.pools; e.traffic != nil && len(pools) > 0 {
				e.traffic(e.models.traffic(pools, res))
			}
		}
	}
	return e.publish(results)
}

func (e *Exporter) read(ctx context.Context) []result {
	waits := make([]func() result, len(e.readers))
	for i, r := range e.readers {
		waits[i] = r.start(ctx)
	}
	results := make([]result, len(waits))
	for i, wait := range waits {
		results[i] = wait()
		e.readers[i].logChange(results[i])
	}
	return results
}

func (e *Exporter) publish(results []result) (prometheus.Collector, map[string]error) {
	errs := map[string]error{}
	for _, res := range results {
		if res.err != nil {
			errs[res.source] = res.err
		}
	}
	return &reading{&e.families, &e.models, results}, errs
}
