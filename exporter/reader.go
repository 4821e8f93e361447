package exporter

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/sizing"
)

// defaultTimeout keeps a slow source's readings young enough to shrink on.
const defaultTimeout = 20 * time.Second

// A watchedReader is a Source that is told which queues the targets watch. It can
// then find a queue that its index lacks, and pass over thousands that nobody watches.
type watchedReader interface {
	ReadWatched(ctx context.Context, watched *glob.Selector) (Snapshot, error)
}

// A result is one read of one source.
type result struct {
	source string
	// at is when the read began.
	at       time.Time
	took     time.Duration
	err      error
	snapshot Snapshot
	tally    tally
	// webPools are the source's, whatever the read gave.
	webPools []webPool

	// period is the time that is expected between two results.
	period time.Duration
	// age is 0 unless the read was made for an earlier caller. slow says that this is
	// because the source cannot answer in the caller's time.
	age  time.Duration
	slow bool
}

// A reader has at most one read of its source under way. Callers that overlap share
// it, so a source that hangs does not collect connections or goroutines. The read
// has its own timeout and outlives its callers, so a slow source is read at its own pace.
type reader struct {
	name         string
	source       Source
	logger       *slog.Logger
	now          func() time.Time
	lifetime     context.Context
	pollInterval time.Duration
	settings     sizing.Source
	census       *census
	webPools     []webPool

	mu     sync.Mutex
	flight *flight
	last   result
	// usual is the shorter of the last two reads, since one slow read may be a hiccup.
	usual            time.Duration
	loggedDown       bool
	loggedUpcoming   bool
	loggedSlownessAt time.Time
}

// A flight is a read that is under way. Its result is set when done is closed.
type flight struct {
	done chan struct{}
	result
}

// start begins a read if one is due. The function that it returns gives the best
// result that there is by the time ctx ends.
func (r *reader) start(ctx context.Context) (wait func() result) {
	budget := time.Duration(math.MaxInt64)
	if deadline, ok := ctx.Deadline(); ok {
		budget = time.Until(deadline)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now, last := r.now(), r.last
	age, period, slow := now.Sub(last.at), r.settings.Interval, r.usual > budget
	if slow {
		period = max(period, 2*r.usual) // The database gets as long a break as a read takes.
	}
	usable := last.err == nil && !last.at.IsZero() && age <= period+3*last.took+2*r.pollInterval+time.Second
	finish := func(res result) result {
		res.source, res.period, res.webPools = r.name, max(period, res.took)+r.pollInterval, r.webPools
		return res
	}
	reuse := func(slow bool) result {
		last.age, last.slow = r.now().Sub(last.at), slow && r.settings.Interval == 0
		return finish(last)
	}

	due := !usable || age >= period
	if due && r.flight == nil {
		r.flight = &flight{done: make(chan struct{})}
		go r.fly(r.flight)
	}
	if !due || usable && slow {
		return func() result { return reuse(slow) }
	}
	f := r.flight
	return func() result {
		select {
		case <-f.done:
		case <-ctx.Done():
		}
		select {
		case <-f.done: // Also if another source has used up the caller's time.
			return finish(f.result)
		default:
		}
		if usable && last.took > budget/2 {
			return reuse(true)
		}
		return finish(result{at: now, took: r.now().Sub(now), err: fmt.Errorf("no answer within the scrape timeout: %w", ctx.Err())})
	}
}

func (r *reader) fly(f *flight) {
	timeout := cmp.Or(r.settings.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(r.lifetime, timeout)
	defer cancel()
	began := r.now()
	f.result = r.measure(ctx)
	f.at, f.took = began, r.now().Sub(began)
	if f.err != nil && ctx.Err() == context.DeadlineExceeded {
		f.err = fmt.Errorf("no answer within the read_timeout of %s: %w", timeout, f.err)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.usual = 0; f.err == nil && r.last.err == nil {
		r.usual = min(f.took, r.last.took)
	}
	r.last, r.flight = f.result, nil
	close(f.done)
}

func (r *reader) measure(ctx context.Context) (res result) {
	defer func() {
		// The panic's value is left out, as it may hold a payload.
		if p := recover(); p != nil {
			res = result{err: fmt.Errorf("the source panicked with a %T", p)}
		}
	}()
	if source, ok := r.source.(watchedReader); ok {
		res.snapshot, res.err = source.ReadWatched(ctx, &r.census.selector)
	} else {
		res.snapshot, res.err = r.source.Read(ctx)
	}
	if res.err == nil {
		res.tally, res.err = r.census.take(res.snapshot, r.now())
	}
	return res
}

func (r *reader) logChange(res result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case res.err != nil && !r.loggedDown:
		r.logger.Error("Cannot read the source", "err", res.err)
	case res.err == nil && r.loggedDown:
		r.logger.Info("The source is back")
	}
	r.loggedDown = res.err != nil
	if res.err == nil {
		if res.snapshot.UpcomingErr != nil && !r.loggedUpcoming {
			r.logger.Warn("Cannot count the source's upcoming jobs", "err", res.snapshot.UpcomingErr)
		}
		r.loggedUpcoming = res.snapshot.UpcomingErr != nil
	}
	if res.slow && r.now().Sub(r.loggedSlownessAt) >= time.Hour {
		r.loggedSlownessAt = r.now()
		r.logger.Warn("The source is slow, so it is read at its own pace", "read_takes", res.took)
	}
}
