package overload

import "time"

// holdIntervals is how long the pacer trusts its finding that load does not cause the failures.
const holdIntervals = 100

// A pacer limits the rate of requests while the app says that it is
// overloaded. The bucket's size cannot always do that: such answers come at
// once, and return their tokens. It also enforces Adaptive.MaxRate.
type pacer struct {
	Adaptive
	limited    bool // whether the bucket applies
	backingOff bool
	bucket     bucket

	opened                  time.Duration
	offered, served, failed int

	// good is the smoothed rate of served requests during the present run of
	// cuts, and best is its peak.
	good, best float64
	holdUntil  time.Duration
}

func newPacer(a Adaptive) pacer {
	p := pacer{Adaptive: a}
	p.release(0)
	p.bucket.tokens = p.bucket.size
	return p
}

func (p *pacer) decide(now time.Duration) {
	answers, waited := p.served+p.failed, now-p.opened
	recovered := p.backingOff && p.failed == 0 && answers >= p.MinSamples
	if answers < 5*p.MinSamples && waited < patience*p.Interval && !recovered {
		return
	}
	perSecond := func(n int) float64 { return float64(n) / waited.Seconds() }
	switch offered := perSecond(p.offered); {
	case answers >= p.MinSamples/4 && overATenth(p.failed, answers):
		p.backOff(now, offered, perSecond(answers), perSecond(p.served))
	case !p.backingOff, p.failed*10 > answers:
	case p.bucket.rate > 1.5*offered, p.failed == 0 && now < p.holdUntil:
		p.release(now)
	case p.failed == 0:
		p.setRate(now, 2*p.bucket.rate)
	default:
		p.good, p.best = 0, 0
		p.setRate(now, 1.05*p.bucket.rate)
	}
	p.opened, p.offered, p.served, p.failed = now, 0, 0, 0
}

// backOff cuts the rate for as long as that costs few good answers. Once it
// costs many, the failures do not come from load, and cutting on would starve
// the requests that work: a fixed share of the traffic is admitted instead.
func (p *pacer) backOff(now time.Duration, offered, answered, served float64) {
	p.backingOff = true
	if now >= p.holdUntil {
		if p.best == 0 {
			p.good = served
		}
		p.good += (served - p.good) / 2
		p.best = max(p.best, p.good)
		if p.good > 0.7*p.best {
			p.setRate(now, 0.85*answered)
			return
		}
		p.good, p.best, p.holdUntil = 0, 0, now+holdIntervals*p.Interval
	}
	p.setRate(now, offered*min(0.25+served/answered, 0.8))
}

// standBy lifts the limit and forgets the window, while the ceiling deals with the failures.
func (p *pacer) standBy(now time.Duration) {
	p.release(now)
	p.opened, p.offered, p.served, p.failed = now, 0, 0, 0
}

func (p *pacer) release(now time.Duration) {
	p.backingOff, p.good, p.best, p.holdUntil = false, 0, 0, 0
	p.setRate(now, p.MaxRate)
	p.limited = p.MaxRate > 0
}

func (p *pacer) setRate(now time.Duration, rate float64) {
	p.bucket.refill(now)
	rate = max(rate, 1/p.Interval.Seconds())
	if p.MaxRate > 0 {
		rate = min(rate, p.MaxRate)
	}
	p.limited, p.bucket.rate, p.bucket.size = true, rate, max(rate*p.Interval.Seconds(), 10)
}
