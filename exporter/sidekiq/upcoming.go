package sidekiq

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/exporter/internal/upcoming"
)

// A lookout is what a source remembers of its upcoming jobs between reads.
type lookout struct {
	upcoming.Cache
	// skew is how far the clock of Redis is ahead of ours, as a Duration. A
	// look-ahead begins in the round trip that reads that clock, so it cannot wait for it.
	skew atomic.Int64
	// none says that the last look-ahead found no job, and that none has been counted since.
	none atomic.Bool
}

// A lookAhead is one read's part in that, and shares its three round trips. Most
// reads have no timetables, and reuse what an earlier one found.
type lookAhead struct {
	*lookout
	counts     []*redis.IntCmd
	timetables []*redisread.Timetable
	at, now    time.Time // Its start on our clock, and on that of Redis.
}

func (l *lookout) askCounts(ctx context.Context, p redis.Pipeliner, keys ...string) *lookAhead {
	ahead, now := &lookAhead{lookout: l, at: time.Now()}, time.Now().Add(time.Duration(l.skew.Load()))
	none, stale := l.none.Load(), l.Stale()
	for _, key := range keys {
		switch set := (redisread.Schedule{Key: key, PerSecond: 1}); {
		case none:
			ahead.counts = append(ahead.counts, set.AskCount(ctx, p, now))
		case stale:
			ahead.timetables = append(ahead.timetables, set.AskCounts(ctx, p, now))
		}
	}
	return ahead
}

func (l *lookAhead) askSizes(ctx context.Context, p redis.Pipeliner, now time.Time, fetch payloads) {
	l.now = now
	l.skew.Store(int64(time.Until(now)))
	for _, t := range l.timetables {
		t.Payloads = scheduledJobs{fetch}
		t.AskSizes(ctx, p)
	}
}

func (l *lookAhead) askSamples(ctx context.Context, p redis.Pipeliner) {
	for _, t := range l.timetables {
		t.AskSample(ctx, p, batchJobs, batchBytes)
	}
}

func (l *lookAhead) finish() {
	if slices.ContainsFunc(l.counts, func(count *redis.IntCmd) bool { return count.Val() > 0 }) {
		l.none.Store(false)
	}
	if len(l.timetables) == 0 {
		return
	}
	found := upcoming.Result{At: l.at}
	for _, t := range l.timetables {
		found.Spans = append(found.Spans, t.Spans(l.now)...)
	}
	l.none.Store(len(found.Spans) == 0)
	l.Store(found)
}

// scheduledJobs reads the members of "schedule" and "retry".
type scheduledJobs struct{ fetch payloads }

func (s scheduledJobs) AskRange(ctx context.Context, p redis.Pipeliner, command, key string, args ...any) *redis.ZSliceCmd {
	return add(ctx, p, redis.NewZSliceCmd(ctx, s.fetch.command("queue", command, key, args...)...))
}

func (scheduledJobs) Queue(payload string) string { return queueOf(payload) }

func (scheduledJobs) Size(payload string) int64 { return storedSize(payload) }
