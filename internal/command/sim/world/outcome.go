package world

import (
	"math"
	"time"
)

// An Outcome is what a run came to. Only Length, Actions and Timeline include the warm-up.
type Outcome struct {
	// Scored is the Length without the warm-up.
	Length, Scored time.Duration
	// Jobs counts all that arrived. A job is Late if it waited too long for
	// its first start, or had done so when the run ended.
	Jobs, Late int64
	// Refused counts the requests to a Web that were. They are late, and have no wait.
	Refused int64
	// Interrupted counts the times that a stopping worker gave up a job.
	Interrupted int64
	// WorkerHours runs from each worker's launch to its exit.
	WorkerHours float64
	// DrainHours is the part of that in which a drain had quieted the worker.
	DrainHours float64
	Changes    int
	Actions    []Action
	// Timeline cuts the run into equal slices, however long it was.
	Timeline []Slice

	waits histogram
}

// An Action is a change of the pool's size.
type Action struct {
	At      time.Duration
	Workers int
}

// A Slice sums up one stretch of a run.
type Slice struct {
	End      time.Duration
	Arrivals int64
	// Workers and Latency are the highest that were seen.
	Workers int
	Latency time.Duration
}

// LateRatio returns the share of jobs that were late.
func (o *Outcome) LateRatio() float64 { return float64(o.Late) / float64(max(o.Jobs, 1)) }

// ChangesPerHour returns how often the pool's size changed.
func (o *Outcome) ChangesPerHour() float64 { return float64(o.Changes) / o.Scored.Hours() }

// Wait returns a quantile of the jobs' waits, to within one percent.
func (o *Outcome) Wait(quantile float64) time.Duration {
	left := int64(math.Ceil(quantile * float64(o.Jobs-o.Refused)))
	for i, n := range o.waits {
		if left -= n; left <= 0 && i > 0 {
			return time.Duration(float64(time.Millisecond) * math.Exp((float64(i)-0.5)*bucketWidth))
		} else if left <= 0 {
			break
		}
	}
	return 0
}

// Append adds a run that followed this one.
func (o *Outcome) Append(next *Outcome) {
	for _, a := range next.Actions {
		a.At += o.Length
		o.Actions = append(o.Actions, a)
	}
	for _, s := range next.Timeline {
		s.End += o.Length
		o.Timeline = append(o.Timeline, s)
	}
	for i, n := range next.waits {
		o.waits[i] += n
	}
	o.Length += next.Length
	o.Scored += next.Scored
	o.Changes += next.Changes
	o.Jobs += next.Jobs
	o.Late += next.Late
	o.Refused += next.Refused
	o.Interrupted += next.Interrupted
	o.WorkerHours += next.WorkerHours
	o.DrainHours += next.DrainHours
}

// Finish closes the books. The model cannot be used afterwards.
func (m *World) Finish() *Outcome {
	t := &m.tally
	for ; m.waiting > 0; m.waiting-- {
		t.wait(m.head.At, m.now)
		m.head.Next()
	}
	late, hours := m.SoFar()
	for _, w := range m.workers {
		t.drainSeconds += m.drainSeconds(w)
	}
	return &Outcome{
		Length: m.now, Scored: t.scored(0, m.now), Jobs: t.jobs, Late: late, Interrupted: t.interrupted,
		WorkerHours: hours, DrainHours: t.drainSeconds / 3600,
		Changes: t.changes, Actions: t.actions, Timeline: t.timeline, waits: t.waits,
	}
}

// SoFar returns the jobs that have started late, and the worker-hours up to now.
func (m *World) SoFar() (late int64, workerHours float64) {
	seconds := m.tally.workerSeconds
	for _, w := range m.workers {
		seconds += m.tally.scored(w.launched, m.now).Seconds()
	}
	return m.tally.late, seconds / 3600
}

// A histogram counts waits under a millisecond in its first bucket. Each later
// one is 2% wider than the one before, which reaches past load.MaxLength.
type histogram [1100]int64

const (
	bucketWidth = 0.02
	maxSlices   = 720
)

type tally struct {
	limit, warmUp, sliceLength  time.Duration
	jobs, late, interrupted     int64
	refused                     int64
	workerSeconds, drainSeconds float64
	changes                     int
	actions                     []Action
	timeline                    []Slice
	observed                    int // the first slice that has not been observed to its end
	waits                       histogram
}

func newTally(length, limit, warmUp time.Duration) tally {
	t := tally{limit: limit, warmUp: warmUp, sliceLength: max((length+maxSlices-1)/maxSlices, 2*time.Second)}
	for end := time.Duration(0); end < length || end == 0; {
		end += t.sliceLength
		t.timeline = append(t.timeline, Slice{End: min(end, length)})
	}
	return t
}

func (t *tally) slice(at time.Duration) int {
	return min(int(at/t.sliceLength), len(t.timeline)-1)
}

// scored returns the part of a stretch that lies after the warm-up.
func (t *tally) scored(from, to time.Duration) time.Duration { return max(to-max(from, t.warmUp), 0) }

func (t *tally) change(at time.Duration, workers int) {
	t.actions = append(t.actions, Action{At: at, Workers: workers})
	if at >= t.warmUp {
		t.changes++
	}
}

func (t *tally) interrupt(at time.Duration) {
	if at >= t.warmUp {
		t.interrupted++
	}
}

func (t *tally) refuse(at time.Duration) {
	if at >= t.warmUp {
		t.refused++
		t.late++
	}
}

func (t *tally) arrive(at time.Duration) {
	if at >= t.warmUp {
		t.jobs++
	}
	t.timeline[t.slice(at)].Arrivals++
}

func (t *tally) wait(enqueued, started time.Duration) {
	if enqueued < t.warmUp {
		return
	}
	d := started - enqueued
	if d > t.limit {
		t.late++
	}
	bucket := 0
	if d >= time.Millisecond {
		bucket = 1 + int(math.Log(float64(d)/float64(time.Millisecond))/bucketWidth)
	}
	t.waits[min(bucket, len(t.waits)-1)]++
}

// observe notes the state in every slice since the last observation.
func (t *tally) observe(at time.Duration, workers int, latency time.Duration) {
	for i := t.observed; i <= t.slice(at); i++ {
		s := &t.timeline[i]
		s.Workers, s.Latency = max(s.Workers, workers), max(s.Latency, latency)
	}
	t.observed = t.slice(at)
}
