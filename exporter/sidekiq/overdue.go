package sidekiq

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// Only its payload says which queue a scheduled job is for, so these bound how
// many are fetched from each set.
const (
	headJobs   = 10      // The oldest, which also show how large jobs are.
	batchJobs  = 1000    // All that are read, the head included,
	batchBytes = 4 << 20 // or fewer, if they would come to more than this.
	stretches  = 10      // When not all fit, the batch comes from this many places.
)

// A dueSet is "schedule" or "retry": the jobs of all queues, scored by due time.
type dueSet struct {
	key     string
	now     time.Time
	fetch   payloads
	head    redisread.Due
	samples []sample
}

// A sample is the first jobs of a stretch of due ones, and stands for all of it.
type sample struct {
	jobs    *redis.ZSliceCmd
	asked   int64
	stretch int64
}

func (d *dueSet) cutoff() float64 { return float64(d.now.UnixMicro()) / 1e6 }

func (d *dueSet) askHead(ctx context.Context, p redis.Pipeliner) {
	cutoff := strconv.FormatFloat(d.cutoff(), 'f', -1, 64)
	d.head = redisread.Due{Count: p.ZCount(ctx, d.key, "-inf", cutoff), First: d.fetch.askDue(ctx, p, d.key, cutoff, headJobs)}
}

// askRest asks for the other due jobs or, if they are too many, for samples
// spread evenly over them: one queue's flood must not hide another's.
func (d *dueSet) askRest(ctx context.Context, p redis.Pipeliner) {
	read := int64(len(d.head.First.Val()))
	d.samples = []sample{{d.head.First, read, read}}
	rest := d.head.Count.Val() - read
	if read < headJobs || rest <= 0 {
		return
	}
	size := int64(1)
	for _, job := range d.head.First.Val() {
		size += storedSize(redisread.Member(job))
	}
	budget := max(1, min(batchJobs-read, batchBytes*read/size))
	parts := min(stretches, budget)
	if rest <= budget {
		parts = 1
	}
	for i := range parts {
		start, stretch := read+rest*i/parts, share(rest, i, parts)
		asked := min(stretch, budget/parts)
		d.samples = append(d.samples, sample{d.fetch.askRanks(ctx, p, d.key, start, asked), asked, stretch})
	}
}

func (d *dueSet) addTo(queues *queueset.Set) {
	for _, s := range d.samples {
		for i, job := range s.jobs.Val() {
			name := queueOf(redisread.Member(job))
			if name == "" || job.Score > d.cutoff() { // Ranks shift as workers move jobs.
				continue
			}
			q := queues.Get(name)
			q.OverdueJobs += share(s.stretch, int64(i), s.asked)
			q.Overdue = max(q.Overdue, redisread.Lateness(d.now, job.Score))
		}
	}
}

// share returns the i-th of n whole, nearly equal parts that add up to total.
func share(total, i, n int64) int64 { return total*(i+1)/n - total*i/n }
