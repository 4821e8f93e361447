// Package load describes when jobs arrive: the built-in scenarios, a trace
// from a CSV file, or a range of a Prometheus.
package load

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// The limits of a load.
const (
	MaxLength = maxDays * 24 * time.Hour
	MaxJobs   = 1_000_000_000
	// MaxSteps is for a range of a Prometheus.
	MaxSteps = 1_000_000
	// MaxBytes and MaxQueues are for a trace.
	MaxBytes  = 2 << 30
	MaxQueues = 1000

	maxDays = 31
)

var errManyJobs = fmt.Errorf("the load has over %d jobs, which is the limit; is this a running total?", MaxJobs)

// A Load is the jobs that arrive in one queue or several. Read it with Arrivals,
// as often as needed.
type Load struct {
	Name string
	// Start is when the load began, or zero if it is tied to no date.
	Start time.Time
	// Spans makes a load of one queue with no name. Each span begins where the
	// one before ended. A load from a trace or from Join has none.
	Spans []Span
	// Note says what had to be assumed in reading it, if anything, with a line for each thing.
	Note string
	// Estimated names the queues whose work is known, but whose number of jobs is only an estimate.
	Estimated []string

	queues []queue
	length time.Duration
}

// A Span is a stretch of time in which Jobs arrive.
type Span struct {
	// End is counted from the start of the load.
	End  time.Duration
	Jobs int64
	// Takes is the mean time that they run, or 0 if the load does not say.
	Takes time.Duration
}

// Join returns the load of several queues, from the spans of each by its name.
func Join(name string, start time.Time, spans map[string][]Span) Load {
	l := Load{Name: name, Start: start}
	for _, name := range slices.Sorted(maps.Keys(spans)) {
		l.queues = append(l.queues, queueOf(name, spans[name]))
		l.length = max(l.length, Load{Spans: spans[name]}.Length())
	}
	return l
}

// Queues returns the names of the load's queues in order, or nil if it names none.
func (l Load) Queues() (names []string) {
	for _, q := range l.queues {
		if q.name != "" {
			names = append(names, q.name)
		}
	}
	return names
}

// Only returns the load without the jobs of other queues. It lasts as long as
// the whole, and for the same seed its jobs arrive at the same times.
func (l Load) Only(queues ...string) Load {
	part := Load{Name: l.Name, Start: l.Start, Note: l.Note, length: l.Length()}
	for _, q := range l.all() {
		if slices.Contains(queues, q.name) {
			part.queues = append(part.queues, q)
		}
	}
	return part
}

// Length returns how long the load lasts.
func (l Load) Length() time.Duration {
	if len(l.Spans) == 0 {
		return l.length
	}
	return l.Spans[len(l.Spans)-1].End
}

// Jobs returns how many jobs arrive in all.
func (l Load) Jobs() (n int64) {
	for _, q := range l.all() {
		n += q.jobs
	}
	return n
}

// MeanDuration returns the mean time that a job runs, where those of which the
// load does not say take the usual time.
func (l Load) MeanDuration(usual time.Duration) time.Duration {
	var sum totals
	for _, q := range l.all() {
		sum.jobs, sum.timed, sum.work = sum.jobs+q.jobs, sum.timed+q.timed, sum.work+q.work
	}
	if sum.timed == 0 {
		return usual
	}
	return time.Duration(math.Round((sum.work + float64(sum.jobs-sum.timed)*float64(usual)) / float64(sum.jobs)))
}

func (l Load) all() []queue {
	if len(l.Spans) > 0 {
		return []queue{queueOf("", l.Spans)}
	}
	return l.queues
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
		return fmt.Errorf("the load lasts over %d days, which is the limit", maxDays)
	case b.exact > MaxJobs:
		return errManyJobs
	}
	whole := int64(math.Round(b.exact)) - b.given
	b.given += whole
	b.spans = append(b.spans, Span{End: end, Jobs: whole})
	return nil
}
