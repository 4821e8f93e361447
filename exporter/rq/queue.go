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

// A queue holds the replies about one queue, as the round trips bring them.
type queue struct {
	key, name       string
	length, running *redis.IntCmd
	lost, released  *redis.IntCmd
	scheduled       redisread.Due
	ids             []*redis.StringCmd
	jobs            []job
}

func newQueues(names, registered []string) []*queue {
	// A subclass of Queue can have another prefix. Its whole key is then its name.
	ownKey := map[string]bool{}
	for _, key := range registered {
		if !strings.HasPrefix(key, queuePrefix) {
			ownKey[key] = true
		}
	}
	queues := make([]*queue, len(names))
	for i, name := range names {
		queues[i] = &queue{key: queuePrefix + name, name: name}
		if ownKey[name] {
			queues[i].key = name
		}
	}
	return queues
}

func (q *queue) askSizes(ctx context.Context, p redis.Pipeliner, now time.Time) {
	second := strconv.FormatInt(now.Unix(), 10)
	q.length = p.LLen(ctx, q.key)
	q.scheduled = redisread.AskDue(ctx, p, "rq:scheduled:"+q.name, float64(now.Unix()), 1)
	// The score is when the job's worker counts as lost.
	q.running = p.ZCount(ctx, "rq:wip:"+q.name, second, "+inf")
	q.lost = p.ZCount(ctx, "rq:wip:"+q.name, "-inf", "("+second)
	// After 2.10, a job passes through this set when its dependencies have
	// finished. It stays if the worker dies before it has enqueued it.
	q.released = p.ZCard(ctx, "rq:ready:"+q.name)
}

func (q *queue) hasJobs() bool {
	return q.length.Val()+q.running.Val()+q.lost.Val()+q.scheduled.Count.Val() > 0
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
	// These wait for one worker's cleanup. More workers are no help, so they add no lateness.
	out.OverdueJobs += q.lost.Val() + q.released.Val()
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
