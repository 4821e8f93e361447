package model

import (
	"math"
	"slices"
)

const (
	// The plan is chosen anew every planSpans, and every quickPlanSpans while jobs are late
	// or the history is shorter than youngSpans. There is none before leastSpans.
	planSpans      = 18
	quickPlanSpans = 3
	youngSpans     = 180
	leastSpans     = 18
	// swingSpans make a quarter of an hour.
	swingSpans = 90
	// holdSeconds is how long a floor stays after a lower one would do.
	holdSeconds = 180
)

// A plan is a rule for the floor below which a pool does not shrink. The zero plan has none.
type plan struct {
	// Memory is the time over which the load is averaged. The floor is that mean, and
	// Margin times its square root, since random swings grow so. With no Memory, the
	// floor is Margin slots.
	Memory float64 `json:"memory,omitzero"`
	Margin float64 `json:"margin,omitzero"`
}

func (p plan) slots(mean float64) float64 {
	if p.Memory == 0 {
		return p.Margin
	}
	return mean + p.Margin*math.Sqrt(mean)
}

// A headroom follows the plan that would have kept the promise most cheaply.
type headroom struct {
	Plan plan `json:"plan,omitzero"`
	// Age counts the spans since it was chosen.
	Age   int         `json:"age,omitzero"`
	Floor steadyCount `json:"floor,omitzero"`
	// Swing is the standard deviation of a span's load.
	Swing float64 `json:"swing,omitzero"`
	// FixedWorkers is the smallest constant pool that would have kept the promise, if the real one was late.
	FixedWorkers float64 `json:"fixed_workers,omitzero"`
}

// step takes a history with one more span.
func (h headroom) step(past history, t terms) headroom {
	every := planSpans
	if len(past) < youngSpans || past[len(past)-1].unpack().Late > 0 {
		every = quickPlanSpans
	}
	if h.Age++; h.Age >= every && len(past) >= leastSpans {
		h = headroom{Floor: h.Floor}
		if r := newReplay(past.last(historySpans), t); r.work > 0 {
			h.Plan, h.FixedWorkers, h.Swing = r.choose(), r.fixedWorkers(), swing(r.spans)
		}
	}
	var mean float64
	if h.Plan.Memory > 0 {
		means := smooth(past.last(int(5*h.Plan.Memory/spanSeconds)), h.Plan.Memory)
		mean = means[len(means)-1]
	}
	h.Floor = h.Floor.follow(min(h.Plan.slots(mean)/t.slotsPerWorker, t.maxWorkers))
	return h
}

// chance returns how far above the true load that of so many seconds can be, in slots.
func (h headroom) chance(seconds float64) float64 {
	return 3.5 * h.Swing * math.Sqrt(spanSeconds/max(seconds, 2))
}

// swing goes by the median step from one span to the next, which neither a trend nor a
// few bursts change. For normal noise, that is 0.95 of the standard deviation.
func swing(spans []span) float64 {
	spans = spans[max(len(spans)-swingSpans, 0):]
	steps := make([]float64, len(spans)-1)
	for i := range steps {
		steps[i] = math.Abs(spans[i+1].Slots - spans[i].Slots)
	}
	slices.Sort(steps)
	return steps[len(steps)/2] / 0.95
}

// A steadyCount follows a wish that is not whole, with few changes.
type steadyCount struct {
	Workers float64 `json:"workers,omitzero"`
	// Lower is how long the wish has been plainly lower.
	Lower float64 `json:"lower,omitzero"`
}

// follow takes the wish after a span.
func (c steadyCount) follow(wish float64) steadyCount {
	switch {
	case wish > c.Workers+1e-6, c.Lower >= holdSeconds:
		return steadyCount{Workers: max(math.Ceil(wish-1e-6), 0)}
	case wish > c.Workers-1.3 && wish > 0, c.Workers == 0:
		return steadyCount{Workers: c.Workers}
	}
	c.Lower += spanSeconds
	return c
}
