package model

import (
	"math"
	"slices"
)

// Work is a number of jobs, and the slot-seconds that went into them.
type work struct {
	Jobs        float64 `json:"jobs"`
	SlotSeconds float64 `json:"slot_seconds"`
}

func (w work) plus(other work) work {
	return work{w.Jobs + other.Jobs, w.SlotSeconds + other.SlotSeconds}
}

// faded returns what is left of it after so many seconds, with the given memory.
func (w work) faded(seconds, memory float64) work {
	keep := math.Exp(-seconds / memory)
	return work{w.Jobs * keep, w.SlotSeconds * keep}
}

// jobSeconds is a lower bound while no job has been counted.
func (w work) jobSeconds() float64 { return w.SlotSeconds / max(w.Jobs, 1) }

const (
	// counterSeconds is a whole number of heartbeats, at each of which a counter jumps.
	counterSeconds = 20
	// counterMemory is the time in which old evidence fades, if new is coming.
	counterMemory = 120
	// enoughJobs give a rate to within about a fifth.
	enoughJobs = 30
)

// A counterJobTime learns how long jobs take from the job system's counter: the
// busy slots over the throughput, by Little's law.
type counterJobTime struct {
	// Seconds is the estimate, or 0.
	Seconds float64 `json:"seconds"`
	Past    work    `json:"past"`
	// Open is the work of the last OpenSeconds.
	Open        work    `json:"open"`
	OpenSeconds float64 `json:"open_seconds"`
}

// step takes the slots that are busy. settled is false while their number may have
// changed since the last heartbeats, as the counter and they are then out of step.
func (c counterJobTime) step(busy float64, settled bool, dt interval) counterJobTime {
	if !dt.finishedKnown || !settled {
		return c
	}
	c.Open = c.Open.plus(work{dt.finished, busy * dt.seconds})
	if c.OpenSeconds += dt.seconds; c.OpenSeconds < counterSeconds-0.1 {
		return c
	}
	keep := max(math.Exp(-c.OpenSeconds/counterMemory), 1-c.Open.Jobs/enoughJobs)
	if c.surprised() {
		keep = 0
	}
	c.Past = work{c.Past.Jobs * keep, c.Past.SlotSeconds * keep}.plus(c.Open)
	c.Open, c.OpenSeconds = work{}, 0
	// Quick jobs are seldom caught at work, and a few sightings say little.
	if c.Past.SlotSeconds >= counterSeconds {
		c.Seconds = c.Past.jobSeconds()
	}
	return c
}

// surprised says that the jobs have plainly become much slower or quicker.
func (c counterJobTime) surprised() bool {
	if c.Seconds == 0 || c.Open.SlotSeconds < 2*counterSeconds {
		return false
	}
	expected := c.Open.SlotSeconds / c.Seconds
	return max(expected, c.Open.Jobs) >= enoughJobs && (expected > 2.5*c.Open.Jobs || c.Open.Jobs > 2.5*expected)
}

const (
	backlogSamples = 11
	jobsPerSample  = 5
)

// A backlogJobTime learns how long one queue's jobs take from how its backlog moves.
// It takes a median, as the edge of a batch gives a wild sample.
type backlogJobTime struct {
	Samples []float64 `json:"samples,omitzero"`
	// Open is the work since the last sample.
	Open work `json:"open,omitzero"`
	// Turn is how many jobs make a sample: one for each slot, since slots that began
	// together also finish together.
	Turn float64 `json:"turn,omitzero"`
}

func (b backlogJobTime) step(m movement) backlogJobTime {
	if m.SlotSeconds == 0 || !m.Timed && m.Started == 0 {
		return b // No slot worked on it, or arrivals hide how many jobs left.
	}
	b.Turn = max(m.SlotSeconds/m.Seconds, jobsPerSample)
	if b.Open = b.Open.plus(work{m.Started, m.SlotSeconds}); b.Open.Jobs >= b.Turn {
		kept := b.Samples[max(len(b.Samples)-backlogSamples+1, 0):]
		b.Samples, b.Open = slices.Concat(kept, []float64{b.Open.jobSeconds()}), work{}
	}
	return b
}

// measured says that there are enough samples for a wild one to be outvoted.
func (b backlogJobTime) measured() bool { return len(b.Samples) > backlogSamples/2 }

// seconds returns the estimate, or 0. Until there is a sample, least is lower: it
// allows for every slot's job to end at once.
func (b backlogJobTime) seconds() (estimate, least float64) {
	least = b.Open.SlotSeconds / max(b.Open.Jobs+b.Turn, 1)
	if len(b.Samples) == 0 {
		return b.Open.jobSeconds(), least
	}
	var buffer [backlogSamples]float64
	sorted := append(buffer[:0], b.Samples...)
	slices.Sort(sorted)
	// A backlog that has stopped moving gives no sample, but says that jobs are slow.
	estimate = max((sorted[(len(sorted)-1)/2]+sorted[len(sorted)/2])/2, least)
	return estimate, estimate
}
