package redisread

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/upcoming"
)

const (
	// idsPerQueue is the most ids that are fetched from one queue's schedule.
	idsPerQueue = 250
	// idsInAll is the most that are fetched from all, before the smaller queues get only their first and last.
	idsInAll = 20_000
)

// LookAhead finds the upcoming jobs of a system in which each queue has a schedule
// of ids. It makes two round trips if there are none, and four at most.
func (c *Conn) LookAhead(ctx context.Context, schedules []Schedule) (upcoming.Result, error) {
	found := upcoming.Result{At: time.Now()}
	var clock *redis.TimeCmd
	if err := c.Trip(ctx, func(p redis.Pipeliner) { clock = p.Time(ctx) }); err != nil {
		return upcoming.Result{}, err
	}
	now := clock.Val()
	queues := make([]queueAhead, len(schedules))
	err := c.Trips(ctx, func(p redis.Pipeliner) {
		for i, s := range schedules {
			queues[i] = queueAhead{Schedule: s, count: s.AskCount(ctx, p, now)}
		}
	}, func(p redis.Pipeliner) {
		queues = slices.DeleteFunc(queues, func(q queueAhead) bool { return q.count.Val() == 0 })
		slices.SortStableFunc(queues, func(a, b queueAhead) int { return cmp.Compare(b.count.Val(), a.count.Val()) })
		left := int64(idsInAll)
		for i := range queues {
			queues[i].ask(ctx, p, now, left > 0)
			left -= min(queues[i].count.Val(), idsPerQueue)
		}
	}, func(p redis.Pipeliner) {
		for _, q := range queues {
			if q.timetable != nil {
				q.timetable.AskSample(ctx, p, idsPerQueue, 0)
			}
		}
	})
	if err != nil {
		return upcoming.Result{}, err
	}
	for _, q := range queues {
		found.Spans = append(found.Spans, q.spans(now)...)
	}
	return found, nil
}

// A queueAhead holds the replies about one queue's upcoming jobs. They are read
// in one of three ways: all of them, by a timetable, or only the first and last.
type queueAhead struct {
	Schedule
	count            *redis.IntCmd
	all, first, last *redis.ZSliceCmd
	timetable        *Timetable
}

func (q *queueAhead) ask(ctx context.Context, p redis.Pipeliner, now time.Time, inDetail bool) {
	soon := func(n int64) *redis.ZRangeBy {
		return &redis.ZRangeBy{Min: "(" + q.score(now), Max: q.score(now.Add(upcoming.Horizon)), Count: n}
	}
	switch {
	case !inDetail:
		q.first, q.last = p.ZRangeByScoreWithScores(ctx, q.Key, soon(1)), p.ZRevRangeByScoreWithScores(ctx, q.Key, soon(1))
	case q.count.Val() <= idsPerQueue:
		q.all = p.ZRangeByScoreWithScores(ctx, q.Key, soon(idsPerQueue))
	default:
		q.timetable = q.AskCounts(ctx, p, now)
	}
}

func (q *queueAhead) spans(now time.Time) (spans []upcoming.Span) {
	add := func(jobs int64, first, last redis.Z) {
		from := q.due(first).Sub(now)
		spans = append(spans, upcoming.Span{Queue: q.Queue, Jobs: float64(jobs), From: from, To: max(from, q.due(last).Sub(now))})
	}
	switch {
	case q.timetable != nil:
		return q.timetable.Spans(now)
	case q.all != nil:
		for _, job := range q.all.Val() {
			add(1, job, job)
		}
	case len(q.first.Val()) > 0 && len(q.last.Val()) > 0:
		add(q.count.Val(), q.first.Val()[0], q.last.Val()[0])
	}
	return spans
}
