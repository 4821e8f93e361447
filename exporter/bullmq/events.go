package bullmq

import (
	"context"
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

//go:embed events.lua
var eventsLua string

// Events hold the results of jobs, which can be large.
const (
	eventsPerQueue = 500
	eventsPerRead  = 10_000  // Shared among the queues,
	bytesPerRead   = 4 << 20 // as are these, which only the script can count.
	eventsUnsifted = 50      // For each queue, where they are fetched whole.
)

// askEvents asks for the recent events of one of n queues. The script may be nil.
func askEvents(ctx context.Context, p redis.Pipeliner, script *redisread.Script, stream string, n int) *redis.XMessageSliceCmd {
	count := min(eventsPerQueue, max(1, eventsPerRead/n))
	if script == nil {
		return p.XRevRangeN(ctx, stream, "+", "-", int64(min(count, eventsUnsifted)))
	}
	cmd := redis.NewXMessageSliceCmd(ctx, script.Call(1, stream, count, bytesPerRead/n)...)
	_ = p.Process(ctx, cmd) // A pipeline only queues it, which cannot fail.
	return cmd
}

// A history is what a queue's recent events say about its jobs.
type history struct {
	// from is the time of the first event, or zero. Any other move came before it.
	from  time.Time
	moves map[string]move
}

// A move brought a job back to the queue. Due is zero unless it ended a delay.
type move struct{ at, due time.Time }

// newHistory takes events in reverse order.
func newHistory(events []redis.XMessage) history {
	h := history{moves: map[string]move{}}
	due := map[string]time.Time{}
	for _, event := range slices.Backward(events) {
		text := func(name string) string { value, _ := event.Values[name].(string); return value }
		milliseconds, _, _ := strings.Cut(event.ID, "-")
		at, id := redisread.Epoch(number(milliseconds)), text("jobId")
		if h.from.IsZero() {
			h.from = at
		}
		switch {
		case text("event") == "delayed":
			due[id] = redisread.Epoch(number(text("delay")))
		case text("event") == "waiting" && text("prev") != "":
			h.moves[id] = move{at, due[id]}
			delete(due, id)
		}
	}
	return h
}

// readySince returns when the job became ready or, if that is no longer on
// record, a time by which it was. It is zero if there is not even that.
func (h history) readySince(j job) time.Time {
	m, moved := h.moves[j.id]
	since := m.at
	switch {
	case !moved && j.looksNew():
		return j.earliest()
	case !moved:
		since = h.from
	case !j.hasRun() && !m.due.IsZero() && m.due.Before(m.at):
		since = m.due // A first run was promised for then, however late a worker moved the job.
	}
	if !since.IsZero() && since.Before(j.earliest()) { // The event is of an earlier job with this id.
		return j.earliest()
	}
	return since
}
