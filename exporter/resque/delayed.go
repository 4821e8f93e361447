package resque

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
	"github.com/spillway/spillway/exporter/internal/upcoming"
)

// scheduleKey is resque-scheduler's sorted set of the seconds at which jobs are due. Each
// has a list, and only a job's payload says which queue it is for.
const scheduleKey = "delayed_queue_schedule"

const (
	maxSeconds = int64(upcoming.Horizon / time.Second)
	// A sample has so many jobs, or fewer if the first of sizeProbes lists suggest that they would pass so many bytes.
	sampleJobs, sampleBytes, sizeProbes = 1000, 4 << 20, 10
)

// A delayed is one read of the jobs that are due within some time.
type delayed struct {
	*source
	seconds *redis.ZSliceCmd
	lengths []*redis.IntCmd
	probes  []*redis.StringCmd
	sample  []sampled
}

// A sampled is one job, which stands for some of its neighbours too.
type sampled struct {
	payload *redis.StringCmd
	due     float64
	jobs    int64
}

// queue is empty if the job has been moved since it was counted.
func (s sampled) queue() string { return gjson.Get(s.payload.Val(), "queue").Str }

// askDelayed asks for the first seconds that have jobs, after one time and up to another.
func (s *source) askDelayed(ctx context.Context, p redis.Pipeliner, after, until time.Time) *delayed {
	between := &redis.ZRangeBy{Min: "(" + strconv.FormatInt(after.Unix(), 10), Max: strconv.FormatInt(until.Unix(), 10), Count: maxSeconds}
	return &delayed{source: s, seconds: p.ZRangeByScoreWithScores(ctx, s.key(scheduleKey), between)}
}

// read makes two round trips, or none if there are no such jobs.
func (d *delayed) read(ctx context.Context) error {
	return d.Trips(ctx, func(p redis.Pipeliner) {
		for i, second := range d.seconds.Val() {
			if d.lengths = append(d.lengths, p.LLen(ctx, d.listOf(second))); i < sizeProbes {
				d.probes = append(d.probes, p.LIndex(ctx, d.listOf(second), 0))
			}
		}
	}, func(p redis.Pipeliner) { d.askSample(ctx, p) })
}

func (d *delayed) listOf(second redis.Z) string { return d.key("delayed:" + redisread.Member(second)) }

// askSample cuts the jobs, in their order, into equal stretches, and asks for one from each.
func (d *delayed) askSample(ctx context.Context, p redis.Pipeliner) {
	var total, probed int64
	for _, length := range d.lengths {
		total += length.Val()
	}
	for _, probe := range d.probes {
		probed += int64(len(probe.Val()))
	}
	stretches := min(total, sampleJobs, max(1, sampleBytes*int64(len(d.probes))/max(1, probed)))
	list, before := 0, int64(0) // The jobs of the lists before that one.
	for i := range stretches {
		from, to := total*i/stretches, total*(i+1)/stretches
		// The place varies, or queues that take turns could hide each other. The first is the oldest job.
		_, place := math.Modf(float64(i) * math.Phi)
		rank := from + int64(place*float64(to-from))
		for ; rank >= before+d.lengths[list].Val(); list++ {
			before += d.lengths[list].Val()
		}
		second := d.seconds.Val()[list]
		d.sample = append(d.sample, sampled{p.LIndex(ctx, d.listOf(second), rank-before), second.Score, to - from})
	}
}

func (d *delayed) addOverdue(queues *queueset.Set, now time.Time) {
	for _, s := range d.sample {
		if name := s.queue(); name != "" {
			q := queues.Get(name)
			q.OverdueJobs, q.Overdue = q.OverdueJobs+s.jobs, max(q.Overdue, redisread.Lateness(now, s.due))
		}
	}
}

// lookAhead makes two round trips if no jobs are upcoming, and four otherwise.
func (s *source) lookAhead(ctx context.Context) (upcoming.Result, error) {
	var (
		found = upcoming.Result{At: time.Now()}
		clock *redis.TimeCmd
		soon  *delayed
	)
	err := s.Trips(ctx, func(p redis.Pipeliner) { clock = p.Time(ctx) }, func(p redis.Pipeliner) {
		soon = s.askDelayed(ctx, p, clock.Val(), clock.Val().Add(upcoming.Horizon))
	})
	if err == nil {
		err = soon.read(ctx)
	}
	if err != nil {
		return upcoming.Result{}, err
	}
	for _, job := range soon.sample {
		if name, in := job.queue(), redisread.Epoch(job.due).Sub(clock.Val()); name != "" {
			found.Spans = append(found.Spans, upcoming.Span{Queue: name, Jobs: float64(job.jobs), From: in, To: in})
		}
	}
	return found, nil
}
