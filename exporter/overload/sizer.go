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
	excusedTime    time.Duration // for which tokens were held beyond the samples
	opened, first  time.Duration // first is the time of its first answer
	refused        bool
	offered        int
	lastRefusal    time.Duration
	admittedBefore time.Duration // Requests older than this met a size that is already cut.

	// recent is smoothed over a few windows. Cuts are judged against before.
	recent, before load
	tail           tailWatch
	onset          onsetWatch
	trim           trim
}

// A load is the mean number of requests in flight, and their latency in seconds.
type load struct{ inFlight, mean, p90 float64 }

func (l *load) blend(next load) {
	const weight = 0.3
	l.inFlight += weight * (next.inFlight - l.inFlight)
	l.mean += weight * (next.mean - l.mean)
	l.p90 += weight * (next.p90 - l.p90)
}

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
	if s.tail.trigger > 0 && s.tail.futile(admitted, latency.Seconds()) {
		s.stopShedding()
	}
	s.tail.watch(latency.Seconds(), s.target.Seconds())
	switch {
	case s.shedding:
	case s.onset.queued(now, latency.Seconds(), s.aim):
		if s.refused && s.onset.run >= max(s.MinSamples/2, 2) {
			s.shedEarly(now, inFlight)
		}
	case latency <= s.target && float64(2*inFlight) >= s.size:
		// Slow start: a busy server that answers in time doubles its bucket with each round of answers.
		s.resize(s.size + 1)
	}
}

// shedEarly starts shedding if, at the pace of the latest answers, those in flight will be late.
func (s *sizer) shedEarly(now time.Duration, inFlight int) {
	gap := s.onset.gap(now)
	wait := float64(inFlight) * gap
	if wait <= s.target.Seconds() {
		return
	}
	seen := load{inFlight: float64(inFlight), mean: wait, p90: wait}
	s.shedding, s.recent, s.before, s.onset.run = true, seen, seen, 0
	s.resize(0.8 * s.aim / gap) // The aim is for the 90th percentile, which lies above the mean.
	s.admittedBefore, s.lastRefusal = now, now
	s.openWindow(now)
}

// observeExcused takes a time for which a token was held, but which says nothing of load.
func (s *sizer) observeExcused(latency time.Duration) { s.excusedTime += latency }

func (s *sizer) decide(now time.Duration) {
	// A bucket that has become tiny yields few samples, and must not be slow to grow again.
	allQuick := s.shedding && s.samples.count > s.MinSamples/4 && s.samples.most.Seconds() < s.aim
	if s.samples.count < s.MinSamples && !allQuick && now-s.opened < patience*s.Interval {
		return
	}
	if s.refused {
		s.lastRefusal = now
	}
	if s.shedding && now-s.lastRefusal >= calmIntervals*s.Interval {
		s.stopShedding()
	}
	if s.samples.sum > 0 {
		s.steer(now)
	}
	s.openWindow(now)
}

func (s *sizer) openWindow(now time.Duration) {
	s.samples.reset()
	s.opened, s.refused, s.excusedTime, s.offered = now, false, 0, 0
}

func (s *sizer) stopShedding() {
	s.shedding, s.tail.trigger = false, 0
	s.resize(max(s.size, s.InitialTokens))
}

func (s *sizer) steer(now time.Duration) {
	target := s.target.Seconds()
	s.latency = s.samples.mean()
	seen := load{
		inFlight: (s.samples.sum + s.excusedTime).Seconds() / max(now-s.first, s.Interval).Seconds(),
		mean:     s.latency,
		p90:      s.tail.p90(&s.samples, target),
	}
	step := s.aim / seen.p90
	late := seen.p90 > target && overATenth(s.samples.late, s.samples.count)

	if late || !s.shedding || !s.refused {
		s.trim = trim{}
	}

	switch {
	case late && (s.shedding || s.tail.trigger > 0 || s.samples.late >= s.MinSamples/4):
		if !s.shedding {
			s.shedding, s.recent, s.before = true, seen, seen
		}
		s.resize(min(s.size, seen.inFlight) * step)
		s.admittedBefore, s.lastRefusal = now, now
		s.reconsiderAim(seen)
	case !s.shedding:
		s.onset.learnCalm(seen.mean)
		s.resize(max(s.InitialTokens, 3*seen.inFlight, 0.95*s.size))
	case now < s.tail.drained:
		// Only the routes with no queue are answering, so the window looks better than it is.
	case s.refused && s.shortenQueue(now):
	case s.refused:
		// Near the aim, the difference is mostly noise. And behind uploads, a change shows late.
		if step < 1.3 || s.excusedTime > s.samples.sum/4 {
			step = math.Sqrt(step)
		}
		s.resize(s.size * min(step, 2))
		s.reconsiderAim(seen)
	case step > 1 && s.size < 3*seen.inFlight:
		s.resize(s.size * min(math.Sqrt(step), 1.25))
	}
}

// shortenQueue reports whether the trim has set the size.
func (s *sizer) shortenQueue(now time.Duration) bool {
	if s.onset.windows < calmWindows || s.onset.calm > s.Aim*s.target.Seconds() || s.excusedTime > 0 {
		return false
	}
	w := tally{(now - s.opened).Seconds(), float64(s.offered), float64(s.samples.count), float64(s.samples.count - s.samples.late)}
	size := s.trim.decide(now, s.Interval, w, s.onset.calm)
	if size > 0 {
		s.resize(size)
	}
	return size > 0
}

// reconsiderAim undoes cuts and raises the aim when fewer requests in flight
// were no faster: there was no queue to drain, and the cuts only idled the
// server. Otherwise the aim sinks slowly back.
func (s *sizer) reconsiderAim(seen load) {
	target := s.target.Seconds()
	s.aim += (s.Aim*target - s.aim) / 1500
	s.recent.blend(seen)
	switch {
	case s.recent.inFlight > s.before.inFlight:
		s.before = s.recent
	case s.recent.inFlight < 0.7*s.before.inFlight:
		noFaster := s.recent.mean > 0.87*s.before.mean && s.recent.p90 > 0.85*s.before.p90
		if noFaster && s.recent.p90 > s.aim && s.recent.p90 < target {
			s.aim = s.recent.p90 + 0.3*(target-s.recent.p90)
			s.resize(max(s.size, s.recent.inFlight))
			s.onset.calm, s.trim = s.recent.mean, trim{} // That is the latency with no queue now.
		}
		s.before = s.recent
	}
}
