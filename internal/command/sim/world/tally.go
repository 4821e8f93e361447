package world

import (
	"math"
	"time"
)

// A histogram counts waits under a millisecond in its first bucket. Each later
// one is 2% wider than the one before, which reaches past load.MaxLength.
type histogram [1100]int64

const (
	bucketWidth = 0.02
	maxSlices   = 720
)

// A tally keeps the books of a queue, of a pool, or of a web pool, which is both.
type tally struct {
	limit, warmUp, sliceLength  time.Duration
	jobs, late, interrupted     int64
	refused, lateAtStart        int64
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

// outcome returns the figures of a run that has ended now, with workers at that price.
func (t *tally) outcome(name string, now time.Duration, price float64) *Outcome {
	hours, drainHours := t.workerSeconds/3600, t.drainSeconds/3600
	return &Outcome{
		Name: name, Length: now, Scored: t.scored(0, now), Jobs: t.jobs, Late: t.late, LateAtStart: t.lateAtStart, Refused: t.refused, Interrupted: t.interrupted,
		WorkerHours: hours, DrainHours: drainHours, Cost: hours * price, DrainCost: drainHours * price,
		Changes: t.changes, Actions: t.actions, Timeline: t.timeline, waits: t.waits,
	}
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
		t.countLate(at)
	}
}

func (t *tally) countLate(arrived time.Duration) {
	if t.late++; arrived < StartUp {
		t.lateAtStart++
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
		t.countLate(enqueued)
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
