package model

import (
	"testing"
	"time"
)

// A webLoad is what a pool of web processes reports. missing of its replicas report nothing.
type webLoad struct {
	rate, refused, p90, capacity float64
	missing                      int
}

// A webPool is observed every five seconds. If it follows, its count goes to each estimate.
type webPool struct {
	web         Web
	estimate    Estimate
	count       int
	follows     bool
	least, most int // of the known estimates in the last run
}

func (p *webPool) run(length time.Duration, load func(count float64) webLoad) {
	const tick = 5
	p.least, p.most = p.count, p.count
	for range int(length.Seconds() / tick) {
		l, at := load(float64(p.count)), p.web.At
		if at.IsZero() {
			at = time.Unix(1e9, 0)
		}
		p.web, p.estimate = StepWeb(p.web, WebObservation{
			At: at.Add(tick * time.Second), Interval: tick, OnTime: 0.99, MaxWorkers: 40, Count: p.count, CountKnown: true,
			Replicas: p.count - l.missing, Requests: l.rate * tick, Refused: l.refused * tick, Late: l.refused * tick, Counted: true,
			P90: l.p90, Target: 0.25, Capacity: l.capacity,
		})
		if e := p.estimate; e.Known {
			if p.least, p.most = min(p.least, e.Workers), max(p.most, e.Workers); p.follows {
				p.count = e.Workers
			}
		}
	}
}

func (l webLoad) always(float64) webLoad { return l }

func TestAPassingClaimOfCapacityShrinksNoWebPool(t *testing.T) {
	usual, favicon := webLoad{rate: 200, p90: 0.06, capacity: 50}, webLoad{rate: 200, p90: 0.06, capacity: 996}
	p := webPool{count: 6}
	p.run(10*time.Minute, usual.always)
	for _, l := range []webLoad{favicon, usual, usual, favicon, usual} {
		if p.run(20*time.Second, l.always); p.least != 6 {
			t.Fatalf("a pool that needs 6 was told %d", p.least)
		}
	}
}

func TestOnlyWhatAWebProcessServedIsRemembered(t *testing.T) {
	p := webPool{count: 6}
	p.run(time.Hour, webLoad{rate: 2, p90: 0.001, capacity: 996}.always)
	p.run(10*time.Minute, webLoad{rate: 200, p90: 0.06, capacity: 50}.always)
	if e := p.estimate; e.Workers != 6 || e.RequestsPerWorker != 50 {
		t.Errorf("after a night of health checks: %d workers of %v, want 6 of 50", e.Workers, e.RequestsPerWorker)
	}
	p.run(10*time.Minute, webLoad{rate: 480, p90: 0.06, capacity: 90}.always)
	p.run(time.Hour, webLoad{rate: 60, p90: 0.06, capacity: 15}.always)
	if got := p.estimate.RequestsPerWorker; got != 80 {
		t.Errorf("after a deploy the capacity is %v, want the 80 that was served", got)
	}
}

func TestStrainWearsDownAFarHigherCapacity(t *testing.T) {
	p := webPool{count: 4}
	p.run(10*time.Minute, webLoad{rate: 2000, p90: 0.06, capacity: 600}.always)
	p.run(10*time.Minute, webLoad{rate: 195, p90: 0.22, capacity: 50}.always)
	if e := p.estimate; e.Workers != 5 || e.RequestsPerWorker > 51 {
		t.Errorf("%d workers of %v, want 5 of 50", e.Workers, e.RequestsPerWorker)
	}
}

// threaded is an app with many threads, whose limiter can vouch for little more than its load.
func threaded(p90, limit float64) func(float64) webLoad {
	return func(count float64) webLoad {
		if 400 > count*limit {
			return webLoad{rate: 400, refused: 400 - count*limit, p90: 0.2, capacity: limit}
		}
		return webLoad{rate: 400, p90: p90, capacity: min(400/count+5, limit)}
	}
}

func TestAWebPoolComesBackDownAfterAnOutage(t *testing.T) {
	for _, p90 := range []float64{0.03, 0.12} {
		for _, length := range []time.Duration{40 * time.Second, 2 * time.Hour} {
			p := webPool{count: 4, follows: true}
			p.run(15*time.Minute, threaded(p90, 200))
			for outage := range 2 {
				p.run(length, webLoad{rate: 400, refused: 300, p90: 0.6, capacity: 5}.always)
				p.run(10*time.Minute, threaded(p90, 200))
				soon := p.count
				// At 70% of the 100 a second that each has served, the load takes 6.
				if p.run(2*time.Hour, threaded(p90, 200)); soon > 6 || p.most > 6 {
					t.Errorf("p90 %v, outage %d of %v: %d workers after ten minutes and up to %d later, want at most 6", p90, outage, length, soon, p.most)
				}
			}
		}
	}
}

func TestAWebPoolDoesNotFlapAfterARealLossOfCapacity(t *testing.T) {
	for name, p90 := range map[string]float64{"slower": 0.09, "with fewer threads": 0.05} {
		p := webPool{count: 4, follows: true}
		p.run(15*time.Minute, threaded(0.05, 200))
		p.run(10*time.Minute, threaded(p90, 40))
		if p.run(3*time.Hour, threaded(p90, 40)); p.least < 10 || p.most > 15 {
			t.Errorf("%s: a pool that needs 10 had from %d to %d", name, p.least, p.most)
		}
	}
}

func TestAWebPoolDoesNotShrinkOnTrafficThatItCannotSee(t *testing.T) {
	for _, seen := range []float64{67, 0} {
		p := webPool{count: 6}
		p.run(10*time.Minute, webLoad{rate: 200, p90: 0.06, capacity: 50}.always)
		part := webLoad{rate: seen, p90: 0.06, capacity: 50, missing: 4}
		if p.run(150*time.Second, part.always); p.least != 6 {
			t.Errorf("with 2 of 6 reporting, the estimate fell to %d", p.least)
		}
		part.missing = 0
		if p.run(time.Minute, part.always); p.least != 6 {
			t.Errorf("within a minute of their return, the estimate fell to %d", p.least)
		}
		if p.run(10*time.Second, part.always); p.least > 2 {
			t.Errorf("the traffic really is %v a second, but the estimate stays at %d", seen, p.least)
		}
	}
}
