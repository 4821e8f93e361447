package process

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/spillway/spillway/scaler"
)

const (
	// A worker is in a crash loop once it has ended early this many times in a row.
	crashLoopExits = 2
	// shortestTrial is the least that it must then run to count as alive again.
	shortestTrial = 10 * time.Second
	cleanExit     = "exit status 0"
)

// Health tells the workers that run from those in a crash loop.
func (p *pool) Health(context.Context) (scaler.Health, error) { return p.exits.health(), nil }

// An exitLog follows how the runs of each wanted worker end.
type exitLog struct {
	mu      sync.Mutex
	workers map[*runHistory]bool
}

type runHistory struct {
	// since is when the present run began, and zero between two runs.
	since time.Time
	// earlyExits counts the short runs in a row. The last of them lasted so long, and ended for this reason.
	earlyExits int
	lasted     time.Duration
	reason     string
}

type runFunc = func(context.Context, *slog.Logger) error

// follow returns run with its outcomes recorded, for a worker that is wanted until ctx ends.
func (l *exitLog) follow(ctx context.Context, run runFunc) runFunc {
	h := &runHistory{}
	l.locked(func() {
		if l.workers == nil {
			l.workers = map[*runHistory]bool{}
		}
		l.workers[h] = true
	})
	context.AfterFunc(ctx, func() { l.locked(func() { delete(l.workers, h) }) })
	return func(ctx context.Context, log *slog.Logger) error {
		l.locked(func() { h.since = time.Now() })
		err := run(ctx, log)
		l.locked(func() { h.ended(err) })
		return err
	}
}

func (l *exitLog) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// ended takes the error of spec.run, which is never nil.
func (h *runHistory) ended(err error) {
	h.lasted, h.since, h.reason = time.Since(h.since), time.Time{}, err.Error()
	// Some workers are meant to exit after so many jobs.
	if h.lasted >= stableAfter || h.reason == cleanExit && h.lasted >= shortestTrial {
		h.earlyExits = 0
	} else {
		h.earlyExits++
	}
}

func (l *exitLog) health() (health scaler.Health) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for h := range l.workers {
		running := !h.since.IsZero()
		recovered := running && time.Since(h.since) >= min(max(2*h.lasted, shortestTrial), stableAfter)
		if h.earlyExits >= crashLoopExits && !recovered {
			health.Failing++
			health.Reason = max(health.Reason, h.reason) // The same whatever the map's order.
		} else if running {
			health.Alive++
		}
	}
	return health
}
