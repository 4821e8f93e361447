package model

import "math"

const (
	// feedbackSeconds is the time that new workers get to show in the latency.
	feedbackSeconds = 60
	// The pool shrinks after calmSeconds with every wait at or below calmShare of its threshold.
	calmSeconds = 120
	calmShare   = 0.2
)

// growByLatency returns the count for a pressed queue whose jobs' length, or whose
// workers' size, is not known. How fast its latency rises says by what factor the
// workers fall short. The pool grows by 25% to 100%, once a minute.
func growByLatency(b *backlog, p pool) int {
	last := b.state.Flow.Last
	factor := 1.0
	switch {
	case p.working == 0:
		return 1
	case p.unchanged < feedbackSeconds, p.unseen() && !p.unrecognised:
	case last.Estimated && clears(b, last.Growth/last.Seconds):
	case last.Estimated, last.Timed && last.Ageing >= 0 && (last.Growth >= 0 || b.wait > b.Threshold):
		factor = 1 / (1 - min(max(last.Ageing/last.Seconds, 0.2), 0.5))
	case !last.Timed && last.Growth >= 0 && b.wait > b.Threshold:
		factor = 2
	}
	return int(math.Ceil(float64(p.working) * factor))
}

// shrinkByLatency returns the count for a pool whose load cannot be seen: a tenth
// fewer after each two minutes of calm. It is never 0, since an empty queue does not
// show that the last worker is idle.
func shrinkByLatency(calm float64, p pool) int {
	if !p.watched || min(calm, p.unchanged) < calmSeconds {
		return p.working
	}
	return min(max(p.working*9/10, 1), p.working)
}
