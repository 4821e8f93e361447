package model

import "math"

const (
	// A backlog within blameSeconds of a shrink is put down to it.
	blameSeconds = 600
	// The count that it calls for is held for firstHold, and after each further shortfall for
	// twice as long, up to lastHold.
	firstHold, lastHold = 900, 3600
)

// A shortfall remembers a shrink that went too far. A pool whose spare capacity cannot be
// seen finds its size by trying fewer workers, and should not make jobs late every few minutes.
type shortfall struct {
	// Count and CountLoad are from the last observation, and Before and BeforeLoad from
	// before the last shrink. Loads are in slots, and 0 if they are not known.
	Count      int     `json:"count"`
	CountLoad  float64 `json:"count_load"`
	Before     int     `json:"before,omitzero"`
	BeforeLoad float64 `json:"before_load,omitzero"`

	// Floor is the least count for Load. It stays for Left more seconds, out of Hold, and
	// then goes down slowly.
	Floor int     `json:"floor,omitzero"`
	Load  float64 `json:"load,omitzero"`
	Left  float64 `json:"left,omitzero"`
	Hold  float64 `json:"hold,omitzero"`
	// Empty is how long no job has been seen to wait.
	Empty float64 `json:"empty,omitzero"`
}

func (s shortfall) step(pressed bool, jobs, load float64, p pool, seconds float64) shortfall {
	switch {
	case p.working < s.Count:
		s.Before, s.BeforeLoad = s.Count, s.CountLoad
	case p.working > s.Count, p.unchanged > blameSeconds:
		s.Before = 0
	}
	s.Count, s.CountLoad, s.Left = p.working, load, max(s.Left-seconds, 0)
	s.Empty = lasting(s.Empty, seconds, jobs == 0)
	switch {
	case pressed && s.Before > 0 && p.working > 0:
		// The right count lies between the two.
		s.Floor, s.Load, s.Before = (s.Before+p.working+2)/2, s.BeforeLoad, 0
		s.Hold = min(max(2*s.Hold, firstHold), lastHold)
		s.Left = s.Hold
	case p.working <= s.Floor/2 && s.Empty >= calmSeconds:
		s.Floor, s.Load, s.Left, s.Hold = 0, 0, 0, 0 // The load is another by now.
	case !p.runningKnown && s.Empty >= s.Hold/3:
		s.Left = 0 // In a pool that is only just large enough, a job waits now and then.
	}
	return s
}

// undoes says that a backlog is to be answered by going back to the floor.
func (s shortfall) undoes(p pool) bool { return s.Hold-s.Left < feedbackSeconds && s.Floor > p.working }

// least returns the count below which the pool may not shrink now.
func (s shortfall) least(load, calm float64, p pool) int {
	floor := s.Floor
	if load < 0.7*s.Load {
		floor = int(math.Ceil(float64(floor) * load / s.Load))
	}
	if s.Left == 0 {
		floor = min(floor, shrinkByLatency(calm, p))
	}
	return min(floor, p.working)
}
