package celery

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

const (
	// lastPriority is served last. Celery cuts any priority down to it, so there are
	// no other lists than these ten, whatever priority_steps is.
	lastPriority = 9
	// headSample is how many tasks are read from the end of a list that workers take from.
	// If one of them is not due yet, deepSample are read, to count those that are.
	headSample, deepSample = 10, 1000
)

// A queue is the lists of one name, in the order in which they are served.
type queue struct {
	name  string
	lists []*list
}

type list struct {
	key    string
	length *redis.IntCmd
	head   *redis.StringSliceCmd // The next task is the last. It is nil for an empty list.
	asked  int64
}

func askQueue(ctx context.Context, p redis.Pipeliner, prefix, name string, separators []string) *queue {
	q := &queue{name: name}
	ask := func(key string) { q.lists = append(q.lists, &list{key: key, length: p.LLen(ctx, key)}) }
	ask(prefix + name)
	for priority := 1; priority <= lastPriority; priority++ {
		for _, sep := range separators {
			ask(prefix + name + sep + strconv.Itoa(priority))
		}
	}
	return q
}

func (q *queue) hasTasks() bool {
	return slices.ContainsFunc(q.lists, func(l *list) bool { return l.length.Val() > 0 })
}

func (q *queue) askTasks(ctx context.Context, p redis.Pipeliner, fetch fetcher) {
	for _, l := range q.lists {
		if l.length.Val() > 0 {
			l.askHead(ctx, p, fetch, headSample)
		}
	}
}

func (q *queue) askMoreTasks(ctx context.Context, p redis.Pipeliner, fetch fetcher, now time.Time) {
	notDue := func(message string) bool { return parseTask(message).due.After(now) }
	for _, l := range q.lists {
		if l.length.Val() > headSample && slices.ContainsFunc(l.head.Val(), notDue) {
			l.askHead(ctx, p, fetch, deepSample)
		}
	}
}

func (l *list) askHead(ctx context.Context, p redis.Pipeliner, fetch fetcher, n int64) {
	l.head, l.asked = fetch.ask(ctx, p, "lrange", l.key, -n, -1), n
}

func (q *queue) measure(out *exporter.Queue, now time.Time) {
	out.LatencyUnknown = redisread.WrongType(q.lists[0].length.Err())
	for _, l := range q.lists {
		if l.head != nil {
			l.measure(out, now)
		}
	}
}

// measure adds the list to its queue. A task with a due time joins the list at once,
// and is left out if it is among those that were read.
func (l *list) measure(out *exporter.Queue, now time.Time) {
	sample := l.head.Val()
	jobs := int64(len(sample))
	if jobs == l.asked {
		jobs = max(jobs, l.length.Val())
	}
	var next *task
	for _, message := range slices.Backward(sample) {
		t := parseTask(message)
		if t.due.After(now) {
			jobs--
			continue
		}
		if next == nil {
			next = &t
		}
		if wait, ok := redisread.Age(now, later(t.sent, t.due)); ok {
			out.Latency = max(out.Latency, wait)
		}
	}
	if jobs == 0 {
		return
	}
	out.Jobs += jobs
	if next == nil {
		out.EstimateLatency = true
		return
	}
	_, stamped := redisread.Age(now, next.sent)
	out.EstimateLatency = out.EstimateLatency || !stamped
	// The list that is served last has the last word, so that one which higher
	// priorities starve does not seem to move.
	out.Head = next.tag
}
