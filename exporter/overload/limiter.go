// Package overload holds a server's 90th-percentile latency to a target, by
// refusing the requests that it could not answer in time.
//
// A Limiter admits requests from a token bucket, which a Controller steers by
// the latency of the answers. Use Limiter.Middleware for net/http, or
// Limiter.Admit and Ticket.Record for anything else. A Limiter is a
// prometheus.Collector. It starts no goroutine, and needs no closing.
package overload

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// A Limiter guards one server. It is safe for concurrent use.
type Limiter struct {
	target     time.Duration
	clock      func() time.Time // nil for the system's
	epoch      time.Time
	paths      pathPriorities
	classify   func(*http.Request) Priority
	retryAfter string
	observe    bool
	descs      descs

	mu       sync.Mutex
	now      time.Duration // since epoch; it never runs backwards
	control  control
	meter    meter
	routes   *routeTable // nil if the controller judges all routes alike
	inFlight int
	requests [Exempt - Low]struct{ admitted, rejected, wouldReject uint64 }
}

// A control is a running Controller. The Limiter serialises its calls, and
// gives times as the distance from its own start.
type control interface {
	admit(now time.Duration, p Priority) (admission, bool)
	record(now time.Duration, a admission, o Outcome)
	// pause and resume bracket a time in which a request waits for its client.
	pause(now time.Duration, a admission)
	resume(now, paused time.Duration, a *admission)
	// state brings the control up to now, and describes it.
	state(now time.Duration) state
}

// An admission is what a control knows of a request that it admitted.
type admission struct {
	at time.Duration
	// tick is the interval in which it last took a token, and firstTick that of its admission.
	tick, firstTick int64
	ahead           int // the requests in flight before it
	degraded        bool
	// unwanted marks a request that the control refused, and Config.Observe let through.
	unwanted bool
}

type state struct {
	tokens, size, rate float64
	degraded           bool
	// p90 is the control's own estimate; 0 if it keeps none.
	p90 time.Duration
}

// New checks the settings and returns a Limiter.
func New(c Config) (*Limiter, error) {
	c = c.withDefaults()
	paths, err := newPathPriorities(c.Paths)
	if err := errors.Join(c.validate(), err); err != nil {
		return nil, fmt.Errorf("overload: %w", err)
	}
	l := &Limiter{
		target:     c.TargetLatency,
		clock:      c.Now,
		epoch:      time.Now(),
		paths:      paths,
		classify:   c.Priority,
		retryAfter: strconv.Itoa(int((c.RetryAfter + time.Second - 1) / time.Second)),
		observe:    c.Observe,
		descs:      newDescs(c.Name),
		control:    c.Controller.start(c.TargetLatency),
		meter:      newMeter(c.TargetLatency, c.Observe),
	}
	if _, ok := l.control.(*adaptive); ok {
		l.routes = &routeTable{target: c.TargetLatency}
	}
	if c.Now != nil {
		l.epoch = c.Now()
	}
	return l, nil
}

// lock takes the mutex, and returns the time.
func (l *Limiter) lock() time.Duration {
	var now time.Duration
	if l.clock == nil {
		now = time.Since(l.epoch) // Half the cost of time.Now, which reads two clocks.
	} else {
		now = l.clock().Sub(l.epoch)
	}
	l.mu.Lock()
	l.now = max(l.now, now)
	l.meter.advance(l.now, l.inFlight)
	return l.now
}

// Admit reports at once whether a request may proceed. If so, call Record on
// the Ticket when the request ends, however it ends.
func (l *Limiter) Admit(p Priority) (Ticket, bool) { return l.admit(p, nil) }

// admit takes the request's route, or nil if it has none.
func (l *Limiter) admit(p Priority, key *routeKey) (Ticket, bool) {
	if p >= Exempt {
		return Ticket{}, true
	}
	p = max(p, Low)
	now := l.lock()
	routed := key != nil && l.routes != nil
	a, ok, shedding := admission{}, true, false
	if routed {
		ok, shedding = l.routes.admits(now, *key, p)
	}
	if ok {
		a, ok = l.control.admit(now, p)
		a.degraded = a.degraded || ok && shedding
	}
	if l.observe {
		a.at, a.degraded, a.unwanted = now, false, !ok
	}
	switch {
	case ok:
	case l.observe:
		l.requests[p-Low].wouldReject++
	default:
		l.requests[p-Low].rejected++
		l.meter.rejected++
		l.mu.Unlock()
		return Ticket{}, false
	}
	l.requests[p-Low].admitted++
	l.inFlight++
	if routed {
		l.routes.enter(now, *key)
	}
	l.mu.Unlock()
	return Ticket{l, a}, true
}

// An Outcome is how an admitted request ended.
type Outcome int8

const (
	// Done is any answer, errors included, whose latency reflects the load.
	Done Outcome = iota
	// Overloaded is an answer that says the app is overloaded, such as a 503.
	// It counts as slow, however fast it came.
	Overloaded
	// Abandoned is a request that got no answer: its client left, or the app
	// could not be reached. It is a sample only if it was late already.
	Abandoned

	// excused is a late answer or a 503 from a route that gives them whatever the load.
	excused Outcome = -1
)

// A Ticket stands for one admitted request. It belongs to one goroutine at a time.
type Ticket struct {
	limiter   *Limiter
	admission admission
}

// Degraded reports whether the server was overloaded when it admitted the
// request, and so whether a cheaper answer would help.
func (t *Ticket) Degraded() bool { return t.admission.degraded }

// Record ends the request, and takes the time since Admit as its latency.
// Further calls do nothing, as do calls on the Ticket of a refused request.
func (t *Ticket) Record(o Outcome) {
	l := t.limiter
	if l == nil {
		return
	}
	t.limiter = nil
	now := l.lock()
	l.record(now, t.admission, l.outcome(now, t.admission, o))
	l.mu.Unlock()
}

// outcome returns what o counts as: a request that was late when it was abandoned is a late answer.
func (l *Limiter) outcome(now time.Duration, a admission, o Outcome) Outcome {
	if o == Overloaded || o == Abandoned && now-a.at <= l.target {
		return o
	}
	return Done
}

// record needs the mutex.
func (l *Limiter) record(now time.Duration, a admission, o Outcome) {
	l.inFlight--
	if !a.unwanted {
		l.control.record(now, a, o)
	}
	switch o {
	case Abandoned:
	case excused:
		l.meter.excused++
		l.meter.excusedTime += now - a.at
	default:
		l.meter.samples.add(sample(now-a.at, l.target, o), l.target)
	}
}

// sample returns the latency that an answer counts as.
func sample(latency, target time.Duration, o Outcome) time.Duration {
	if o == Overloaded {
		return max(latency, 2*target)
	}
	return latency
}
