package redisread

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
)

// This file serves the systems whose lists and sets hold ids of job hashes.

// An End is the end of a list from which workers take jobs.
type End bool

// The two ends.
const (
	Left  End = false
	Right End = true
)

// AskIDs samples a list for its oldest job: at 0, 1, 2, 4, 16, 64... places from
// the end that is served, and at the far end. The next job out is not enough. It
// may have jumped the queue, or have expired, or be gone before its hash is read.
func AskIDs(ctx context.Context, p redis.Pipeliner, key string, length int64, served End) []*redis.StringCmd {
	var ids []*redis.StringCmd
	ask := func(place int64) {
		if served == Right {
			place = -1 - place
		}
		ids = append(ids, p.LIndex(ctx, key, place))
	}
	for place := int64(0); place < length-1; {
		ask(place)
		if place < 4 {
			place = max(1, place*2)
		} else {
			place *= 4
		}
	}
	if length > 0 {
		ask(length - 1)
	}
	return ids
}

// Measure sets a queue's depth and latency from a sample of its jobs. Of those
// sampled, stamps has an entry for each that is still there, usable or not.
func Measure(q *exporter.Queue, now time.Time, jobs int64, sampled int, stamps []time.Time) {
	if len(stamps) == 0 && int64(sampled) >= jobs {
		return // Every one of them has gone.
	}
	q.Jobs, q.LatencyUnknown = jobs, true
	for _, stamp := range stamps {
		if age, ok := Age(now, stamp); ok {
			q.Latency, q.LatencyUnknown = max(q.Latency, age), false
		}
	}
}

// Due is the members of a sorted set whose score has been reached.
type Due struct {
	Count *redis.IntCmd
	First *redis.ZSliceCmd
}

// AskDue counts the members up to a score, and fetches the first n.
func AskDue(ctx context.Context, p redis.Pipeliner, key string, score float64, n int64) Due {
	limit := strconv.FormatFloat(score, 'f', -1, 64)
	return Due{
		Count: p.ZCount(ctx, key, "-inf", limit),
		First: p.ZRangeByScoreWithScores(ctx, key, &redis.ZRangeBy{Min: "-inf", Max: limit, Count: n}),
	}
}

// Measure sets a queue's overdue jobs from a set that is the queue's alone. A
// score is the due time in seconds or milliseconds, multiplied by scale.
func (d Due) Measure(q *exporter.Queue, now time.Time, scale float64) {
	if first := d.First.Val(); len(first) > 0 {
		q.OverdueJobs, q.Overdue = max(1, d.Count.Val()), Lateness(now, first[0].Score/scale)
	}
}

// Member returns the text of a member of a sorted set.
func Member(z redis.Z) string {
	member, _ := z.Member.(string)
	return member
}
