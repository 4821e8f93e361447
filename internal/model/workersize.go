package model

import "math"

// filledSeconds is how long the fullest that a worker has been is remembered, at least.
const filledSeconds = 300

// A workerSize learns how many slots of a group one worker has.
type workerSize struct {
	// Slots is the estimate, or 0.
	Slots float64 `json:"slots"`

	// Where slots are not reported, a worker has at least as many as it has filled.
	// Filled is the most of the last Age seconds, and FilledBefore that of the period before.
	Filled       float64 `json:"filled,omitzero"`
	FilledBefore float64 `json:"filled_before,omitzero"`
	Age          float64 `json:"age,omitzero"`
	// Workers is the highest count of late, since a worker that was removed may still be busy.
	Workers int `json:"workers,omitzero"`
}

func (s workerSize) step(g Group, busy float64, p pool, seconds float64) workerSize {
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
	if filled := max(s.Filled, s.FilledBefore); filled > 0 {
		s.Slots = filled
	}
	return s
}

// workers returns the count that has so many slots.
func (s workerSize) workers(slots float64) int {
	const most = 1e6 // Far above any bound, and far from overflow.
	return int(min(math.Ceil(slots/s.Slots-1e-6), most))
}
