package overload

import (
	"slices"
	"strings"
	"time"
)

const (
	// The table holds routeSets × routeWays routes, and never more.
	routeSets, routeWays = 512, 4
	// routeEvidence is how many bad answers set a route apart. Those still count.
	routeEvidence = 2
	// routeLessons is the least number of answers from which a slow route's usual latency is learned.
	routeLessons = 30
	// leastGoodShare is how many of all answers must be good for the trouble to be a route's own.
	leastGoodShare = 0.2
)

// A routeKey names a request's route by hashes of its method and path: the
// first one, two and three segments, and then the whole. The shorter ones stand
// in for paths that are too rare to judge, such as /reports/NAME. Unused places are 0.
type routeKey [4]uint64

func routeKeyOf(method, path string) routeKey {
	var key routeKey
	hash := hashText(14695981039346656037, method)
	depth := 0
	for segment := range strings.SplitSeq(strings.Trim(path, "/"), "/") {
		if isID(segment) {
			segment = "0"
		}
		hash = hashText(hashText(hash, "/"), segment)
		key[min(depth, len(key)-1)] = hash
		depth++
	}
	return key
}

// hashText continues an FNV-1a hash. hash/fnv would allocate.
func hashText(hash uint64, text string) uint64 {
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * 1099511628211
	}
	return hash
}

// isID reports whether a path's segment looks like a number, a UUID or a token.
func isID(segment string) bool {
	digit := strings.IndexAny(segment, "0123456789")
	return digit == 0 || digit > 0 && len(segment) >= 16
}

// An answer is what a routeTable is told of a request that ended.
type answer struct {
	latency time.Duration
	outcome Outcome
	// declined is a redirect or a client's error, which even a slow or broken route gives at once.
	declined bool
}

// A routeTable finds the routes that are slow or broken whatever the load, so
// that their answers are not taken for overload. It sheds for such a route when it is overloaded too.
type routeTable struct {
	target time.Duration
	routes [routeSets][routeWays]route

	// goodShare is the share of recent answers, of all routes, that were in time and no 503.
	goodShare float64
	answers   int
	lastGood  time.Duration
}

type route struct {
	hash        uint64
	first, last time.Duration // the times of its first and last answers

	// served counts the answers that were no 503, and inTime those within the target.
	served, inTime int
	// quick says that the route has shown that it can meet the target.
	quick bool
	// usual is the longest latency of its first answers.
	usual time.Duration

	// failures counts the 503s since its last other answer.
	failures     int
	failingSince time.Duration

	running int // admitted requests with no answer yet, however old
	trend   trend
	gate    gate
}

func (r *route) known() bool { return r.served+r.failures >= routeEvidence }

// admits asks the gate of the longest known path, and reports too whether that is shedding.
func (t *routeTable) admits(now time.Duration, key routeKey, p Priority) (ok, shedding bool) {
	for _, hash := range slices.Backward(key[:]) {
		if r := t.lookup(hash); r != nil && r.known() {
			ok = r.gate.admits(now, r.last, r.running, p)
			return ok, r.gate.shedding()
		}
	}
	return true, false
}

// enter counts a request as running, until leave.
func (t *routeTable) enter(now time.Duration, key routeKey) {
	for _, hash := range key {
		if hash != 0 {
			t.find(now, hash).running++
		}
	}
}

func (t *routeTable) leave(key routeKey) {
	for _, hash := range key {
		if r := t.lookup(hash); r != nil {
			r.running = max(r.running-1, 0) // The route may have lost its place meanwhile, and its count.
		}
	}
}

// excuses learns from an answer, and reports whether it was bad only as its route always is.
func (t *routeTable) excuses(now time.Duration, key routeKey, a answer) bool {
	good := a.outcome == Done && a.latency <= t.target
	t.answers = min(t.answers+1, 32)
	t.goodShare -= t.goodShare / float64(t.answers)
	if good {
		t.goodShare += 1 / float64(t.answers)
		t.lastGood = now
		if a.declined {
			return false
		}
	}
	excused := false
	for _, hash := range key {
		if hash == 0 {
			break
		}
		r := t.find(now, hash)
		if r.quick && a.outcome == Done || r.known() { // The longest known path decides.
			excused = !good && t.isUsual(now, r, a)
		}
		r.learn(now, a, t.target)
	}
	return excused && t.goodShare >= leastGoodShare
}

func (t *routeTable) isUsual(now time.Duration, r *route, a answer) bool {
	if a.outcome == Overloaded {
		// An overloaded route still serves some requests, so it has no long run of failures.
		longRun := r.served == 0 || now-r.failingSince >= 2*t.target
		return r.failures >= routeEvidence && longRun && t.lastGood >= r.failingSince
	}
	return !r.quick && !r.trend.climbing && (r.learning(now, t.target) || a.latency <= 2*r.usual)
}

func (r *route) learning(now, target time.Duration) bool {
	return r.served < routeLessons || now-r.first < 30*target
}

func (r *route) learn(now time.Duration, a answer, target time.Duration) {
	if r.served+r.failures == 0 {
		r.first = now
	}
	r.last = now
	if a.outcome == Overloaded {
		if r.failures++; r.failures == 1 {
			r.failingSince = now
		}
		return
	}
	r.gate.observe(now, a.latency, target)
	q, growing := r.trend.observe(now, a.latency, target, r.running)
	// The bucket deals with a quick route's queue, for as long as its requests hold tokens.
	if growing && !r.gate.shedding() && (!r.quick || q.latency > patience*target) {
		r.gate = newGate(now, target, q)
	}
	if r.learning(now, target) && !r.trend.climbing {
		r.usual = max(r.usual, a.latency)
	}
	r.failures = 0
	r.served++
	if a.latency <= target {
		r.inTime++
	}
	r.quick = r.quick || r.inTime*10 >= r.served
}

func (t *routeTable) set(hash uint64) *[routeWays]route { return &t.routes[(hash^hash>>32)%routeSets] }

// lookup returns the route of a hash, or nil.
func (t *routeTable) lookup(hash uint64) *route {
	if hash == 0 {
		return nil
	}
	set := t.set(hash)
	for i := range set {
		if set[i].hash == hash {
			return &set[i]
		}
	}
	return nil
}

// find returns the route of a hash. A new one takes the place of the least
// used, so a stream of paths that come only once pushes out no busy route.
func (t *routeTable) find(now time.Duration, hash uint64) *route {
	use := func(r *route) int {
		if now-r.last > time.Hour {
			return r.running
		}
		return r.running + r.served + r.failures
	}
	set := t.set(hash)
	least := &set[0]
	for i := range set {
		if set[i].hash == hash {
			return &set[i]
		}
		if use(&set[i]) < use(least) {
			least = &set[i]
		}
	}
	*least = route{hash: hash, last: now}
	return least
}
