package redisread

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/upcoming"
)

// steps cover the horizon from any time within the first of them.
const steps = int(upcoming.Horizon/upcoming.Step) + 1

// sizeProbes is how many members are fetched to see how large they are.
const sizeProbes = 10

// A Schedule is a sorted set whose scores are due times.
type Schedule struct {
	Key string
	// PerSecond is the score of one second.
	PerSecond float64
	// Queue is the queue of all its jobs. It is empty if they are payloads.
	Queue string
	// Payloads is for a set that holds whole jobs, of any queue.
	Payloads Payloads
}

// Payloads reads the members of a Schedule that are whole jobs.
type Payloads interface {
	// AskRange adds a command that returns members with their scores.
	AskRange(ctx context.Context, p redis.Pipeliner, command, key string, args ...any) *redis.ZSliceCmd
	// Queue returns the queue that a job is for, or "".
	Queue(member string) string
	// Size returns the bytes that Redis goes through to return a job.
	Size(member string) int64
}

func (s Schedule) score(t time.Time) string {
	return strconv.FormatFloat(float64(t.UnixMicro())/1e6*s.PerSecond, 'f', -1, 64)
}

func (s Schedule) due(job redis.Z) time.Time {
	return time.UnixMicro(int64(job.Score / s.PerSecond * 1e6))
}

// AskCount counts the jobs that fall due within the horizon.
func (s Schedule) AskCount(ctx context.Context, p redis.Pipeliner, now time.Time) *redis.IntCmd {
	return p.ZCount(ctx, s.Key, "("+s.score(now), s.score(now.Add(upcoming.Horizon)))
}

func (s Schedule) askRange(ctx context.Context, p redis.Pipeliner, command string, args ...any) *redis.ZSliceCmd {
	if s.Payloads != nil {
		return s.Payloads.AskRange(ctx, p, command, s.Key, args...)
	}
	cmd := redis.NewZSliceCmd(ctx, append([]any{command, s.Key}, args...)...)
	_ = p.Process(ctx, cmd) // A pipeline only queues it, which cannot fail.
	return cmd
}

func (s Schedule) askRank(ctx context.Context, p redis.Pipeliner, rank int64) *redis.ZSliceCmd {
	return s.askRange(ctx, p, "zrange", rank, rank, "withscores")
}

// A Timetable is one look-ahead into a Schedule, at a cost that does not grow with
// the set. Redis counts the jobs of each step, and a sample then shows their exact
// times and their queues. AskCounts, AskSizes and AskSample each take a round trip,
// in that order. AskSizes is only for payloads.
type Timetable struct {
	Schedule
	start     time.Time
	earlier   *redis.IntCmd
	counts    []*redis.IntCmd
	stretches []*stretch
}

// AskCounts begins a look-ahead. The time need only be near that of Redis.
func (s Schedule) AskCounts(ctx context.Context, p redis.Pipeliner, now time.Time) *Timetable {
	t := &Timetable{Schedule: s, start: now.Truncate(upcoming.Step)}
	t.earlier = p.ZCount(ctx, s.Key, "-inf", "("+s.score(t.start))
	for i := range steps {
		t.counts = append(t.counts, p.ZCount(ctx, s.Key, s.score(t.edge(i)), "("+s.score(t.edge(i+1))))
	}
	return t
}

// edge returns when a step begins.
func (t *Timetable) edge(step int) time.Time { return t.start.Add(time.Duration(step) * upcoming.Step) }

// divided returns the stretches that have jobs, the fullest first.
func (t *Timetable) divided() []*stretch {
	if t.stretches == nil {
		counts := make([]int64, len(t.counts))
		for i, count := range t.counts {
			counts[i] = count.Val()
		}
		t.stretches = divide(counts, t.earlier.Val())
		slices.SortStableFunc(t.stretches, func(a, b *stretch) int { return cmp.Compare(b.jobs, a.jobs) })
	}
	return t.stretches
}

// AskSizes fetches one job from each of the fullest stretches.
func (t *Timetable) AskSizes(ctx context.Context, p redis.Pipeliner) {
	for _, s := range t.divided()[:min(sizeProbes, len(t.divided()))] {
		s.probe = t.askRank(ctx, p, s.rank+s.jobs/2)
	}
}

// AskSample fetches up to so many jobs, and fewer if AskSizes suggests that they would pass so many bytes.
func (t *Timetable) AskSample(ctx context.Context, p redis.Pipeliner, jobs, bytes int64) {
	allot(t.divided(), jobs)
	if t.Payloads != nil {
		t.estimateSizes()
		fitBytes(t.divided(), bytes)
	}
	for _, s := range t.divided() {
		switch {
		case s.wanted == s.jobs:
			from, to := t.score(t.edge(s.first)), "("+t.score(t.edge(s.first+s.steps))
			s.sample = append(s.sample, t.askRange(ctx, p, "zrangebyscore", from, to, "withscores", "limit", 0, s.jobs))
		case s.wanted <= 1 && s.probe != nil:
			s.sample = append(s.sample, s.probe)
		default:
			// One at a time and evenly apart, as jobs of the same time and queue lie side by side.
			for i := range s.wanted {
				s.sample = append(s.sample, t.askRank(ctx, p, s.rank+s.jobs*(2*i+1)/(2*s.wanted)))
			}
		}
	}
}

// estimateSizes gives a stretch the size of its probe, or else the mean of the others.
func (t *Timetable) estimateSizes() {
	var total, probes int64
	for _, s := range t.divided() {
		if s.probe != nil && len(s.probe.Val()) > 0 {
			s.size = t.Payloads.Size(Member(s.probe.Val()[0]))
			total, probes = total+s.size, probes+1
		}
	}
	for _, s := range t.divided() {
		s.size = cmp.Or(s.size, total/max(1, probes), 1)
	}
}

// Spans returns what was found, counted from now on the clock of Redis.
func (t *Timetable) Spans(now time.Time) (spans []upcoming.Span) {
	for _, s := range t.divided() {
		from, to := t.edge(s.first).Sub(now), t.edge(s.first+s.steps).Sub(now)
		var found []upcoming.Span
		for _, reply := range s.sample {
			for _, job := range reply.Val() {
				// Ranks shift as jobs come and go, so a job may be from another stretch.
				if in := t.due(job).Sub(now); in >= from && in < to {
					found = append(found, upcoming.Span{Queue: t.queueOf(job), Jobs: 1, From: in, To: in})
				}
			}
		}
		spans = append(spans, s.standFor(found, from, to)...)
	}
	// Jobs that are due must not be joined with some that are not.
	return slices.DeleteFunc(spans, func(s upcoming.Span) bool { return s.Queue == "" || s.To <= 0 })
}

func (t *Timetable) queueOf(job redis.Z) string {
	if t.Payloads == nil {
		return t.Queue
	}
	return t.Payloads.Queue(Member(job))
}
