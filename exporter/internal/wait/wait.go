// Package wait estimates how long the oldest job of a queue has waited, where the job
// system stores no time. Jobs leave a queue in the order in which they came, so it is
// enough to know when they arrived, and how many are left. It has no clock and no I/O.
package wait

import "time"

// A read that comes later than both of these, in seconds and in usual intervals, follows a gap.
const gapSeconds, gapIntervals = 15, 4

// A Sample is one read of a queue.
type Sample struct {
	At time.Time `json:"at"`
	Counts
	// NoWorker says that no worker is known to hold a job, though the source would show it.
	NoWorker bool `json:"no_worker,omitzero"`
}

// Counts are what a read shows. Those that the source lacks are zero.
type Counts struct {
	Jobs    int64  `json:"jobs"`
	Running int64  `json:"running,omitzero"`
	Head    string `json:"head,omitzero"`
	// Processed counts the jobs that have left, if Counted.
	Processed int64 `json:"processed,omitzero"`
	Counted   bool  `json:"counted,omitzero"`
}

// An Estimate is the wait of a queue's oldest job.
type Estimate struct {
	Wait time.Duration
	// AtLeast says that this job was there before the first read, and may be far older.
	AtLeast bool
}

// An Estimator follows one queue. Its zero value has seen nothing. It is stored as JSON.
type Estimator struct {
	Last Sample `json:"last"`
	// Interval is the time before that read. Clock adds the intervals up, and is the
	// time of the fields below. All are in seconds.
	Interval float64 `json:"interval"`
	Clock    float64 `json:"clock"`

	Arrivals arrivals `json:"arrivals"`
	// Inherited is how many of them were there at the first read.
	Inherited float64 `json:"inherited,omitzero"`
	Refresh   refresh `json:"refresh"`
	Counter   counter `json:"counter,omitzero"`
	Falls     falls   `json:"falls,omitzero"`
	// Wait is from the last change of the counts, and Trend is how fast it was rising then.
	Wait  float64 `json:"wait"`
	Trend float64 `json:"trend,omitzero"`
}

// EmptyAt returns an Estimator for a queue that had no job at that time.
func EmptyAt(at time.Time) Estimator { return Estimator{Last: Sample{At: at}} }

// Step takes in the next read. It changes nothing that e refers to.
func (e Estimator) Step(s Sample) (Estimator, Estimate) {
	seconds := s.At.Sub(e.Last.At).Seconds()
	gap := seconds < 0 || seconds > max(gapSeconds, gapIntervals*e.Interval)
	counted := s.Counted && e.Last.Counted && s.Processed >= e.Last.Processed
	switch {
	case e.Last.At.IsZero():
		e, seconds = begin(s), 0
	case s.Counts == e.Last.Counts:
		e.Clock += max(seconds, 0)
	case gap && (e.Last.Jobs == 0 || seconds < 0 || !counted && !sameHead(e.Last, s)):
		e = e.resume(s)
	default:
		e.Clock += seconds
		e = e.change(s, seconds, counted)
	}
	e.Last, e.Interval = s, seconds
	if s.Jobs == 0 {
		return e, Estimate{}
	}
	wait := e.Clock - e.Arrivals.timeOfHead(s.Jobs)
	if stale := e.Clock - e.Refresh.ChangedAt; s.Head == "" && stale < e.Refresh.longest(e.Interval) {
		wait = e.Wait + e.Trend*stale // The counts may only be waiting for their refresh.
	}
	// A queue that has a job never reads as empty.
	return e, Estimate{max(time.Duration(wait*float64(time.Second)), time.Millisecond), e.Arrivals.head(s.Jobs) <= e.Inherited}
}

// Measured takes the true wait at the last read, for a queue in which only some jobs have a time.
func (e Estimator) Measured(wait time.Duration) Estimator {
	if jobs := float64(e.Last.Jobs); jobs > 0 {
		first := e.Clock - wait.Seconds()
		e.Arrivals, e.Inherited, e.Wait = arrivals{}.add(1, first, first).add(jobs-1, first, e.Clock), 0, wait.Seconds()
	}
	return e
}

func begin(s Sample) Estimator {
	return Estimator{Arrivals: arrivals{}.add(float64(s.Jobs), 0, 0), Inherited: float64(s.Jobs)}
}

// resume goes on after a gap in which any number of jobs may have come and gone. The
// gap does not count, but the wait is only a lower bound until those that are there have left.
func (e Estimator) resume(s Sample) Estimator {
	if e.Last.Jobs == 0 {
		return begin(s)
	}
	e.Arrivals = e.Arrivals.add(float64(max(s.Jobs-e.Last.Jobs, 0)), e.Clock, e.Clock)
	e.Inherited, e.Counter = e.Arrivals.total(), counter{}
	return e
}

func sameHead(a, b Sample) bool { return a.Head != "" && a.Head == b.Head }

// change takes counts that differ from the last ones.
func (e Estimator) change(s Sample, seconds float64, counted bool) Estimator {
	since := e.Clock - e.Refresh.ChangedAt
	e.Refresh = e.Refresh.changed(e.Clock)
	// span is the time that the change is about.
	span := max(min(e.Refresh.shortest(), since), seconds, 1e-3)
	growth, taken := float64(s.Jobs-e.Last.Jobs), float64(s.Running-e.Last.Running)
	e.Falls = e.Falls.add(-(growth+taken)/span, e.Clock)

	var arrived float64
	if counted {
		e.Counter, arrived = e.Counter.arrivals(growth+taken+float64(s.Processed-e.Last.Processed), e.Clock)
	} else {
		arrived = max(growth+max(taken, e.departures(s, span)), 0)
	}
	switch {
	case s.Jobs == 0:
		e.Arrivals, e.Inherited, e.Counter, e.Wait, e.Trend = nil, 0, counter{}, 0, 0
		return e
	case e.Last.Jobs == 0:
		// They may all have come this moment, and a false alarm would add workers.
		e.Arrivals, e.Wait, e.Trend = arrivals{}.add(float64(s.Jobs), e.Clock, e.Clock), 0, 0
		return e
	}
	arrived = max(arrived, float64(s.Jobs)-e.Arrivals.total())
	e.Arrivals = e.Arrivals.add(arrived, e.Clock-span, e.Clock).trim(s.Jobs)
	wait := e.Clock - e.Arrivals.timeOfHead(s.Jobs)
	if e.Trend = 0; e.Wait > span { // A younger one may have been another job.
		e.Trend = min(max((wait-e.Wait)/max(since, span), 0), 1)
	}
	e.Wait = wait
	return e
}

// departures returns the jobs that are likely to have left, where nothing counts them.
// It errs low, so that the wait errs high.
func (e Estimator) departures(s Sample, span float64) float64 {
	const recentSpans = 5
	switch {
	case sameHead(e.Last, s), e.Last.NoWorker && s.NoWorker:
		return 0
	case s.Head != "":
		return 1 + e.Falls.rate()*span
	case e.Clock-e.Falls.LastAt <= recentSpans*span:
		return e.Falls.rate() * span
	}
	return 0
}
