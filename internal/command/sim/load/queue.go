package load

import "time"

// A batch is jobs that arrive at random between two times. The job of a log is
// a batch whose two times are the same.
type batch struct {
	from, to time.Duration
	jobs     int64
	takes    time.Duration
}

// A queue is the part of a load that arrives in one queue.
type queue struct {
	name string
	// stream picks the random numbers that scatter its jobs.
	stream uint64
	totals
	// exact says that a batch gives each job's own duration, and not a mean.
	exact bool
	// open returns a function that gives the batches in order, and then false.
	open func() (next func() (batch, bool))
}

type totals struct {
	// timed counts the jobs that have a duration, and work is its sum in nanoseconds.
	jobs, timed int64
	work        float64
}

func (t *totals) count(jobs int64, takes time.Duration) {
	t.jobs += jobs
	if takes > 0 {
		t.timed += jobs
		t.work += float64(jobs) * float64(takes)
	}
}

func queueOf(name string, spans []Span) queue {
	q := queue{name: name, stream: streamOf(name), open: func() func() (batch, bool) {
		var b batch
		left := spans
		return func() (batch, bool) {
			if len(left) == 0 {
				return batch{}, false
			}
			b, left = batch{b.to, left[0].End, left[0].Jobs, left[0].Takes}, left[1:]
			return b, true
		}
	}}
	for _, s := range spans {
		q.count(s.Jobs, s.Takes)
	}
	return q
}
