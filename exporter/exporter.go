package exporter

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"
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
			logger: logger.With("source", name),
			census: newCensus(bySource[name]),
		})
	}
	return e
}

// Read reads all sources at once, and returns by the time ctx ends. It returns
// their metrics, and the error of each source that failed.
func (e *Exporter) Read(ctx context.Context) (prometheus.Collector, map[string]error) {
	results := make([]result, len(e.readers))
	var wg sync.WaitGroup
	for i, r := range e.readers {
		wg.Go(func() { results[i] = r.read(ctx) })
	}
	wg.Wait()

	errs := map[string]error{}
	for i, res := range results {
		e.readers[i].logChange(res.err)
		if res.err != nil {
			errs[res.source] = res.err
		}
	}
	return &reading{&e.families, results}, errs
}

// A result is one read of one source.
type result struct {
	source   string
	took     time.Duration
	err      error
	snapshot Snapshot
	tally    tally
}

// A reader has at most one read of its source under way. Scrapes that overlap
// share it, so a source that hangs does not collect connections or goroutines.
type reader struct {
	name   string
	source Source
	logger *slog.Logger
	now    func() time.Time
	flight singleflight.Group
	census *census // Used only within flight.

	mu   sync.Mutex
	down bool
}

func (r *reader) read(ctx context.Context) result {
	start := r.now()
	done := r.flight.DoChan("", func() (any, error) {
		// One scraper hanging up must not fail the others that share the read.
		shared := context.WithoutCancel(ctx)
		if deadline, ok := ctx.Deadline(); ok {
			var cancel context.CancelFunc
			shared, cancel = context.WithDeadline(shared, deadline)
			defer cancel()
		}
		return r.measure(shared), nil
	})
	var res result
	select {
	case shared := <-done:
		res, _ = shared.Val.(result)
	case <-ctx.Done():
		res.err = fmt.Errorf("no answer within the scrape timeout: %w", ctx.Err())
	}
	res.source, res.took = r.name, r.now().Sub(start)
	return res
}

func (r *reader) measure(ctx context.Context) (res result) {
	defer func() {
		// The panic's value is left out, as it may hold a payload.
		if p := recover(); p != nil {
			res = result{err: fmt.Errorf("the source panicked with a %T", p)}
		}
	}()
	if res.snapshot, res.err = r.source.Read(ctx); res.err == nil {
		res.tally, res.err = r.census.take(res.snapshot, r.now())
	}
	return res
}

func (r *reader) logChange(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil && !r.down:
		r.logger.Error("Cannot read the source", "err", err)
	case err == nil && r.down:
		r.logger.Info("The source is back")
	}
	r.down = err != nil
}
