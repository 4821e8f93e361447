package overload

import (
	"math"
	"time"
)

// calmIntervals is how long no request may be refused before shedding ends.
const calmIntervals = 20

// A sizer steers the size of the adaptive bucket, which is the number of
// requests in flight. Until answers are late, the size stays out of the
// traffic's way. From then on it holds latency at the aim.
type sizer struct {
	Adaptive
	target time.Duration

	size     float64
	shedding bool
	aim      float64 // seconds
	latency  float64 // the mean of the last window, in seconds

	// The window: the evidence for the next decision.
	samples        samples
	opened, first  time.Duration // first is the time of its first answer
	refused        bool
	lastRefusal    time.Duration
	admittedBefore time.Duration // Requests older than this met a size that is already cut.

	// before is the load against which cuts are judged.
	before load
}

// A load is the mean number of requests in flight, and their mean latency in seconds.
type load struct{ inFlight, latency float64 }

func newSizer(a Adaptive, target time.Duration) sizer {
	s := sizer{Adaptive: a, target: target, aim: a.Aim * target.Seconds(), latency: target.Seconds()}
	s.resize(a.InitialTokens)
	return s
}

func (s *sizer) resize(size float64) { s.size = min(max(size, s.MinBucketSize), s.MaxBucketSize) }

func (s *sizer) observe(now, admitted time.Duration, inFlight int) {
	if admitted < s.admittedBefore {
		return
	}
	if s.samples.count == 0 {
		s.first = now
	}
	latency := now - admitted
	s.samples.add(latency, s.target)
	// Slow start: a busy server that answers in time doubles its bucket with each round of answers.
	if !s.shedding && latency <= s.target && float64(2*inFlight) >= s.size {
		s.resize(s.size + 1)
	}
}

func (s *sizer) decide(now time.Duration) {
	if s.samples.count < s.MinSamples && now-s.opened < patience*s.Interval {
		return
	}
	if s.refused {
		s.lastRefusal = now
	}
	if s.shedding && now-s.lastRefusal >= calmIntervals*s.Interval {
		s.shedding = false
		s.resize(max(s.size, s.InitialTokens))
	}
	if s.samples.sum > 0 {
		s.steer(now)
	}
	s.samples.reset()
	s.opened, s.refused = now, false
}

func (s *sizer) steer(now time.Duration) {
	target := s.target.Seconds()
	s.latency = s.samples.mean()
	seen := load{s.samples.sum.Seconds() / max(now-s.first, s.Interval).Seconds(), s.latency}
	// A queue delays every request, so it moves the median too. A route that is
	// always slow moves only the tail, and no shedding would make it faster.
	p90 := min(s.samples.percentile(90).Seconds(), s.samples.percentile(50).Seconds()+0.4*target)

	switch {
	case p90 > target && overATenth(s.samples.late, s.samples.count) && (s.shedding || s.samples.late >= s.MinSamples/4):
		if !s.shedding {
			s.shedding, s.before = true, load{}
		}
		s.reconsiderAim(seen, p90)
		s.resize(min(s.size, seen.inFlight) * s.aim / p90)
		s.admittedBefore, s.lastRefusal = now, now
	case !s.shedding:
		s.resize(max(s.InitialTokens, 3*seen.inFlight, 0.95*s.size))
	case s.refused:
		s.reconsiderAim(seen, p90)
		step := s.aim / p90
		if step < 1.3 {
			step = math.Sqrt(step) // Near the aim, the difference is mostly noise.
		}
		s.resize(s.size * min(step, 2))
	case s.size < 3*seen.inFlight:
		s.resize(s.size * min(max(math.Sqrt(target/p90), 1), 1.25))
	}
}

// reconsiderAim raises the aim when fewer requests in flight did not make them
// faster: there was no queue to drain, and further cuts would only idle the
// server. Otherwise the aim sinks slowly back.
func (s *sizer) reconsiderAim(seen load, p90 float64) {
	target := s.target.Seconds()
	s.aim += (s.Aim*target - s.aim) / 500
	switch {
	case seen.inFlight > s.before.inFlight:
		s.before = seen
	case seen.inFlight < 0.7*s.before.inFlight:
		if seen.latency > 0.85*s.before.latency {
			s.aim = min(max(s.aim, p90+0.3*(target-p90)), 0.95*target)
		}
		s.before = seen
	}
}
