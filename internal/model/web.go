package model

import "time"

const (
	// A web pool grows above growBusy of its capacity, and shrinks to a count that is at most shrinkBusy.
	growBusy   = 0.8
	shrinkBusy = 0.7
	// mostGrowth bounds the count as a multiple of the replicas that run, since a stalled app shows no capacity.
	mostGrowth = 4
	// untestedBusy replaces growBusy while capacity is only a lower bound, and the load rises slowly.
	untestedBusy = 1.3
	// A rise is steep if it adds steepShare to the load before a new process can be up, and more than chance would.
	steepShare = 0.1
)

// A WebObservation is what the replicas of a limiter reported, as it concerns their pool.
type WebObservation struct {
	// These are as in Observation.
	At         time.Time
	Interval   float64
	OnTime     float64
	MaxWorkers int
	Count      int
	CountKnown bool

	// Replicas counts those that report. It is at least 1.
	Replicas int
	// Requests have arrived since the last observation, if Counted. Of those, Refused were
	// refused, and Late were refused or answered after the target.
	Requests, Refused, Late float64
	Counted                 bool
	// P90 is the median: half the replicas are at or above it. Target is their latency target.
	P90, Target float64
	// Capacity is the most requests a second that any one with a fair share of the traffic claims to serve.
	Capacity float64
}

// A Web is what has been learned about a pool of web processes. Like a Model, it is stored
// as JSON, and its zero value knows nothing.
type Web struct {
	At time.Time `json:"at"`
	// Count is from the last observation.
	Count    int         `json:"count"`
	Traffic  traffic     `json:"traffic"`
	Capacity webCapacity `json:"capacity"`
	Boot     bootTime    `json:"boot,omitzero"`
	// Promise counts one request a second as one slot.
	Promise promise `json:"promise,omitzero"`
	// LateAt is the last Unix time at which the pool had used half of the lateness that on_time allows.
	LateAt float64 `json:"late_at,omitzero"`
	// MissingAt is the last Unix time at which some replicas did not report.
	MissingAt float64 `json:"missing_at,omitzero"`
}

// StepWeb is Step for a web pool. Requests do not wait in a backlog, so it grows for the load
// that it expects by the time a new process is up.
func StepWeb(w Web, o WebObservation) (Web, Estimate) {
	if !o.CountKnown {
		return w, Estimate{Basis: NoCount} // The replicas are no guide, since a deploy can double them.
	}
	seconds := o.At.Sub(w.At).Seconds()
	if seconds < 0 || seconds > watchSeconds+o.Interval {
		w.Traffic = traffic{}
	}
	now, gap := float64(o.At.UnixMilli())/1000, seconds < 0 || seconds > 1.5*o.Interval+5
	if gap || o.Replicas < o.Count {
		w.MissingAt = now
	}
	if gap || !o.Counted {
		seconds = 0
	}
	w.Boot = w.Boot.step(w.Count, o.Count, o.Replicas, true, seconds)
	w.At, w.Count = o.At, o.Count
	p := pool{
		working: o.Count, boot: w.Boot.seconds(), interval: o.Interval, now: now,
		onTime: o.OnTime, maxWorkers: float64(o.MaxWorkers),
	}
	if seconds > 0 {
		w.Traffic = w.Traffic.step(o.Requests/seconds, p.lead(), seconds)
	}
	w.Capacity = w.Capacity.step(o, w.Traffic.Rate, seconds)
	p.watched = w.Traffic.Seen >= watchSeconds

	e := w.size(o.Replicas, p)
	if e.Known && now-w.MissingAt <= watchSeconds {
		e.Workers = max(e.Workers, o.Count) // Some of the traffic is, or was just now, unseen.
	}
	w, e = w.keepPromise(e, o, p, seconds)
	e.BootSeconds, e.RequestsPerSecond, e.RequestsPerWorker = w.Boot.measured(), w.Traffic.Rate, w.Capacity.PerProcess
	return w, e
}

// size returns the count for the traffic alone.
func (w Web) size(replicas int, p pool) Estimate {
	load, capacity := w.Traffic.Rate, w.Capacity.PerProcess
	switch {
	case p.watched && w.Traffic.peak() == 0:
		return Estimate{Workers: 1, Known: true, Basis: Load} // No request could wake a pool at zero.
	case w.Traffic.Seen < rateMemory || capacity == 0:
		return Estimate{Basis: Learning}
	}
	workersFor := func(rate, busy float64) int { return max(workerSize{Slots: busy * capacity}.workers(rate), 1) }

	// Until a process has been strained, its capacity is only a lower bound, which rises with its
	// load. To keep below that would keep it from ever showing more.
	expected, busy := w.Traffic.expected(p.lead()), untestedBusy
	steep := expected-load > max(steepShare*load, 3*w.Traffic.chance())
	if steep || w.Capacity.Tested > 0 {
		busy = growBusy
	}
	e := Estimate{Known: true, Basis: Load}
	switch {
	case workersFor(expected, busy) > max(p.working, replicas):
		e.Workers = max(min(workersFor(expected, growBusy), mostGrowth*replicas), p.working)
	case !p.watched:
		return Estimate{Basis: Learning}
	default:
		e.Workers = min(workersFor(w.Traffic.peak(), shrinkBusy), max(p.working, 1))
	}
	if steep && e.Workers > workersFor(load, growBusy) {
		e.Basis = Rising
	}
	return e
}

// keepPromise raises an estimate to the floors for rhythms and headroom.
func (w Web) keepPromise(e Estimate, o WebObservation, p pool, seconds float64) (Web, Estimate) {
	if o.OnTime == 0 || w.Capacity.PerProcess == 0 {
		w.Promise = promise{}
		return w, e
	}
	g := group{Size: workerSize{Slots: growBusy * w.Capacity.PerProcess}}
	in := intake{slots: g.Size.Slots * float64(o.Replicas), jobSeconds: 1, threshold: min(o.Target, 1), distorted: !p.watched}
	if seconds > 0 {
		in.busy, in.lateSlots = o.Requests/seconds, o.Late/seconds
		in.started, in.startedLate = in.busy, in.lateSlots
	}
	w.Promise = w.Promise.step(in, g.Size, p, seconds)
	if onTime, known := w.Promise.Record.onTime(); known && p.watched && 1-onTime > (1-o.OnTime)/2 {
		w.LateAt = p.now
	}
	// The shadow pools grow only once they are behind, so they would buy headroom for rises
	// that this pool follows in time.
	if g.Promise = w.Promise; p.now-w.LateAt > historySpans*spanSeconds {
		g.Promise.Headroom.Floor = steadyCount{}
	}
	return w, g.raise(e, demand{}, in, p)
}
