package model

// flowSeconds is the shortest time over which a backlog's movement is measured.
const flowSeconds = 4

// A flow follows one queue's backlog, to learn how fast jobs join and leave it.
// That needs no counter, and is not as late as the workers' reports.
type flow struct {
	// Standing is how long the queue has been seen to hold jobs.
	Standing float64 `json:"standing,omitzero"`
	// Open is the window that is being measured, and Last the one before, if any.
	Open window   `json:"open,omitzero"`
	Last movement `json:"last,omitzero"`
}

type window struct {
	// Jobs and Latency are from its start. Latency is negative if it was not known.
	Jobs        float64 `json:"jobs"`
	Latency     float64 `json:"latency"`
	Seconds     float64 `json:"seconds"`
	SlotSeconds float64 `json:"slot_seconds"`
}

// A movement is what became of a backlog in one window.
type movement struct {
	Seconds     float64 `json:"seconds"`
	SlotSeconds float64 `json:"slot_seconds"`
	// Growth is the change in the number of jobs, and Ageing that in the latency.
	Growth float64 `json:"growth"`
	Ageing float64 `json:"ageing"`
	// Started counts the jobs that left the queue. It is only a lower bound unless Timed.
	Started float64 `json:"started"`
	Timed   bool    `json:"timed"`
	// Estimated says that Ageing is known, though not Timed.
	Estimated bool `json:"estimated,omitzero"`
}

// step takes the slots that work on the queue, and reports whether it has a new Last.
// resized says that workers came or went at some time in the interval, which spoils the window.
func (f flow) step(q Queue, slots, seconds float64, resized bool) (next flow, moved bool) {
	if q.Jobs == 0 {
		return flow{}, false
	}
	start := window{Jobs: q.Jobs, Latency: -1}
	if q.LatencyKnown {
		start.Latency = q.Latency
	}
	// Jobs that are all younger than the interval do not show that the slots had work throughout.
	if f.Open.Jobs == 0 || q.LatencyKnown && q.Latency < min(seconds, 0.25) {
		return flow{Open: start}, false
	}
	f.Standing += seconds
	if seconds == 0 || resized {
		f.Open = start
		return f, false
	}
	f.Open.Seconds += seconds
	f.Open.SlotSeconds += slots * seconds
	if f.Open.Seconds < flowSeconds-0.1 { // Ticks are not exact.
		return f, false
	}
	if q.Sampled && q.Jobs == f.Open.Jobs && (q.Estimated || start.Latency == f.Open.Latency) && f.Open.Seconds < feedbackSeconds {
		return f, false // It is the same sample still.
	}
	f.Last, f.Open = f.Open.close(start, q.Estimated), start
	return f, true
}

func (w window) close(end window, estimated bool) movement {
	m := movement{Seconds: w.Seconds, SlotSeconds: w.SlotSeconds, Growth: end.Jobs - w.Jobs}
	m.Started = max(-m.Growth, 0)
	if w.Latency < 0 || end.Latency < 0 {
		return m
	}
	if estimated {
		m.Estimated, m.Ageing = true, end.Latency-w.Latency
		return m
	}
	// The waiting jobs arrived over the length of the latency, and the head of the
	// queue has moved on by so many seconds' worth of them. That is too few within a
	// batch, whose jobs all have one time, and there the fall in length counts.
	m.Timed, m.Ageing = true, end.Latency-w.Latency
	passed := w.Seconds - m.Ageing
	density := (w.Jobs + end.Jobs) / max(w.Latency+end.Latency, 0.1)
	if passed <= w.Latency {
		density = w.Jobs / max(w.Latency, 0.1)
	}
	m.Started = max(m.Started, density*passed)
	return m
}

// wait returns how long the oldest job has waited or, without timestamps, how long
// it is since the queue was seen empty.
func (f flow) wait(q Queue) float64 {
	if q.LatencyKnown {
		return q.Latency
	}
	return f.Standing
}

// arrivalSlots returns the slots that the queue's jobs would keep busy at the rate
// at which they arrive now, given those that work on it.
func (f flow) arrivalSlots(q Queue, slots, jobSeconds float64) float64 {
	// All the waiting jobs arrived within the latency, so a burst shows in one read.
	byLatency := q.Jobs / max(q.Latency, 2) * jobSeconds
	switch {
	case f.Last.Seconds == 0 && q.LatencyKnown:
		return byLatency
	case f.Last.Seconds == 0:
		return slots
	}
	// What the slots get through, and what piles up.
	byMovement := max((f.Last.SlotSeconds+f.Last.Growth*jobSeconds)/f.Last.Seconds, 0)
	if f.Last.Growth > 0 && q.LatencyKnown && q.Latency < 1.5*flowSeconds {
		return max(byMovement, byLatency) // The window may have begun before the burst did.
	}
	return byMovement
}
