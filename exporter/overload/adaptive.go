package overload

import (
	"errors"
	"time"
)

// Adaptive is the default controller. A request takes a token and its answer
// puts the token back, so the bucket refills exactly as fast as the server
// works, and slows the moment the server does. The 90th percentile steers the
// bucket's size. Start from DefaultAdaptive: every field counts as written.
type Adaptive struct {
	// Interval is the time between decisions. If the target is longer, that is used.
	Interval time.Duration
	// MinSamples is how many answers a decision waits for, up to ten intervals.
	MinSamples int
	// Aim is the share of the target at which to hold the 90th percentile while
	// shedding. The controller aims higher, up to the target itself, if the app
	// is slower than that with no queue.
	Aim float64

	// InitialTokens is the bucket's size at the start, and its least size while
	// there is no overload: the burst that an idle server admits.
	InitialTokens float64
	// MinBucketSize and MaxBucketSize bound the size at all times.
	MinBucketSize, MaxBucketSize float64
	// MaxRate is the most requests to admit a second, however fast the answers
	// are. 0 sets no limit.
	MaxRate float64
}

// DefaultAdaptive returns the default controller with its default parameters.
func DefaultAdaptive() Adaptive {
	return Adaptive{
		Interval: 100 * time.Millisecond, MinSamples: 20, Aim: 0.55,
		InitialTokens: 100, MinBucketSize: 1, MaxBucketSize: 100_000,
	}
}

func (a Adaptive) validate() error {
	return errors.Join(
		checkDuration("Adaptive.Interval", a.Interval),
		check(a.MinSamples >= 1, "Adaptive.MinSamples", a.MinSamples, "at least 1"),
		checkBetween("Adaptive.Aim", a.Aim, 0.1, 1),
		checkAtLeast("Adaptive.MinBucketSize", a.MinBucketSize, 1),
		checkAtLeast("Adaptive.MaxBucketSize", a.MaxBucketSize, a.MinBucketSize),
		checkAtLeast("Adaptive.InitialTokens", a.InitialTokens, 1),
		checkAtLeast("Adaptive.MaxRate", a.MaxRate, 0),
	)
}

func (a Adaptive) start(target time.Duration) control {
	a.Interval = max(a.Interval, target)
	return &adaptive{interval: a.Interval, nextTick: a.Interval, sizer: newSizer(a, target), pacer: newPacer(a), ceiling: ceiling{Adaptive: a}}
}

// patience is how many intervals a request may hold its token. Were there no
// limit, requests that hang would empty the bucket for good.
const patience = 10

// adaptive lends the tokens. Its sizer decides how many there are. When the app
// answers 503, its ceiling lowers that number, or its pacer limits how fast they are taken.
type adaptive struct {
	interval time.Duration
	tick     int64 // intervals since the start
	nextTick time.Duration

	lent   int
	lentIn [patience]int // by the tick of admission

	// Requests that wait for their clients hold no token. While shedding they
	// count all the same, within patience: otherwise any number of uploads
	// would be admitted, and reach the app together.
	paused   int
	pausedIn [patience]int

	// answered is the time of the last answer within patience. The server is
	// stalled once several requests have run out of patience with no such answer.
	answered time.Duration
	stalled  bool
	overdue  int // requests that lost their tokens, and still run

	sizer   sizer
	pacer   pacer
	ceiling ceiling
}

func (a *adaptive) admit(now time.Duration, p Priority) (admission, bool) {
	if now >= a.nextTick {
		a.advance(now)
	}
	a.pacer.offered++
	a.sizer.offered++
	if float64(a.taken()) >= a.size()*share(p) {
		if a.ceiling.limit > 0 && float64(a.ceiling.limit) < a.sizer.size {
			a.ceiling.lastRefusal = now
		} else {
			a.sizer.refused = true
		}
		return admission{}, false
	}
	if a.pacer.limited && !a.pacer.bucket.take(now, p) {
		return admission{}, false
	}
	a.lent++
	a.lentIn[a.tick%patience]++
	return admission{at: now, tick: a.tick, firstTick: a.tick, ahead: a.lent - 1, degraded: a.degraded()}, true
}

func (a *adaptive) taken() int {
	if a.sizer.shedding {
		return a.lent + a.paused
	}
	return a.lent
}

// share returns how much of the bucket a priority may use. Low runs out
// first, and High may borrow.
func share(p Priority) float64 {
	switch p {
	case Low:
		return 2.0 / 3
	case High:
		return 2
	default:
		return 1
	}
}

func (a *adaptive) record(now time.Duration, of admission, o Outcome) {
	if !a.takeBack(now, of) {
		return
	}
	a.answered, a.stalled = now, false
	a.ceiling.observe(of, o)
	switch o {
	case Abandoned:
	case excused:
		a.sizer.observeExcused(now - of.at)
	case Overloaded:
		a.pacer.failed++
	default:
		a.pacer.served++
		a.sizer.observe(now, of.at, a.lent)
	}
}

// takeBack reports whether the request still had its token.
func (a *adaptive) takeBack(now time.Duration, of admission) bool {
	if now >= a.nextTick {
		a.advance(now)
	}
	if a.tick-of.tick >= patience {
		a.overdue--
		return false
	}
	a.lent--
	a.lentIn[of.tick%patience]--
	return true
}

func (a *adaptive) pause(now time.Duration, of admission) {
	a.takeBack(now, of)
	a.countPaused(of, 1)
}

// countPaused reports whether the request is young enough to count.
func (a *adaptive) countPaused(of admission, change int) bool {
	if a.tick-of.firstTick >= patience {
		return false
	}
	a.paused += change
	a.pausedIn[of.firstTick%patience] += change
	return true
}

// resume lends a token even if the bucket is empty, since the request is already admitted.
func (a *adaptive) resume(now, paused time.Duration, of *admission) {
	if now >= a.nextTick {
		a.advance(now)
	}
	if a.countPaused(*of, -1) && a.sizer.shedding {
		a.sizer.observeExcused(paused)
	}
	of.tick = a.tick
	a.lent++
	a.lentIn[a.tick%patience]++
}

// advance does what a timer would have done since the last call.
func (a *adaptive) advance(now time.Duration) {
	tick := int64(now / a.interval)
	expired := 0
	for t := a.tick + 1; t <= min(tick, a.tick+patience); t++ {
		expired += a.lentIn[t%patience]
		a.paused -= a.pausedIn[t%patience]
		a.lentIn[t%patience], a.pausedIn[t%patience] = 0, 0
	}
	a.lent -= expired
	a.overdue += expired
	a.tick, a.nextTick = tick, time.Duration(tick+1)*a.interval

	if a.overdue == 0 {
		a.stalled = false
	} else if expired > 0 && a.overdue > a.sizer.MinSamples/4 && now-a.answered >= (patience-2)*a.interval {
		a.stalled = true
	}
	a.sizer.tail.watchBacklog(a.overdue, a.nextTick)
	a.sizer.decide(now)
	if a.ceiling.decide(now); a.ceiling.limit > 0 {
		a.pacer.standBy(now)
	} else {
		a.pacer.decide(now)
	}
}

// size is the sizer's or the ceiling's, except in a stall: then only enough requests are
// admitted to notice its end, after which the former size holds again.
func (a *adaptive) size() float64 {
	if a.stalled {
		return a.sizer.MinBucketSize
	}
	if a.ceiling.limit > 0 {
		return min(a.sizer.size, max(float64(a.ceiling.limit), a.sizer.MinBucketSize))
	}
	return a.sizer.size
}

func (a *adaptive) degraded() bool {
	return a.sizer.shedding || a.pacer.backingOff || a.ceiling.limit > 0 || a.stalled
}

func (a *adaptive) state(now time.Duration) state {
	if now >= a.nextTick {
		a.advance(now)
	}
	s := state{size: a.size(), tokens: a.size() - float64(a.taken()), degraded: a.degraded()}
	s.rate = s.size / a.sizer.latency // Little's law: the rate at which a fully lent bucket refills.
	if a.stalled {
		s.rate = s.size / (patience * a.interval).Seconds()
	}
	if b := &a.pacer.bucket; a.pacer.limited {
		b.refill(now)
		s.tokens, s.rate = min(s.tokens, b.tokens), min(s.rate, b.rate)
	}
	return s
}
