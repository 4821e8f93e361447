package model

import "math"

const (
	recordMemory = 3600
	// leastJobs are needed before a share of them means anything.
	leastJobs = 20
)

// A record estimates how many jobs have started on time. No job system counts that. While
// a queue's oldest job is late, so are those that its slots start. Older jobs count for less.
type record struct {
	Jobs float64 `json:"jobs,omitzero"`
	Late float64 `json:"late,omitzero"`
	// LateWaking were late since the pool had no worker when they came, as Waking says of those that wait now.
	LateWaking float64 `json:"late_waking,omitzero"`
	Waking     bool    `json:"waking,omitzero"`
}

func (r record) step(in intake, asleep bool, seconds float64) record {
	keep := math.Exp(-seconds / recordMemory)
	r.Jobs, r.Late, r.LateWaking = r.Jobs*keep+in.started*seconds, r.Late*keep+in.startedLate*seconds, r.LateWaking*keep
	if r.Waking {
		r.LateWaking += in.startedLate * seconds
	}
	r.Waking = asleep || r.Waking && in.jobs > 0
	return r
}

func (r record) onTime() (share float64, known bool) {
	if r.Jobs < leastJobs {
		return 0, false
	}
	return 1 - r.Late/r.Jobs, true
}
