package overload

import "time"

// roundAnswers is the least number of answers by which a gate changes its limit.
const roundAnswers = 3

// A gate limits the running requests of one route whose queue the bucket cannot
// see, since its answers are excused or have outlasted patience. It first lets the
// queue drain, to learn how long the route takes with none, and then admits as many
// as keep it near that. The zero gate admits everything.
type gate struct {
	limit float64
	// unloaded is the route's latency with no queue; 0 until it is known.
	unloaded time.Duration
	// silence is the time with no answer after which the running requests are taken to hang.
	silence     time.Duration
	lastRefusal time.Duration

	// The round: the answers to requests that met the present limit.
	opened, sum time.Duration
	count       int
}

// newGate starts from the limit at which, by Little's law, a queue would take a quarter of the target.
func newGate(now, target time.Duration, q queue) gate {
	return gate{limit: max(q.rate*target.Seconds()/4, 1), silence: max(2*q.latency, patience*target), opened: now, lastRefusal: now}
}

func (g *gate) shedding() bool { return g.limit > 0 }

func (g *gate) admits(now, lastAnswer time.Duration, running int, p Priority) bool {
	if now-lastAnswer > g.silence {
		*g = gate{}
	}
	if !g.shedding() || float64(running) < g.limit*share(p) {
		return true
	}
	g.lastRefusal = now
	return false
}

func (g *gate) observe(now, latency, target time.Duration) {
	if !g.shedding() || now-latency < g.opened {
		return
	}
	g.sum += latency
	if g.count++; float64(g.count) < max(roundAnswers, g.limit) {
		return
	}
	mean := max(g.sum/time.Duration(g.count), 1)
	if now-g.lastRefusal > max(calmIntervals*target, 5*mean) {
		*g = gate{}
		return
	}
	if g.unloaded == 0 || g.limit == 1 {
		g.unloaded = mean
	}
	step := float64(max(g.unloaded*3/2, target*6/10)) / float64(mean)
	if mean > target && mean < g.unloaded*11/10 {
		step = 2 // A slow route's rounds are long, and there is no sign of a queue.
	}
	if step < 1 || g.lastRefusal >= g.opened {
		g.limit = max(g.limit*min(step, 2), 1)
	}
	g.opened, g.sum, g.count = now, 0, 0
}
