// Package load describes when jobs arrive: the built-in scenarios, a trace
// from a CSV file, or a range of a Prometheus.
package load

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// The limits of a load.
const (
	MaxRows   = 1_000_000
	MaxBytes  = 64 << 20
	MaxLength = 31 * 24 * time.Hour
	MaxJobs   = 1_000_000_000
)

// A Load is a run of spans, each beginning where the one before ended.
type Load struct {
	Name string
	// Start is when the load began, or zero if it is tied to no date.
	Start time.Time
	Spans []Span
	// Note says what had to be assumed in reading it, if anything.
	Note string
}

// A Span is a stretch of time in which Jobs arrive.
type Span struct {
	// End is counted from the start of the load.
	End  time.Duration
	Jobs int64
}

// Length returns how long the load lasts.
func (l Load) Length() time.Duration {
	if len(l.Spans) == 0 {
		return 0
	}
	return l.Spans[len(l.Spans)-1].End
}

// Jobs returns how many jobs arrive in all.
func (l Load) Jobs() int64 {
	var n int64
	for _, s := range l.Spans {
		n += s.Jobs
	}
	return n
}

// A builder makes spans from counts that need not be whole, within the limits.
type builder struct {
	spans []Span
	exact float64
	given int64
}

func (b *builder) add(end time.Duration, jobs float64) error {
	b.exact += jobs
	switch {
	case end > MaxLength:
		return fmt.Errorf("the load lasts over %d days, which is the limit", MaxLength/(24*time.Hour))
	case b.exact > MaxJobs:
		return fmt.Errorf("the load has over %d jobs, which is the limit; is this a running total?", MaxJobs)
	}
	whole := int64(math.Round(b.exact)) - b.given
	b.given += whole
	b.spans = append(b.spans, Span{End: end, Jobs: whole})
	return nil
}

// Never is the time of the arrival after the last.
const Never = time.Duration(math.MaxInt64)

// Arrivals walks through the jobs of a load in order. Two of them with the
// same seed agree, so a queue of any depth is just the gap between two.
type Arrivals struct {
	// At is when the current job arrives, or Never.
	At time.Duration

	spans []Span // spans[0] holds the current job
	left  int64  // the jobs of spans[0] after the current one
	rng   *rand.Rand
}

// Arrivals scatters each span's jobs over it at random.
func (l Load) Arrivals(seed uint64) *Arrivals {
	a := &Arrivals{spans: l.Spans, rng: rand.New(rand.NewPCG(seed, 0))}
	if len(l.Spans) > 0 {
		a.left = l.Spans[0].Jobs
	}
	a.Next()
	return a
}

// Next moves on to the next job.
func (a *Arrivals) Next() {
	for a.left == 0 {
		if len(a.spans) <= 1 {
			a.At = Never
			return
		}
		a.At, a.spans = a.spans[0].End, a.spans[1:]
		a.left = a.spans[0].Jobs
	}
	// The first of n uniform points lies at 1 - U^(1/n) of the way.
	share := -math.Expm1(-a.rng.ExpFloat64() / float64(a.left))
	a.At += time.Duration(share * float64(a.spans[0].End-a.At))
	a.left--
}
