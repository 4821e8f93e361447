package redisread

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/upcoming"
)

const (
	// A stream is at least shortestStream steps with about the same count, and is cut after longestStream.
	shortestStream, longestStream = 4, 12
	// samplesPerStep is the sample that a stretch gets however full the others are.
	samplesPerStep = 4
	// batchWeight gives one batch about as much of the sample as ten minutes of stream around it.
	batchWeight = 30
	// enoughToPlace is how many sampled jobs of a queue show where in a stream its jobs begin and end.
	enoughToPlace = 20
)

// A stretch is the part of a Timetable that one sample stands for. It is either
// a single step, which may hold a batch, or several steps of a steady stream.
type stretch struct {
	first, steps int
	rank, jobs   int64 // Its first job's rank in the set, and how many it has.

	probe  *redis.ZSliceCmd
	size   int64 // Of one job, in bytes.
	wanted int64 // The size of its sample.
	sample []*redis.ZSliceCmd
}

// divide returns the stretches that have jobs. It takes the count of each step, and the rank of the first job.
func divide(counts []int64, rank int64) []*stretch {
	stretches := []*stretch{}
	for first := 0; first < len(counts); {
		s := &stretch{first: first, steps: 1, rank: rank, jobs: counts[first]}
		for s.steps < longestStream && first+s.steps < len(counts) && s.goesOnWith(counts[first+s.steps]) {
			s.jobs += counts[first+s.steps]
			s.steps++
		}
		if s.steps < shortestStream {
			s.steps, s.jobs = 1, counts[first]
		}
		if s.jobs > 0 {
			stretches = append(stretches, s)
		}
		first, rank = first+s.steps, rank+s.jobs
	}
	return stretches
}

// goesOnWith reports whether a count is within three standard deviations of what
// random arrivals at the stretch's rate would give.
func (s *stretch) goesOnWith(count int64) bool {
	mean := float64(s.jobs) / float64(s.steps)
	return math.Abs(float64(count)-mean) <= 3*math.Sqrt(max(1, mean))
}

// allot shares out a sample of so many jobs. The shares grow only with the root
// of a stretch's jobs, so that a flood leaves some for a smaller batch.
func allot(stretches []*stretch, jobs int64) {
	weight := func(s *stretch) float64 {
		if s.steps == 1 {
			return batchWeight * math.Sqrt(float64(s.jobs))
		}
		return math.Sqrt(float64(s.jobs))
	}
	least, weights := min(samplesPerStep, jobs/int64(steps)), 0.0
	for _, s := range stretches {
		s.wanted = min(s.jobs, least*int64(s.steps))
		jobs, weights = jobs-s.wanted, weights+weight(s)
	}
	// Those that need less than their share come first, and leave the rest to the others.
	need := func(s *stretch) float64 { return float64(s.jobs-s.wanted) / weight(s) }
	for _, s := range slices.SortedFunc(slices.Values(stretches), func(a, b *stretch) int { return cmp.Compare(need(a), need(b)) }) {
		more := min(s.jobs-s.wanted, jobs, int64(math.Round(float64(jobs)*weight(s)/weights)))
		s.wanted, jobs, weights = s.wanted+more, jobs-more, weights-weight(s)
	}
}

// fitBytes cuts the heaviest samples down, until all fit in so many bytes.
func fitBytes(stretches []*stretch, bytes int64) {
	lightestFirst := func(a, b *stretch) int { return cmp.Compare(a.wanted*a.size, b.wanted*b.size) }
	for i, s := range slices.SortedFunc(slices.Values(stretches), lightestFirst) {
		s.wanted = min(s.wanted, bytes/int64(len(stretches)-i)/s.size)
		bytes -= s.wanted * s.size
	}
}

// standFor turns the sampled jobs, in order of time, into all the jobs of the
// stretch, which lasts between the given times.
func (s *stretch) standFor(sample []upcoming.Span, from, to time.Duration) []upcoming.Span {
	if s.wanted == s.jobs {
		return sample
	}
	each := float64(s.jobs) / float64(len(sample))
	if s.steps == 1 {
		for i := range sample {
			sample[i].Jobs = each
		}
		return sample
	}
	// A job from a stream stands for many around it. Left at its own time, it would look like a batch.
	byQueue := map[string][]upcoming.Span{}
	for _, job := range sample {
		byQueue[job.Queue] = append(byQueue[job.Queue], job)
	}
	var spans []upcoming.Span
	for queue, jobs := range byQueue {
		span := upcoming.Span{Queue: queue, Jobs: each * float64(len(jobs)), From: from, To: to}
		if len(jobs) >= enoughToPlace && len(byQueue) > 1 {
			span.From, span.To = jobs[0].From, jobs[len(jobs)-1].To
		}
		spans = append(spans, span)
	}
	return spans
}
