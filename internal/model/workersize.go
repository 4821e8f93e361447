package model

import (
	"math"
	"slices"
)

// filledSeconds is how long the fullest that a worker has been is remembered, at least.
const filledSeconds = 300

// provedSeconds is how long a backlog's proof that the workers were full is believed.
const provedSeconds = 3600

// A workerSize learns how many slots of a group one worker has.
type workerSize struct {
	// Slots is the estimate, or 0.
	Slots float64 `json:"slots"`

	// Where slots are not reported, a worker has at least as many as it has filled.
	// Filled is the most of the last Age seconds, and FilledBefore that of the period before.
	Filled       float64 `json:"filled,omitzero"`
	FilledBefore float64 `json:"filled_before,omitzero"`
	Age          float64 `json:"age,omitzero"`
	// Proved is the time for which the most that was filled beside a backlog, Full, still
	// counts. Guessed says that there is no such figure, so that Slots is only a lower bound.
	Full    float64 `json:"full,omitzero"`
	Proved  float64 `json:"proved,omitzero"`
	Guessed bool    `json:"guessed,omitzero"`
	// Workers is the highest count of late, since a worker that was removed may still be busy.
	Workers int `json:"workers,omitzero"`
}

// step takes the slots that are busy, and whether jobs have been waiting for one.
func (s workerSize) step(g Group, busy float64, backlogged bool, p pool, seconds float64) workerSize {
	if g.SlotsKnown {
		if p.alive > 0 && g.Slots > 0 {
			return workerSize{Slots: g.Slots / p.alive}
		}
		return s
	}
	if s.Age += seconds; s.Age >= filledSeconds {
		s.Filled, s.FilledBefore, s.Age = 0, s.Filled, 0
	}
	if p.working > s.Workers || p.unchanged >= watchSeconds {
		s.Workers = p.working
	}
	if s.Workers > 0 {
		s.Filled = max(s.Filled, math.Ceil(busy/float64(s.Workers)))
	}
	// A brief wait proves it too, if every worker is as full as any has been.
	full := backlogged || busy == s.Slots*float64(s.Workers) && slices.ContainsFunc(g.Queues, func(q Queue) bool { return q.Jobs > 0 })
	if s.Proved = max(s.Proved-seconds, 0); full && s.Filled > 0 {
		s.Full, s.Proved = max(s.Filled, s.FilledBefore), provedSeconds
	} else if s.Proved == 0 {
		s.Full = 0
	}
	s.Guessed = s.Full == 0
	if filled := max(s.Filled, s.FilledBefore, s.Full); filled > 0 {
		s.Slots = filled
	}
	return s
}

// workers returns the count that has so many slots.
func (s workerSize) workers(slots float64) int {
	const most = 1e6 // Far above any bound, and far from overflow.
	return int(min(math.Ceil(slots/s.Slots-1e-6), most))
}
