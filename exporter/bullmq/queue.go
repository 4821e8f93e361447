package bullmq

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

const (
	// delayScale is what a due time in milliseconds is multiplied by in "delayed".
	delayScale = 4096
	// recentEvents is how far back the event stream is searched.
	recentEvents = 500
)

// A queue holds the replies about one queue, as the round trips bring them.
type queue struct {
	name, prefix string

	keys         *redis.IntCmd
	isPaused     *redis.BoolCmd
	wait, paused *redis.IntCmd // Version 5 renames the one list to the other in a pause.
	active       *redis.IntCmd
	prioritized  priorities

	ids          []*redis.StringCmd
	longestID    *redis.StringCmd
	delayed      redisread.Due
	sampled      int
	jobs         []job
	longestSince *redis.StringCmd
	events       *redis.XMessageSliceCmd
}

func (q *queue) askSizes(ctx context.Context, p redis.Pipeliner) {
	q.keys = p.Exists(ctx, q.prefix+"meta", q.prefix+"id")
	q.isPaused = p.HExists(ctx, q.prefix+"meta", "paused")
	q.wait = p.LLen(ctx, q.prefix+"wait")
	q.paused = p.LLen(ctx, q.prefix+"paused")
	q.active = p.LLen(ctx, q.prefix+"active")
	q.prioritized = askPriorities(ctx, p, q.prefix+"prioritized")
}

func (q *queue) exists() bool { return q.keys.Val() > 0 }

func (q *queue) askIDs(ctx context.Context, p redis.Pipeliner, now time.Time) {
	q.ids = slices.Concat(
		redisread.AskIDs(ctx, p, q.prefix+"wait", q.wait.Val(), redisread.Right),
		redisread.AskIDs(ctx, p, q.prefix+"paused", q.paused.Val(), redisread.Right))
	q.delayed = redisread.AskDue(ctx, p, q.prefix+"delayed", float64((now.UnixMilli()+1)*delayScale-1), 1)
	if q.active.Val() > 0 {
		q.longestID = p.LIndex(ctx, q.prefix+"active", -1)
	}
}

func (q *queue) askJobs(ctx context.Context, p redis.Pipeliner, _ time.Time) {
	ids := q.prioritized.sample()
	q.sampled = len(ids) + len(q.ids)
	for _, id := range q.ids {
		if id.Err() == nil && !strings.HasPrefix(id.Val(), "0:") { // A marker that version 4 left behind.
			ids = append(ids, id.Val())
		}
	}
	for _, id := range ids {
		q.jobs = append(q.jobs, askJob(ctx, p, q.prefix, id))
	}
	if q.longestID != nil && q.longestID.Err() == nil {
		q.longestSince = p.HGet(ctx, q.prefix+q.longestID.Val(), "processedOn")
	}
}

// askEvents reads the recent events, if some job's own fields cannot say when it
// became ready. They hold jobs' results, so they are not read without need.
func (q *queue) askEvents(ctx context.Context, p redis.Pipeliner, now time.Time) {
	q.jobs = slices.DeleteFunc(q.jobs, func(j job) bool { return j.gone(now) })
	if slices.ContainsFunc(q.jobs, func(j job) bool { _, exact := j.readySince(now); return !exact }) {
		q.events = p.XRevRangeN(ctx, q.prefix+"events", "+", "-", recentEvents)
	}
}

func (q *queue) measure(now time.Time) exporter.Queue {
	var moved map[string]time.Time
	if q.events != nil {
		moved = lastMoves(q.events.Val())
	}
	stamps := make([]time.Time, len(q.jobs))
	for i, j := range q.jobs {
		since, exact := j.readySince(now)
		if at, ok := moved[j.id]; ok && !exact {
			since = at
		}
		stamps[i] = since
	}

	out := exporter.Queue{Name: q.name, Paused: q.isPaused.Val(), RunningJobs: q.active.Val()}
	redisread.Measure(&out, now, q.wait.Val()+q.paused.Val()+q.prioritized.size.Val(), q.sampled, stamps)
	if q.wait.Err() != nil || q.paused.Err() != nil || q.prioritized.size.Err() != nil {
		out.Latency, out.LatencyUnknown = 0, true
	}
	q.delayed.Measure(&out, now, delayScale)
	if q.longestSince != nil {
		out.LongestRunning, _ = redisread.Age(now, redisread.Epoch(number(q.longestSince.Val())))
	}
	return out
}

// lastMoves returns when each job last became ready, from events in reverse order.
func lastMoves(events []redis.XMessage) map[string]time.Time {
	moved := map[string]time.Time{}
	for _, event := range slices.Backward(events) {
		if id, ok := event.Values["jobId"].(string); ok && event.Values["event"] == "waiting" {
			milliseconds, _, _ := strings.Cut(event.ID, "-")
			moved[id] = redisread.Epoch(number(milliseconds))
		}
	}
	return moved
}
