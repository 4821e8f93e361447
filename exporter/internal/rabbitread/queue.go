package rabbitread

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// A queue is all that one read has learned about it.
type queue struct {
	state
	stats     statistics
	consumers []consumer // If they were asked for, and as far as the user may see them.
}

// holdsJobs is false for a queue whose length says nothing about a pool's size.
func (q *queue) holdsJobs() bool {
	// Celery's rpc:// result backend gives each client a queue that is named by a UUID.
	results := q.AutoDelete.value && len(q.Name) == 36 && strings.Trim(q.Name, "0123456789abcdef-") == ""
	return !q.Exclusive.value && q.Type != "stream" && !results && !IsCelerysOwn(q.Name)
}

// IsCelerysOwn reports whether Celery keeps a queue for its remote control, its events,
// or the tasks that wait for their due time.
func IsCelerysOwn(queue string) bool {
	withoutLevel := strings.TrimRight(queue, "0123456789")
	return strings.HasSuffix(queue, ".pidbox") || strings.HasPrefix(queue, "celeryev.") ||
		withoutLevel != queue && strings.HasSuffix(withoutLevel, "celery_delayed_")
}

func (q *queue) measure(out *exporter.Queue, concurrency int, now time.Time) error {
	c, err := q.count()
	if err != nil {
		return err
	}
	running, waiting, err := q.splitHeld(c.Unacknowledged.value, int64(concurrency))
	if err != nil {
		return err
	}
	out.Jobs, out.RunningJobs = c.Ready.value+waiting, running
	if m := q.stats.Messages; m.known {
		out.Processed, out.ProcessedKnown = m.value.Acknowledged+m.value.DeliveredNoAck+m.value.FetchedNoAck, true
	}
	if q.Arguments.value.SingleActiveConsumer.value || q.stats.ExclusiveConsumer.value != "" {
		out.MaxConsumers = 1
	}
	if out.Jobs > 0 {
		var stamped bool
		out.Latency, stamped = q.headAge(now)
		// A priority queue shows the head of its highest priority, behind which older messages may wait.
		out.EstimateLatency = !stamped || q.Arguments.value.MaxPriority.known
	}
	return nil
}

// count returns the queue's counts, if they can be believed.
func (q *queue) count() (counts, error) {
	quorum := q.Type == "quorum"
	switch {
	case q.Type == "stream":
		return counts{}, errors.New("it is a stream, which keeps the messages that have been read")
	case q.State == "":
		return counts{}, errors.New("it did not answer, so its node may be down")
	case !slices.Contains([]string{"running", "idle", "flow", "syncing"}, q.State):
		return counts{}, fmt.Errorf("its state is %.20q", q.State)
	case quorum && (q.Leader.value == "" || 2*len(q.Online.value) <= len(q.Members.value)):
		return counts{}, errors.New("it has no leader, or no majority of its members")
	case q.known() && (!quorum || q.total() > 0):
		return q.counts, nil
	case q.stats.known():
		// A quorum queue answers 0 when it has no figures, so its 0 must be in the statistics too.
		return q.stats.counts, nil
	}
	return counts{}, errors.New("it has no statistics, as in a quorum queue's first seconds, or with the broker's metrics collector turned off")
}

// splitHeld says how many of the unacknowledged messages are known to run, and how
// many to wait in a consumer's buffer.
func (q *queue) splitHeld(held, concurrency int64) (running, waiting int64, err error) {
	consumers := max(q.stats.Consumers.value, int64(len(q.consumers)))
	if concurrency > 0 {
		if slices.ContainsFunc(q.consumers, func(c consumer) bool { return !c.Acknowledges }) {
			return 0, 0, errors.New("a consumer does not acknowledge its messages, so its running jobs cannot be seen: remove the setting concurrency")
		}
		if consumers == 0 { // They were fetched one by one, or by a consumer that is not listed yet.
			return held, 0, nil
		}
		running = min(held, consumers*concurrency)
		return running, held - running, nil
	}

	// A consumer with no prefetch limit takes the whole backlog, and the queue looks empty.
	if !slices.ContainsFunc(q.consumers, func(c consumer) bool { return c.Acknowledges && c.Prefetch == 0 }) {
		return 0, 0, nil
	}
	mayRun := consumers
	for _, c := range q.consumers {
		mayRun += max(c.Prefetch-1, 0)
	}
	return 0, max(held-mayRun, 0), nil
}

// headAge returns the age of the next message, if its publisher has stamped it. The
// broker reports the older of that and the first unacknowledged one, so one long job
// would read as a long wait. The stamp is used only while consumers hold nothing.
func (q *queue) headAge(now time.Time) (time.Duration, bool) {
	if q.Unacknowledged.value > 0 || q.stats.Unacknowledged.value > 0 || q.stats.Ready.value == 0 {
		return 0, false
	}
	return redisread.Age(now, redisread.Epoch(q.stats.HeadTimestamp.value))
}
