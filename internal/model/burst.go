package model

import "math"

const (
	// waitShare of its threshold is how long a job of a foreseen burst may wait.
	waitShare = 0.7
	// A burst of longestBurstSpans is a new level of load, which the pool has reached by then.
	longestBurstSpans = 30
	// A burst is over after calmSpans at the usual load.
	calmSpans  = 2
	baseMemory = 120
)

// A burst is a rise of the load that a pool sized for the usual load would have been late for.
type burst struct {
	// At is the Unix time at which its main part began, which lasted Seconds.
	At      float64 `json:"at"`
	Seconds float64 `json:"seconds"`
	// Slots are those that it needed on top of Base, the usual load.
	Slots float64 `json:"slots"`
	Base  float64 `json:"base"`
	// Late says that a notable part of its jobs were.
	Late bool `json:"late,omitzero"`
	// First and Last are the numbers of its spans in the history.
	First int `json:"first"`
	Last  int `json:"last"`
}

// newBurst takes the spans from its start, of which the first has the given number and time.
func newBurst(spans []span, first int, at, base float64, t terms) burst {
	// Chance can raise the load just before a burst. Its time is that of its steep part.
	var peak, work, late float64
	for _, s := range spans {
		peak, work, late = max(peak, s.Slots), work+s.Slots*spanSeconds, late+s.Late
	}
	from, to := len(spans), 0
	for i, s := range spans {
		if s.Slots-base >= 0.4*(peak-base) {
			from, to = min(from, i), i+1
		}
	}
	return burst{
		At: at + float64(from*spanSeconds), Seconds: float64((to - from) * spanSeconds),
		Slots: slotsForBurst(spans, t) - base, Base: base, Late: late > 0.03*work, First: first, Last: first + len(spans) - 1,
	}
}

// like says whether two bursts are near enough in size to have one cause.
func (b burst) like(other burst) bool { return b.Slots <= 2*other.Slots && other.Slots <= 2*b.Slots }

// A burstFinder tells bursts from the usual load.
type burstFinder struct {
	// Base is the usual load, a mean over Samples spans or the last few minutes.
	Base    float64 `json:"base"`
	Samples int     `json:"samples"`
	// Open counts the spans since a burst began, the last Calm of which were at the usual load.
	Open int `json:"open,omitzero"`
	Calm int `json:"calm,omitzero"`
	// Foreseen says that the open burst began when scheduled jobs fell due.
	Foreseen bool `json:"foreseen,omitzero"`
}

// step takes a history with one more span. When a burst is over, it returns its spans.
func (f burstFinder) step(h history, jobSeconds float64) (next burstFinder, spans []span) {
	slots := h[len(h)-1].unpack().Slots
	high := f.Samples > 0 && slots > 1.3*f.Base+math.Sqrt(f.Base*max(jobSeconds/shortJobSeconds, 1))+1
	switch {
	case high:
		f.Open, f.Calm = f.Open+1, 0
	case f.Open > 0:
		f.Open, f.Calm = f.Open+1, f.Calm+1
	default:
		f.Samples = min(f.Samples+1, baseMemory/spanSeconds)
		f.Base += (slots - f.Base) / float64(f.Samples)
	}
	if f.Calm < calmSpans && f.Open < longestBurstSpans {
		return f, nil
	}
	next, spans = burstFinder{Base: f.Base, Samples: f.Samples}, h.last(f.Open)
	if f.Calm < calmSpans {
		next.Base, next.Samples = slots, 1
	}
	return next, spans
}

// slotsForBurst returns the fewest slots that start all of its jobs in time.
func slotsForBurst(spans []span, t terms) (slots float64) {
	for i, first := range spans {
		slots = max(slots, first.Batch/max(waitShare*t.threshold, t.jobSeconds))
		if t.jobSeconds > waitShare*t.threshold {
			slots = max(slots, first.Slots) // No slot is free again in time for a job that waits.
		}
		var work float64
		for n, s := range spans[i:] {
			// The spans at its two ends are only partly filled.
			work += s.Slots * spanSeconds
			slots = max(slots, work/((float64(n)+0.5)*spanSeconds+waitShare*t.threshold))
		}
	}
	return slots
}
