package laravel

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/exporter/internal/upcoming"
	"github.com/spillway/spillway/internal/base/glob"
)

type redisSource struct {
	*redisread.Conn
	cfg    Config
	apps   *appFinder
	oldest redisread.Oldest
	ahead  upcoming.Background
}

func newRedis(cfg Config) (exporter.Source, error) {
	if cfg.Table != "" || cfg.Schema != "" || cfg.StatementTimeout != 0 {
		return nil, errors.New("table, schema and statement_timeout are for a database, but url is that of a Redis")
	}
	conn, err := redisread.Open(cfg.URL, cfg.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	return &redisSource{Conn: conn, cfg: cfg, apps: newAppFinder(conn, cfg)}, nil
}

// Close ends the look-ahead too.
func (s *redisSource) Close() error {
	s.ahead.Stop()
	return s.Conn.Close()
}

// BusyIsApportioned tells a drain that no worker's own jobs are known.
func (*redisSource) BusyIsApportioned() {}

func (s *redisSource) Read(ctx context.Context) (exporter.Snapshot, error) {
	return s.ReadWatched(ctx, nil)
}

// ReadWatched makes three round trips, apart from its search for keys: for the clock
// and Horizon's supervisors, for the queues, and for the age of a head that has no plain stamp.
func (s *redisSource) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	app, err := s.apps.find(ctx)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	if app == nil { // No job has been seen under any prefix.
		if _, err := s.FirstTrip(ctx, func(redis.Pipeliner) {}); err != nil {
			return exporter.Snapshot{}, err
		}
		return exporter.Snapshot{RunningKnown: true}, s.apps.confirmEmpty(ctx)
	}
	measured := queueset.New(watched)
	names, err := app.queues(ctx, measured, watched)
	if err != nil {
		return exporter.Snapshot{}, err
	}

	h := &horizon{prefix: app.horizonPrefix}
	now, err := s.FirstTrip(ctx, func(p redis.Pipeliner) { h.askNames(ctx, p) })
	if err != nil {
		return exporter.Snapshot{}, err
	}
	queues := make([]*queue, len(names))
	err = s.Trips(ctx, func(p redis.Pipeliner) {
		h.askSupervisors(ctx, p)
		for i, name := range names {
			queues[i] = &queue{name: name, key: app.prefix + queuesInfix + name, horizon: h, retryAfter: s.cfg.RetryAfter}
			queues[i].askState(ctx, p, now)
		}
	}, func(p redis.Pipeliner) {
		for _, q := range queues {
			q.askAge(ctx, p)
		}
	})
	if err != nil {
		return exporter.Snapshot{}, err
	}

	snap, inUse := measure(measured, queues, h, now)
	found := signs{job: slices.ContainsFunc(queues, (*queue).hasJobs), supervisor: h.live()}
	seen := app.remember(inUse, found)
	snap.WorkersKnown = snap.WorkersKnown && seen.supervisor
	if !seen.job {
		err = s.apps.confirmEmpty(ctx)
	} else if !found.job {
		err = s.apps.confirmNotRenamed(ctx)
	}
	if err != nil {
		return exporter.Snapshot{}, err
	}
	s.ahead.Refresh(ctx, func(ctx context.Context) (upcoming.Result, error) { return s.LookAhead(ctx, schedules(queues)) })
	snap.Upcoming, snap.UpcomingErr = s.ahead.List(measured)
	if snap.Queues, err = measured.Sorted(); err == nil {
		s.oldest.Limit(now, snap.Queues, names...)
	}
	return snap, err
}

// measure fills the set, and returns the workers and the queues that have a job or a supervisor.
func measure(measured *queueset.Set, queues []*queue, h *horizon, now time.Time) (snap exporter.Snapshot, inUse []string) {
	crew := h.crew()
	inUse = crew.queues()
	supervised := slices.Clone(inUse)
	for _, q := range queues {
		if q.hasJobs() {
			inUse = append(inUse, q.name)
		} else if measured.Find(q.name) == nil {
			continue
		}
		out := measured.Get(q.name)
		q.measure(out, now)
		// Horizon deletes its count with each of its snapshots.
		_, hasSupervisor := slices.BinarySearch(supervised, q.name)
		out.ProcessedKnown = out.ProcessedKnown || hasSupervisor
		crew.apportion(q.name, int(out.RunningJobs))
	}
	snap.Workers, snap.WorkersKnown = crew.workers()
	snap.RunningKnown = true
	return snap, inUse
}

// schedules returns the delayed jobs of each queue that has some, which include its retries.
func schedules(queues []*queue) (sets []redisread.Schedule) {
	for _, q := range queues {
		if q.delayed.Val() > 0 {
			sets = append(sets, redisread.Schedule{Key: q.key + delayedSuffix, PerSecond: 1, Queue: q.name})
		}
	}
	return sets
}
