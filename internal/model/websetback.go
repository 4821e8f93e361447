package model

const (
	// An app has recovered once its p90 has been within recoveredRatio of its earlier unloaded one for recoveredSeconds.
	recoveredRatio   = 1.25
	recoveredSeconds = 60
	// setbackSeconds is how long a recovery is waited for, and how long its result is then on trial.
	setbackSeconds = 3600
)

// A setback keeps a capacity that strain has lowered, since the cause may pass, as a database's
// outage does. The pool has grown by then, so no process would get the load to show it again.
type setback struct {
	// Capacity and Unloaded are from before it. They are kept for Left more seconds without overload.
	Capacity float64 `json:"capacity,omitzero"`
	Unloaded float64 `json:"unloaded,omitzero"`
	Left     float64 `json:"left,omitzero"`
	// Recovered is how long latency has been back.
	Recovered float64 `json:"recovered,omitzero"`
	// A restored capacity is on trial for Trial more seconds, and Shown is how much of it is certain.
	Trial float64 `json:"trial,omitzero"`
	Shown float64 `json:"shown,omitzero"`
}

// begin notes a capacity that is about to be lowered.
func (s setback) begin(capacity, unloaded float64) setback {
	if s.Left > 0 {
		return s
	}
	if s.Trial > 0 {
		// An app that has lost threads is as quick as before until it is full. To restore
		// the same figure again would shrink it into overload for ever.
		capacity = min(capacity, s.Shown)
	}
	return setback{Capacity: capacity, Unloaded: unloaded, Left: setbackSeconds}
}

// step takes what a process has just served, and returns c.Served, restored if the app has recovered.
func (s setback) step(c webCapacity, served, seconds float64) (setback, float64) {
	switch {
	case s.Trial > seconds:
		return setback{Trial: s.Trial - seconds, Shown: max(s.Shown, served)}, c.Served
	case s.Left <= seconds:
		return setback{}, c.Served
	case c.Overloaded > 0:
		s.Recovered = 0
		return s, c.Served
	}
	s.Left -= seconds
	if s.Recovered = lasting(s.Recovered, seconds, c.P90 <= recoveredRatio*s.Unloaded); s.Recovered < recoveredSeconds {
		return s, c.Served
	}
	// A figure that has hardly changed needs no trial.
	if s.Capacity*shrinkBusy <= c.Served {
		return setback{}, max(c.Served, s.Capacity)
	}
	return setback{Trial: setbackSeconds, Shown: c.Served}, s.Capacity
}
