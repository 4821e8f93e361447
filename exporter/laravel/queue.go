package laravel

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// followers is how many jobs behind the head are read if its own wait is not known.
const followers = 4

// A queue holds the replies about one queue on Redis, as the round trips bring them.
type queue struct {
	name, key  string
	horizon    *horizon
	retryAfter time.Duration

	delayed, length, running, lost *redis.IntCmd
	due                            redisread.Due
	head, processed                *redis.StringCmd
	firstRunning                   *redis.ZSliceCmd

	next   job
	record *redis.SliceCmd
	behind *redis.StringSliceCmd
}

// askState goes through the keys in the order in which a job does, so it misses none that moves meanwhile.
func (q *queue) askState(ctx context.Context, p redis.Pipeliner, now time.Time) {
	// A reserved job's score is when it counts as lost, which is retry_after from its start.
	reserved, second := q.key+reservedSuffix, strconv.FormatInt(now.Unix(), 10)
	q.lost = p.ZCount(ctx, reserved, "-inf", second)
	q.delayed = p.ZCard(ctx, q.key+delayedSuffix)
	q.due = redisread.AskDue(ctx, p, q.key+delayedSuffix, float64(now.Unix()), 1)
	q.length, q.head = p.LLen(ctx, q.key), p.LIndex(ctx, q.key, 0)
	q.running = p.ZCount(ctx, reserved, "("+second, "+inf")
	if q.retryAfter > 0 {
		q.firstRunning = p.ZRangeByScoreWithScores(ctx, reserved, &redis.ZRangeBy{Min: "(" + second, Max: "+inf", Count: 1})
	}
	q.processed = q.horizon.askProcessed(ctx, p, q.name)
}

func (q *queue) askAge(ctx context.Context, p redis.Pipeliner) {
	q.next = parseJob(q.head.Val())
	if q.next.id != "" {
		q.record = q.horizon.askRecord(ctx, p, q.next.id)
	}
	if q.next.stamped && q.next.ready.IsZero() {
		q.behind = p.LRange(ctx, q.key, 1, followers)
	}
}

func (q *queue) hasJobs() bool {
	return q.length.Val()+q.delayed.Val()+q.running.Val()+q.lost.Val() > 0
}

func (q *queue) measure(out *exporter.Queue, now time.Time) {
	out.LatencyUnknown = redisread.WrongType(q.length.Err())
	if q.head.Err() == nil {
		out.Jobs, out.Head = max(1, q.length.Val()), fingerprint(q.head.Val())
		out.Latency, out.EstimateLatency = q.wait(now)
	}
	q.due.Measure(out, now, 1)
	// The next worker that polls recovers these. More workers are no help, so they add no lateness.
	out.OverdueJobs += q.lost.Val()
	out.RunningJobs = q.running.Val()
	if q.firstRunning != nil && len(q.firstRunning.Val()) > 0 {
		out.LongestRunning, _ = redisread.Age(now, redisread.Epoch(q.firstRunning.Val()[0].Score).Add(-q.retryAfter))
	}
	processed, err := q.processed.Int64()
	out.Processed, out.ProcessedKnown = processed, err == nil
}

// wait returns how long the head has waited or, if that is not stored, the least that it can be.
func (q *queue) wait(now time.Time) (wait time.Duration, estimate bool) {
	for _, since := range []time.Time{pendingSince(q.record), q.next.ready} {
		if age, ok := redisread.Age(now, since); ok {
			return age, false
		}
	}
	if q.behind != nil {
		for _, payload := range q.behind.Val() {
			age, _ := redisread.Age(now, parseJob(payload).ready)
			wait = max(wait, age)
		}
	}
	return wait, true
}
