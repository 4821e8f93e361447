// Package rq measures the queues of RQ (Redis Queue) for Python.
package rq

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/exporter/internal/upcoming"
	"github.com/spillway/spillway/internal/base/glob"
)

// Config says where RQ keeps its jobs.
type Config struct {
	// URL is that of RQ's Redis. It is required.
	URL string `yaml:"url"`
	// InsecureSkipVerify accepts any TLS certificate, such as Heroku's.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
}

const queuePrefix = "rq:queue:"

type source struct {
	*redisread.Conn
	registry redisread.Registry
	ahead    *upcoming.Background
}

// New returns a source that is also an io.Closer. It does not connect yet.
func New(cfg Config) (exporter.Source, error) {
	conn, err := redisread.Open(cfg.URL, cfg.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	return source{conn, redisread.NewRegistry(conn, "rq:queues", queuePrefix), &upcoming.Background{}}, nil
}

func (s source) Read(ctx context.Context) (exporter.Snapshot, error) { return s.ReadWatched(ctx, nil) }

// ReadWatched makes four round trips at most: for the names of the queues and
// workers, for their state, for the ids of some jobs, and for those jobs.
func (s source) ReadWatched(ctx context.Context, watched *glob.Selector) (exporter.Snapshot, error) {
	var (
		registered, workerKeys *redis.StringSliceCmd
		suspended              *redis.IntCmd
	)
	now, err := s.FirstTrip(ctx, func(p redis.Pipeliner) {
		registered = s.registry.Ask(ctx, p)
		workerKeys = p.SMembers(ctx, "rq:workers")
		suspended = p.Exists(ctx, "rq:suspended")
	})
	if err != nil {
		return exporter.Snapshot{}, err
	}
	measured, err := s.registry.Queues(ctx, registered, watched)
	if err != nil {
		return exporter.Snapshot{}, err
	}

	queues := newQueues(measured.Names(), registered.Val())
	workers := make([]*worker, len(workerKeys.Val()))
	err = s.Trips(ctx, func(p redis.Pipeliner) {
		for _, q := range queues {
			q.askSizes(ctx, p, now)
		}
		for i, key := range workerKeys.Val() {
			workers[i] = askWorker(ctx, p, key)
		}
	}, func(p redis.Pipeliner) {
		for _, q := range queues {
			q.ids = redisread.AskIDs(ctx, p, q.key, q.length.Val(), redisread.Left)
		}
	}, func(p redis.Pipeliner) {
		for _, q := range queues {
			q.askJobs(ctx, p)
		}
		for _, w := range workers {
			w.askJobs(ctx, p)
		}
	})
	if err == nil && len(registered.Val())+len(workers) == 0 && !slices.ContainsFunc(queues, (*queue).hasJobs) {
		err = s.ConfirmEmpty(ctx, redisread.Layout{Kind: redisread.RQ})
	}
	if err != nil {
		return exporter.Snapshot{}, err
	}

	snap := exporter.Snapshot{WorkersKnown: workerKeys.Err() == nil, RunningKnown: true}
	for _, q := range queues {
		out := measured.Get(q.name)
		out.Paused = suspended.Val() > 0
		q.measure(out, now)
	}
	for _, w := range workers {
		if w.alive(measured, now) {
			snap.Workers, snap.WorkersKnown = append(snap.Workers, w.describe()), snap.WorkersKnown && w.complete()
			w.addRunningTime(measured, now)
		}
	}
	if !snap.WorkersKnown { // No sum over the others would be true.
		snap.Workers = nil
	}
	s.ahead.Refresh(ctx, func(ctx context.Context) (upcoming.Result, error) { return s.LookAhead(ctx, schedules(queues)) })
	snap.Upcoming, snap.UpcomingErr = s.ahead.List(measured)
	snap.Queues, err = measured.Sorted()
	return snap, err
}

// schedules returns the scheduled registry of each queue, which has its retries too.
func schedules(queues []*queue) []redisread.Schedule {
	sets := make([]redisread.Schedule, len(queues))
	for i, q := range queues {
		sets[i] = redisread.Schedule{Key: "rq:scheduled:" + q.name, PerSecond: 1, Queue: q.name}
	}
	return sets
}
