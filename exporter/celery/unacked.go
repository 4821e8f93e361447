package celery

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

const (
	// heldSample is the most held tasks that one read fetches.
	heldSample = 200
	// startAllowance is how long a worker may take to start a task that is due.
	startAllowance = 5 * time.Second
	// longestLull is the longest time between two tasks of one backlog.
	longestLull = time.Minute
)

// unacked is the tasks of all queues that workers have taken and not acknowledged. By
// default a worker acknowledges a task as it starts it, so none of these is running:
// each waits for its due time, or for a free slot, or belongs to a worker that has died.
type unacked struct {
	hash, index string
	size        *redis.IntCmd
	pages       []*redis.ZSliceCmd
	sample      []redis.Z // The tags, each with the time at which it was taken.
	entries     *redis.StringSliceCmd
}

func (u *unacked) askSize(ctx context.Context, p redis.Pipeliner) { u.size = p.ZCard(ctx, u.index) }

// askTags asks for all of them, or for some at even steps from the first to the last.
func (u *unacked) askTags(ctx context.Context, p redis.Pipeliner) {
	switch size := u.size.Val(); {
	case size > heldSample:
		for i := range int64(heldSample) {
			rank := i * (size - 1) / (heldSample - 1)
			u.pages = append(u.pages, p.ZRangeWithScores(ctx, u.index, rank, rank))
		}
	case size > 0:
		u.pages = append(u.pages, p.ZRangeWithScores(ctx, u.index, 0, heldSample-1))
	}
}

func (u *unacked) askTasks(ctx context.Context, p redis.Pipeliner, fetch fetcher) {
	var tags []any
	for _, page := range u.pages {
		for _, z := range page.Val() {
			u.sample, tags = append(u.sample, z), append(tags, z.Member)
		}
	}
	if len(tags) > 0 {
		u.entries = fetch.ask(ctx, p, "hmget", u.hash, tags...)
	}
}

// lateTasks are the waits of one queue's held tasks that should have started.
type lateTasks struct {
	// streaming tasks fell due soon after they were taken. No prefetch limit keeps those
	// in the list, so their backlog is only here, and new workers would share the next ones.
	streaming []time.Duration
	others    []time.Duration
}

// measure counts the held tasks that should have started. A backlog that more workers would
// relieve counts as jobs, and the rest as overdue.
func (u *unacked) measure(queues *queueset.Set, routes bindings, cfg Config, now time.Time) {
	if u.entries == nil {
		return
	}
	mayBeRunning := cfg.AcksLate && cfg.LongestTask == 0
	late := map[string]lateTasks{}
	for i, entry := range u.entries.Val() {
		parts := gjson.Parse(entry).Array() // The message, its exchange and its routing key.
		if len(parts) != 3 {
			continue // It has been acknowledged since.
		}
		t, name := parseTask(parts[0].Raw), routes.route(parts[1].Str, parts[2].Str)
		taken := redisread.Epoch(u.sample[i].Score)
		wait, _ := redisread.Age(now, later(t.due, taken))
		// Of tasks that may be running, only those with a due time can pile up.
		if wait -= cfg.LongestTask; name == "" || wait <= startAllowance || mayBeRunning && t.due.IsZero() {
			continue
		}
		l := late[name]
		if !mayBeRunning && t.due.Sub(taken).Abs() <= longestLull {
			l.streaming = append(l.streaming, wait)
		} else {
			l.others = append(l.others, wait)
		}
		late[name] = l
	}
	weight := max(float64(u.size.Val())/heldSample, 1)
	tasks := func(sampled int) int64 { return int64(math.Round(float64(sampled) * weight)) }
	for name, l := range late {
		q := queues.Get(name)
		waiting, latency := backlog(l.streaming)
		q.Jobs, q.Latency = q.Jobs+tasks(waiting), max(q.Latency, latency)
		q.OverdueJobs = tasks(len(l.streaming) - waiting + len(l.others))
		if !mayBeRunning {
			_, q.Overdue = backlog(l.others)
		}
	}
}

// backlog returns how many of the waits reach up to the present, and the longest of those. A
// killed worker's tasks stay held for an hour, and no new worker can take them. They
// are told by the lull that follows them, and add nothing, or the pool would grow in vain.
func backlog(waits []time.Duration) (n int, longest time.Duration) {
	slices.Sort(waits)
	for _, wait := range waits {
		if wait-longest > longestLull {
			break
		}
		n, longest = n+1, wait
	}
	return n, longest
}
