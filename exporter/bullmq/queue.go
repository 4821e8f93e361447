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
	// trustedAge is the age up to which a job that looks new is taken to be. An
	// older one may have come back in a way that only the events show.
	trustedAge = 5 * time.Second
)

// A queue holds the replies about one queue, as the round trips bring them.
type queue struct {
	name, prefix string
	earlier      sightings

	keys         *redis.IntCmd
	isPaused     *redis.BoolCmd
	wait, paused *redis.IntCmd // Version 5 renames the one list to the other in a pause.
	prioritized  priorities
	active       active
	groups       groups

	ids     []*redis.StringCmd
	delayed redisread.Due
	sampled int
	jobs    []job
	events  *redis.XMessageSliceCmd
}

func (q *queue) askSizes(ctx context.Context, p redis.Pipeliner) {
	q.keys = p.Exists(ctx, q.prefix+"meta", q.prefix+"id")
	q.isPaused = p.HExists(ctx, q.prefix+"meta", "paused")
	q.wait = p.LLen(ctx, q.prefix+"wait")
	q.paused = p.LLen(ctx, q.prefix+"paused")
	q.prioritized = askPriorities(ctx, p, q.prefix+"prioritized")
	q.active = active{prefix: q.prefix, size: p.LLen(ctx, q.prefix+"active")}
	q.groups.prefix = q.prefix
	q.groups.exist = p.Exists(ctx, q.groups.sets()...)
}

func (q *queue) exists() bool { return q.keys.Val()+q.length() > 0 }

func (q *queue) length() int64 { return q.wait.Val() + q.paused.Val() + q.prioritized.size.Val() }

func (q *queue) askIDs(ctx context.Context, p redis.Pipeliner, now time.Time) {
	q.ids = slices.Concat(
		redisread.AskIDs(ctx, p, q.prefix+"wait", q.wait.Val(), redisread.Right),
		redisread.AskIDs(ctx, p, q.prefix+"paused", q.paused.Val(), redisread.Right))
	q.delayed = redisread.AskDue(ctx, p, q.prefix+"delayed", float64((now.UnixMilli()+1)*delayScale-1), 1)
	q.active.askIDs(ctx, p)
	q.groups.askIDs(ctx, p)
}

func (q *queue) askJobs(ctx context.Context, p redis.Pipeliner, now time.Time) {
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
	for _, id := range q.earlier.toFollow(now) {
		if int64(q.sampled) < q.length() && !slices.Contains(ids, id) {
			q.jobs = append(q.jobs, askJobAgain(ctx, p, q.prefix, id))
		}
	}
	q.active.askLocks(ctx, p)
	q.groups.askLengths(ctx, p)
}

// seenBefore returns what the last read found, if the job has waited ever since.
func (q *queue) seenBefore(j job) (sighting, bool) {
	seen, ok := q.earlier[j.id]
	return seen, ok && seen.stay == j.stay()
}

// dropGoneJobs leaves those that still wait.
func (q *queue) dropGoneJobs(now time.Time) {
	q.jobs = slices.DeleteFunc(q.jobs, func(j job) bool {
		_, waitedSince := q.seenBefore(j)
		return j.gone(now) || j.locked != nil && !waitedSince
	})
}

func (q *queue) needsEvents(now time.Time) bool {
	return slices.ContainsFunc(q.jobs, func(j job) bool {
		_, known := q.seenBefore(j)
		return !known && (!j.looksNew() || now.Sub(j.earliest()) > trustedAge)
	})
}

func (q *queue) measure(out *exporter.Queue, now time.Time) sightings {
	var recent history
	if q.events != nil {
		recent = newHistory(q.events.Val())
	}
	stamps, seen := make([]time.Time, len(q.jobs)), sightings{}
	for i, j := range q.jobs {
		s, known := q.seenBefore(j)
		if !known {
			since := recent.readySince(j)
			s = sighting{j.stay(), since, !j.looksNew() || !since.Equal(j.earliest())}
		}
		stamps[i] = s.since
		if s.since.IsZero() && s.cameBack {
			s.since = now // Unknown for now, and counted from here on.
		}
		seen[j.id] = s
	}

	out.Paused = q.isPaused.Val()
	redisread.Measure(out, now, q.length(), q.sampled, stamps)
	if q.wait.Err() != nil || q.paused.Err() != nil || q.prioritized.size.Err() != nil {
		out.Latency, out.LatencyUnknown = 0, true
	}
	q.delayed.Measure(out, now, delayScale)
	q.active.addTo(out, now)
	q.groups.addTo(out)
	return seen
}
