package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/loop"
)

// buildDrain gives a target that drains a source of its own: the scaler may run apart from
// the exporter, and a source need not allow two reads at once.
func (a *App) buildDrain(t *loop.Target, c config.Target, next, old *parts) error {
	i := slices.IndexFunc(next.cfg.Sources, func(s config.Source) bool { return s.Name == c.Source })
	if i < 0 || t.Provider == nil {
		return nil
	}
	s := next.cfg.Sources[i]
	t.Drain = drain.Config{Timeout: c.DrainTimeout, Interval: s.ReadInterval, ReadTimeout: s.ReadTimeout}
	if c.DrainTimeout == 0 && old.drainSources[c.Name] == nil {
		// It is used only if an earlier process has left a worker quiet.
		if shared := next.sources[s.Name]; shared != nil {
			t.Drain.System = drainSystemOf(shared.it)
		}
		return nil
	}

	p, err := keepOrMake(old.drainSources[c.Name], s.Part, func() (exporter.Source, error) { return a.opts.Kinds.NewSource(s.Kind, s.Settings) })
	if err != nil {
		return err
	}
	next.drainSources[c.Name] = p
	watched := &glob.Selector{}
	watched.Add(c.Queues, c.ExcludeQueues)
	if t.Drain.System = drainSystemOf(p.it); t.Drain.System == nil {
		t.Drain.System = &snapshotSystem{source: p.it, watched: watched}
	}
	t.Drain.Own = ownProcesses(t.Claims, watched)
	return nil
}

func drainSystemOf(source exporter.Source) drain.System {
	if s, ok := source.(drain.Source); ok {
		return s.DrainSystem()
	}
	return nil
}

// ownProcesses picks those that have the pool's names or, if none has, those that serve its queues.
func ownProcesses(claims func(string, int) sizing.Claim, watched *glob.Selector) func([]drain.Process) []drain.Process {
	return func(all []drain.Process) []drain.Process {
		var named, serving []drain.Process
		for _, p := range all {
			claim := sizing.Unknown
			if claims != nil && p.Host != "" {
				claim = claims(p.Host, p.PID)
			}
			serves := len(p.Queues) == 0 || slices.ContainsFunc(p.Queues, func(q string) bool { return len(watched.Watchers(q)) > 0 })
			if claim == sizing.Own {
				named = append(named, p)
			} else if claim == sizing.Unknown && serves {
				serving = append(serving, p)
			}
		}
		if len(named) > 0 {
			return named
		}
		return serving
	}
}

// A snapshotSystem is a job system of which a drain knows only what any source measures.
type snapshotSystem struct {
	source     exporter.Source
	watched    *glob.Selector
	sawRunning bool
}

func (s *snapshotSystem) Processes(ctx context.Context) ([]drain.Process, error) {
	snapshot, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	// A worker whose busy slots are only a share of the pool's may hold any of its jobs.
	if _, apportioned := s.source.(interface{ BusyIsApportioned() }); snapshot.WorkersKnown && !apportioned {
		processes := make([]drain.Process, len(snapshot.Workers))
		for i, w := range snapshot.Workers {
			processes[i] = drain.Process{Host: w.Name, PID: w.PID, Queues: w.Queues, Jobs: w.Busy, Quiet: w.Quiet}
		}
		return processes, nil
	}

	var pool drain.Process
	for _, q := range snapshot.Queues {
		s.sawRunning = s.sawRunning || q.RunningJobs > 0
		if len(s.watched.Watchers(q.Name)) > 0 {
			pool.Jobs, pool.Oldest = pool.Jobs+int(q.RunningJobs), max(pool.Oldest, q.LongestRunning)
		}
	}
	if !snapshot.RunningKnown && !s.sawRunning {
		return nil, errors.New("the source does not count running jobs, so it cannot show that a worker is idle")
	}
	return []drain.Process{pool}, nil
}

func (s *snapshotSystem) read(ctx context.Context) (snapshot exporter.Snapshot, err error) {
	defer func() {
		// The panic's value is left out, as it may hold a payload.
		if p := recover(); p != nil {
			err = fmt.Errorf("the source panicked with a %T", p)
		}
	}()
	if source, ok := s.source.(interface {
		ReadWatched(context.Context, *glob.Selector) (exporter.Snapshot, error)
	}); ok {
		return source.ReadWatched(ctx, s.watched)
	}
	return s.source.Read(ctx)
}

// A DrainReading is what a drain of a target could promise now.
type DrainReading struct {
	Promise string
	// Firm says that no job that ends in time would be cut off.
	Firm, NoWorkers bool
	Err             error
}

func readDrain(ctx context.Context, t loop.Target, count int) DrainReading {
	processes, err := t.Drain.System.Processes(ctx)
	if err != nil {
		return DrainReading{Err: err}
	}
	pool, err := t.Drain.Match(ctx, processes, t.Provider, count)
	promise, firm := t.Drain.Promise(pool)
	return DrainReading{promise, firm, len(pool.Own) == 0, err}
}
