package resque

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// A list holds the ready jobs of one queue. The next is on the left.
type list struct {
	name   string
	length *redis.IntCmd
	next   *redis.StringCmd
}

func (s *source) askList(ctx context.Context, p redis.Pipeliner, name string) list {
	key := s.key("queue:" + name)
	return list{name, p.LLen(ctx, key), p.LIndex(ctx, key, 0)}
}

func (l list) hasJobs() bool { return l.length.Val() > 0 }

// isSidekiqs tells by its id a job of Sidekiq's, which has the same keys but serves the other end.
func (l list) isSidekiqs() bool { return gjson.Get(l.next.Val(), "jid").Exists() }

func (l list) measure(q *exporter.Queue, ix index, crew crew) {
	if l.next.Err() != nil {
		// If it is missing, the queue is empty, though perhaps only since its length was taken.
		q.LatencyUnknown = !redisread.Missing(l.next.Err())
		return
	}
	q.Jobs = max(l.length.Val(), 1)
	job := gjson.Get(l.next.Val(), "args.0")
	isActiveJob := job.Get("job_class").Exists() && job.Get("job_id").Exists()
	// A plain job has no id, so the next may look just the same. What workers have done tells the two apart.
	progress := ""
	if isActiveJob {
		var known bool
		if q.Latency, known = redisread.Age(ix.now, readySince(job, ix.scheduler.Val() > 0)); known {
			return
		}
	} else {
		progress = crew.progress(l.name)
	}
	hash := sha256.Sum256([]byte(l.next.Val() + progress))
	q.EstimateLatency, q.Head = true, fmt.Sprintf("%x", hash[:8])
}

// readySince returns when an Active Job became ready, or the zero time if it does not say.
func readySince(job gjson.Result, mayBeDelayed bool) time.Time {
	enqueued, scheduled := timeOf(job.Get("enqueued_at")), job.Get("scheduled_at")
	switch {
	case !scheduled.Exists() && mayBeDelayed:
		return time.Time{} // Before Rails 7.1 a job does not show that it was meant to wait.
	case timeOf(scheduled).After(enqueued):
		return timeOf(scheduled)
	}
	return enqueued
}

func timeOf(value gjson.Result) time.Time {
	if value.Type == gjson.Number {
		return redisread.Epoch(value.Num)
	}
	return value.Time()
}
