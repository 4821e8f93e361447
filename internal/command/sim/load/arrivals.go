package load

import (
	"hash/crc32"
	"math"
	"math/rand/v2"
	"time"
)

// Never is the time of the arrival after the last.
const Never = time.Duration(math.MaxInt64)

// A Job is one job of a load.
type Job struct {
	// At is when it arrives, counted from the start of the load.
	At time.Duration
	// Queue is empty if the load names no queues.
	Queue string
	// Takes is how long it runs, or 0 if the load does not say.
	Takes time.Duration
	// Exact says that Takes is this job's own time. Otherwise it is a mean, to draw around.
	Exact bool
}

// Arrivals walks through the jobs of a load in order. Two of them with the
// same seed agree, so a queue of any depth is just the gap between two.
type Arrivals struct {
	// Job is the current job. After the last, its At is Never.
	Job

	walks   []*walk
	current *walk
}

// Arrivals returns the load's first job. Where the load only counts the jobs of
// a span, the seed scatters them over it. To walk one queue, use Only first.
func (l Load) Arrivals(seed uint64) *Arrivals {
	a := &Arrivals{Job: Job{At: Never}}
	for _, q := range l.all() {
		w := &walk{Job: Job{Queue: q.name}, exact: q.exact, read: q.open(), rng: rand.New(rand.NewPCG(seed, q.stream))}
		w.next()
		a.walks = append(a.walks, w)
	}
	a.choose()
	return a
}

// Next moves on to the next job.
func (a *Arrivals) Next() {
	if a.At != Never {
		a.current.next()
		a.choose()
	}
}

func (a *Arrivals) choose() {
	a.At = Never
	for _, w := range a.walks {
		if w.At < a.At {
			a.Job, a.current = w.Job, w
		}
	}
}

// streamOf gives each queue its own random numbers.
func streamOf(queue string) uint64 { return uint64(crc32.ChecksumIEEE([]byte(queue))) }

// A walk goes through the jobs of one queue.
type walk struct {
	Job
	exact bool
	read  func() (batch, bool)
	// batch holds the current job, and counts those after it.
	batch batch
	rng   *rand.Rand
}

func (w *walk) next() {
	for w.batch.jobs == 0 {
		var ok bool
		if w.batch, ok = w.read(); !ok {
			w.At = Never
			return
		}
		w.At, w.Takes, w.Exact = w.batch.from, w.batch.takes, w.exact && w.batch.takes > 0
	}
	if w.batch.from < w.batch.to {
		// The first of n uniform points lies at 1 - U^(1/n) of the way.
		share := -math.Expm1(-w.rng.ExpFloat64() / float64(w.batch.jobs))
		w.At += time.Duration(share * float64(w.batch.to-w.At))
	}
	w.batch.jobs--
}
