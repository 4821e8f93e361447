// Package rq measures the queues of RQ (Redis Queue) for Python.
package rq

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// Config says where RQ keeps its jobs.
type Config struct {
	// URL is that of RQ's Redis. It is required.
	URL string `yaml:"url"`
	// InsecureSkipVerify accepts any TLS certificate, such as Heroku's.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
}

type source struct{ *redisread.Conn }

// New returns a source that is also an io.Closer. It does not connect yet.
func New(cfg Config) (exporter.Source, error) {
	conn, err := redisread.Open(cfg.URL, cfg.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	return source{conn}, nil
}

// Read makes four round trips at most: for the names of the queues and workers,
// for their state, for the ids of some jobs, and for those jobs.
func (s source) Read(ctx context.Context) (exporter.Snapshot, error) {
	var (
		clock      *redis.TimeCmd
		registry   redisread.Registry
		workerKeys *redis.StringSliceCmd
		suspended  *redis.IntCmd
	)
	err := s.Trip(ctx, func(p redis.Pipeliner) {
		clock = p.Time(ctx)
		registry = redisread.AskRegistry(ctx, p, "rq:queues")
		workerKeys = p.SMembers(ctx, "rq:workers")
		suspended = p.Exists(ctx, "rq:suspended")
	})
	if err != nil {
		return exporter.Snapshot{}, err
	}
	queueKeys, err := registry.Members()
	if err == nil && len(queueKeys)+len(workerKeys.Val()) == 0 {
		err = s.ConfirmEmpty(ctx, redisread.Layout{Kind: redisread.RQ})
	}
	if err != nil {
		return exporter.Snapshot{}, err
	}

	now := clock.Val()
	queues := make([]*queue, len(queueKeys))
	workers := make([]*worker, len(workerKeys.Val()))
	err = s.Trips(ctx, func(p redis.Pipeliner) {
		for i, key := range queueKeys {
			queues[i] = askQueue(ctx, p, key, now)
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
			w.askJob(ctx, p)
		}
	})
	if err != nil {
		return exporter.Snapshot{}, err
	}

	snap := exporter.Snapshot{WorkersKnown: workerKeys.Err() == nil, RunningKnown: true}
	measured := make(redisread.Queues, len(queues))
	for _, q := range queues {
		out := measured.Get(q.name)
		out.Paused = suspended.Val() > 0
		q.measure(out, now)
	}
	for _, w := range workers {
		if w.alive() {
			snap.Workers = append(snap.Workers, w.describe())
			w.addRunningTime(measured, now)
		}
	}
	snap.Queues, err = measured.Sorted()
	return snap, err
}

type queue struct {
	key, name       string
	length, running *redis.IntCmd
	scheduled       redisread.Due
	ids             []*redis.StringCmd
	jobs            []job
}

func askQueue(ctx context.Context, p redis.Pipeliner, key string, now time.Time) *queue {
	name := strings.TrimPrefix(key, "rq:queue:")
	return &queue{
		key: key, name: name,
		length:    p.LLen(ctx, key),
		scheduled: redisread.AskDue(ctx, p, "rq:scheduled:"+name, float64(now.Unix()), 1),
		// The score is when the job's worker counts as lost.
		running: p.ZCount(ctx, "rq:wip:"+name, strconv.FormatInt(now.Unix(), 10), "+inf"),
	}
}

func (q *queue) askJobs(ctx context.Context, p redis.Pipeliner) {
	for _, id := range q.ids {
		if id.Err() == nil {
			q.jobs = append(q.jobs, askJob(ctx, p, id.Val(), "enqueued_at"))
		}
	}
}

func (q *queue) measure(out *exporter.Queue, now time.Time) {
	var stamps []time.Time
	for _, j := range q.jobs {
		if j.queue() != "" { // An id outlives a job that has expired.
			stamps = append(stamps, j.stamp())
		}
	}
	redisread.Measure(out, now, q.length.Val(), len(q.ids), stamps)
	out.LatencyUnknown = out.LatencyUnknown || q.length.Err() != nil
	out.RunningJobs = q.running.Val()
	q.scheduled.Measure(out, now, 1)
}

// A job is its queue's name and one of its timestamps. The payload is not read.
type job struct{ fields *redis.SliceCmd }

func askJob(ctx context.Context, p redis.Pipeliner, id, stampField string) job {
	return job{p.HMGet(ctx, "rq:job:"+id, "origin", stampField)}
}

func (j job) queue() string { return redisread.Field(j.fields, 0) }

func (j job) stamp() time.Time {
	t, _ := time.Parse(time.RFC3339, redisread.Field(j.fields, 1))
	return t
}
