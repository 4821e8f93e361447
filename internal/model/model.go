// Package model estimates how many workers a pool needs. It has no clock, I/O or
// goroutine: Step turns a Model and an Observation into the next Model and an
// Estimate. docs/model.md gives the outline.
package model

import (
	"maps"
	"slices"
	"time"
)

const (
	// watchSeconds is how long the load must have been seen before a worker may go.
	watchSeconds = 60
	// idleSeconds is how long no job must have been seen before the last one may.
	idleSeconds = 120
	// heartbeatSeconds is a little over the time between two reports of a worker.
	// What the workers say can be this old, whereas a queue is always exact.
	heartbeatSeconds = 12
	// forgetSeconds is the longest gap after which the load from before it counts.
	forgetSeconds = 600
)

// A Model is what has been learned about one pool. Its zero value knows nothing.
// It is stored as JSON, so a field that changes its meaning must change its name.
//
// Its timers add up the time that was observed. So they go on after a restart, and
// the time in which nothing was observed does not count.
type Model struct {
	// At is the time of the last observation that worked, and Failed says that a
	// later one did not.
	At     time.Time `json:"at"`
	Failed bool      `json:"failed,omitzero"`
	// Watched is how long the load has been seen without a break, and Idle for how
	// much of that there was no job.
	Watched float64 `json:"watched"`
	Idle    float64 `json:"idle,omitzero"`
	// Finished is the job system's counter at At, or -1.
	Finished int64 `json:"finished"`

	Roster roster           `json:"roster"`
	Boot   bootTime         `json:"boot,omitzero"`
	Groups map[string]group `json:"groups"`
}

// An interval is the time from one observation to the next.
type interval struct {
	// seconds is 0 after a gap, which says nothing about rates.
	seconds float64
	// finished counts the jobs that were finished in it, if finishedKnown.
	finished      float64
	finishedKnown bool
}

// Step takes in an observation, which must be later than the one before. It
// changes nothing that m refers to.
func Step(m Model, o Observation) (Model, Estimate) {
	if o.Failed {
		m.Failed = true
		return m, Estimate{Basis: Learning}
	}
	counterMoved := o.FinishedKnown && m.Finished >= 0 && o.Finished > m.Finished && !m.At.IsZero()
	m, dt, interrupted := m.advance(o)
	roster, vanished := m.Roster.step(o, dt.seconds)
	if o.CountKnown && m.Roster.Begun {
		alive, visible := m.signsOfLife(o, roster)
		m.Boot = m.Boot.step(m.Roster.Count, roster.Count, alive, visible, dt.seconds)
	}
	m.Roster = roster
	if interrupted || vanished {
		// Workers and producers were cut off too, so the calm that follows is no lack of load.
		m.Watched, m.Idle = 0, 0
	}
	pool := m.Roster.pool(o, m.Boot.seconds())
	pool.watched = m.Watched >= watchSeconds
	if !pool.idle(o, counterMoved) {
		m.Idle = 0
	}

	groups := make(map[string]group, len(o.Groups))
	var e Estimate
	var outlook Outlook
	var awake bool
	for i, observed := range m.withSleepingGroups(o) {
		g, estimate := m.Groups[observed.Name].step(observed, pool, dt)
		if groups[observed.Name] = g; i == 0 || estimate.exceeds(e, pool.working) {
			e = estimate
		}
		outlook, awake = outlook.merge(estimate.Outlook), awake || estimate.awake
	}
	m.Groups, e.Outlook, e.awake, e.BootSeconds = groups, outlook, awake, m.Boot.measured()

	e = pool.finish(e, o, m.Idle >= idleSeconds)
	if e.Known {
		m.Roster.Needed = e.Workers
	}
	return m, e
}

// withSleepingGroups returns the observed groups and, while there is no worker to show
// them, the others that are known. So a pool at zero keeps its rhythms.
func (m Model) withSleepingGroups(o Observation) []Group {
	groups := slices.Clip(o.Groups)
	if !o.ProcessesKnown || o.Processes+o.QuietProcesses > 0 {
		return groups
	}
	for _, name := range slices.Sorted(maps.Keys(m.Groups)) {
		if !slices.ContainsFunc(o.Groups, func(g Group) bool { return g.Name == name }) {
			groups = append(groups, Group{Name: name, SlotsKnown: true})
		}
	}
	return groups
}

// advance moves the model to the time of an observation. interrupted says that the
// job system was away, or that nobody looked at it for long.
func (m Model) advance(o Observation) (next Model, dt interval, interrupted bool) {
	elapsed := o.At.Sub(m.At).Seconds()
	if elapsed > 0 && elapsed <= 1.5*o.Interval+5 {
		dt.seconds = elapsed
		// A counter that falls has been reset, or has lost a little in a failover.
		if o.FinishedKnown && m.Finished >= 0 && o.Finished >= m.Finished && len(o.Groups) == 1 {
			dt.finished, dt.finishedKnown = float64(o.Finished-m.Finished), true
		}
	}
	interrupted = m.Failed && elapsed > heartbeatSeconds || dt.seconds == 0 && elapsed > forgetSeconds
	m.At, m.Failed, m.Finished = o.At, false, -1
	if o.FinishedKnown {
		m.Finished = o.Finished
	}
	m.Watched += dt.seconds
	m.Idle += dt.seconds
	return m, dt, interrupted
}
