package model

import (
	"math"
	"testing"
)

const tick = 2.0

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance*want {
		t.Errorf("%s is %.3g, want %.3g", what, got, want)
	}
}

// A fifo is a queue of jobs that arrive and leave at exact rates, so its truth is known.
type fifo struct {
	now, arriving, leaving float64
	// times holds when each waiting job arrived.
	times []float64
}

func (f *fifo) batch(jobs int) {
	for range jobs {
		f.times = append(f.times, f.now)
	}
}

func (f *fifo) run(seconds float64) Queue {
	for i := range int(f.arriving*(f.now+seconds)) - int(f.arriving*f.now) {
		f.times = append(f.times, f.now+float64(i)/f.arriving)
	}
	f.times = f.times[min(int(f.leaving*(f.now+seconds))-int(f.leaving*f.now), len(f.times)):]
	f.now += seconds
	q := Queue{Jobs: float64(len(f.times)), LatencyKnown: true}
	if q.Jobs > 0 {
		q.Latency = f.now - f.times[0]
	}
	return q
}

func TestABacklogShowsItsArrivalsAndItsJobTime(t *testing.T) {
	const slots = 20
	for name, c := range map[string]struct {
		batch                int
		arriving, jobSeconds float64
		untimed              bool
	}{
		"a stream":                   {0, 100, 1, false},
		"a stream of quick jobs":     {0, 1000, 0.05, false},
		"a stream of slow jobs":      {0, 3, 10, false},
		"a batch":                    {9000, 0, 0.5, false},
		"a batch without timestamps": {9000, 0, 0.5, true},
	} {
		t.Run(name, func(t *testing.T) {
			queue := fifo{arriving: c.arriving, leaving: slots / c.jobSeconds}
			queue.batch(c.batch)
			var f flow
			var jobTime backlogJobTime
			var q Queue
			for range 45 {
				q = queue.run(tick)
				q.LatencyKnown = !c.untimed
				var moved bool
				if f, moved = f.step(q, slots, tick, false); moved {
					jobTime = jobTime.step(f.Last)
				}
			}
			seconds, _ := jobTime.seconds()
			near(t, "the job time", seconds, c.jobSeconds, 0.05)
			near(t, "the arrivals' slots, plus one,", f.arrivalSlots(q, slots, c.jobSeconds)+1, c.arriving*c.jobSeconds+1, 0.05)
		})
	}
}

func TestABurstShowsInOneRead(t *testing.T) {
	q := (&fifo{arriving: 100, leaving: 20}).run(3)
	f, _ := flow{}.step(q, 20, 3, false)
	near(t, "the arrivals' slots", f.arrivalSlots(q, 20, 1), 100, 0.02)
}

func TestABacklogThatStandsStillMeansSlowJobs(t *testing.T) {
	var jobTime backlogJobTime
	for range 15 {
		jobTime = jobTime.step(movement{Seconds: 4, SlotSeconds: 40, Ageing: 4, Timed: true})
	}
	if estimate, least := jobTime.seconds(); least != 60 || estimate < least {
		t.Errorf("after a minute in which no job ended, they are taken to last %v s, and at least %v s", estimate, least)
	}
}

func TestTheCounterGivesTheJobTime(t *testing.T) {
	var c counterJobTime
	// The counter moves only at each heartbeat.
	run := func(seconds int, busy, jobSeconds float64, settled bool) {
		for at := tick; at <= float64(seconds); at += tick {
			dt := interval{seconds: tick, finishedKnown: true}
			if math.Mod(at, 10) == 0 {
				dt.finished = 10 * busy / jobSeconds
			}
			c = c.step(busy, settled, dt)
		}
	}
	run(60, 0, 1, true)
	if c.Seconds != 0 {
		t.Errorf("an idle pool's jobs take %v s", c.Seconds)
	}
	run(20, 12, 0.4, true)
	near(t, "the job time", c.Seconds, 0.4, 0.001)
	run(20, 12, 4, false)
	near(t, "the job time, after reports that are out of step,", c.Seconds, 0.4, 0.001)
	run(20, 12, 4, true)
	near(t, "the job time, after a plain change,", c.Seconds, 4, 0.001)
	run(3600, 0, 1, true)
	near(t, "the job time, after an idle hour,", c.Seconds, 4, 0.001)
}

func TestLoadHistory(t *testing.T) {
	for _, every := range []float64{0.5, 2, 15} {
		var h loadHistory
		add := func(slots, seconds float64) {
			for range int(seconds / every) {
				h = h.add(slots, every)
			}
		}
		add(30, 90)
		near(t, "the mean", h.mean(0), 30, 0.001)
		add(10, 45)
		near(t, "the short peak", h.peak(shortPeak), 10, 0.001)
		near(t, "the long peak", h.peak(longPeak), 30, 0.001)
		add(10, 45)
		near(t, "the long peak, later,", h.peak(longPeak), 10, 0.001)
	}
}

func TestWorkerSize(t *testing.T) {
	listed := workerSize{}.step(Group{Slots: 30, SlotsKnown: true}, 0, false, pool{working: 5, alive: 3}, tick)
	if listed.Slots != 10 || listed.step(Group{SlotsKnown: true}, 0, false, pool{}, tick).Slots != 10 || listed.workers(31) != 4 {
		t.Errorf("three live workers of five have 30 slots: %+v", listed)
	}

	var s workerSize
	run := func(seconds int, busy float64, p pool) float64 {
		for range seconds / tick {
			s = s.step(Group{}, busy, false, p, tick)
		}
		return s.Slots
	}
	got := [4]float64{
		run(10, 31, pool{working: 4, unchanged: 600}),
		run(10, 31, pool{working: 1}), // The removed workers are still at work.
		run(280, 2, pool{working: 1, unchanged: 600}),
		run(320, 2, pool{working: 1, unchanged: 600}),
	}
	if got != [4]float64{8, 8, 8, 2} {
		t.Errorf("without a list of workers, the sizes are %v", got)
	}
}

func TestThrottle(t *testing.T) {
	var th throttle
	run := func(seconds int, wait, busyShare float64, contested bool) (held bool) {
		for range seconds / tick {
			th, held = th.step(Queue{Jobs: wait}, wait, busyShare, contested, tick)
		}
		return held
	}
	switch {
	case run(10, 10, 0.1, false):
		t.Error("a young backlog is not believed")
	case !run(2, 16, 0.1, false) || th.Confirmed:
		t.Error("an older one beside free slots is not held at once, or is confirmed at once")
	case !run(40, 60, 0.1, false) || !th.Confirmed:
		t.Error("it is never confirmed")
	case !run(120, 60, 1, true):
		t.Error("another queue's burst ends it")
	case run(24, 60, 1, false):
		t.Error("it lasts though the queue takes every slot")
	case run(2, 0, 0.1, false) || !run(2, 5, 0.1, false):
		t.Error("its next backlog is believed")
	}
}

func TestCompetition(t *testing.T) {
	if got := (competition{}).step(2, 48, false, tick).slots(10, 48); got != 0 {
		t.Errorf("work that keeps no job waiting is left %v slots", got)
	}
	// Other work takes half of any pool.
	c := competition{}.step(5, 5, true, tick).step(30, 30, true, tick)
	near(t, "its share", c.slots(10, 90), 10, 0.001)
	near(t, "its share, when there is little of it,", c.slots(10, 3), 3, 0.001)
	if got := c.step(10, 90, false, competitionMemory+1).slots(10, 90); got != 0 {
		t.Errorf("long afterwards it is left %v slots", got)
	}
}

func TestSaturation(t *testing.T) {
	// Each gives the useful slots that so many have.
	database := func(slots float64) float64 { return min(slots, 15) }
	healthy := func(slots float64) float64 { return slots }
	slowerJobs := func(slots float64) float64 { return slots / 5 }

	var s saturation
	run := func(seconds int, slots float64, useful func(float64) float64) float64 {
		for range seconds / tick {
			s = s.step(measurement{Slots: slots, Seconds: tick, Working: slots * tick, ByQueue: useful(slots) * tick}, false, 1, 5)
		}
		return s.Limit
	}
	expect := func(what string, got, want float64) {
		t.Helper()
		if math.Abs(got-want) > 0.01 {
			t.Fatalf("%s: the limit is %v, want %v", what, got, want)
		}
	}

	run(20, 10, healthy)
	expect("growth that helps", run(120, 50, healthy), 0)

	s = saturation{}
	run(20, 10, database)
	if run(4, 50, database); !s.doubtful() {
		t.Error("more growth may follow growth that has shown nothing")
	}
	expect("growth that buys little", run(36, 50, database), 15)
	expect("while it is undone", run(280, 15, database), 15)
	expect("the next try", run(40, 15, database), 22.5)
	expect("a try that fails", run(40, 25, database), 15)
	expect("twice the wait", run(560, 15, database), 15)
	expect("the try after that", run(40, 15, healthy), 22.5)
	expect("a try that works", run(40, 25, healthy), 0)

	s = saturation{}
	run(20, 10, healthy)
	expect("jobs that become slower as the pool grows", run(40, 50, slowerJobs), 10)
	expect("throughput falls with the workers", run(40, 10, slowerJobs), 0)
}
