package model

import (
	"math/rand/v2"
	"testing"
	"time"
)

// promised is a steady pool with a promise, of whose count so many workers are up.
func promised(count, up int, busy float64) Observation {
	o := steady(up, busy)
	o.Count, o.OnTime, o.MaxWorkers = count, 0.99, 60
	if busy == 0 {
		o.Groups[0].Queues = nil
	}
	return o
}

func constant(rate float64) func(float64) float64 { return func(float64) float64 { return rate } }

// withHeadroom returns a pool that keeps about ten workers for a load that needs two.
func withHeadroom(t *testing.T) (f *fluid, workers int) {
	t.Helper()
	f = newFluid()
	f.run(2400, byChance(50))
	e := f.run(120, constant(5))
	if e.Basis != Headroom || e.Workers < 7 {
		t.Fatalf("got %+v, want headroom", e)
	}
	return f, e.Workers
}

func TestAPoolThatWakesForABurstStaysWhileItBoots(t *testing.T) {
	f := newFluid()
	f.least, f.boot = 0, 90
	rate := every(1800, 60, 0, 40)
	f.run(6*1800+300, rate)
	f.late = 0
	if e := f.run(1800, rate); f.late > 0 || e.Workers != 0 {
		t.Errorf("%.0f jobs were late, and afterwards the estimate was %+v", f.late, e)
	}
}

func TestOneWorkerWaitsForAFewScheduledJobs(t *testing.T) {
	f := newFeeder()
	f.run(200, promised(1, 1, 2))
	expect(t, f.run(200, promised(0, 0, 0)), 0, Idle)
	for _, o := range []Observation{promised(0, 0, 0), promised(1, 0, 0), promised(1, 1, 0)} {
		o.Groups[0].Upcoming = []Upcoming{{Threshold: 10, Jobs: 10, In: 10}}
		if e := f.run(4, o); e.Workers != 1 {
			t.Errorf("with %d workers of %d up, the estimate is %+v", o.Processes, o.Count, e)
		}
	}
}

func TestHeadroomEndsHoweverSeldomThePoolIsRead(t *testing.T) {
	for _, interval := range []time.Duration{30 * time.Second, time.Minute} {
		f, workers := withHeadroom(t)
		rng, start := rand.New(rand.NewPCG(1, 1)), f.now
		var e Estimate
		for at := interval; at < 150*time.Minute; at += interval {
			o := promised(workers, workers, 4)
			o.Interval, o.At = interval.Seconds(), start.Add(at+time.Duration(rng.IntN(500))*time.Millisecond)
			f.m, e = Step(f.m, o)
		}
		expect(t, e, 1, Load)
	}
}

func TestHeadroomEndsWithTheThresholdThatNeededIt(t *testing.T) {
	f, workers := withHeadroom(t)
	o := promised(workers, workers, 4)
	o.Groups[0].Queues[0].Threshold = hour
	expect(t, f.feeder.run(120, o), 1, Load)
}

func TestAThrottledQueueLeavesTheOthersTheirFloors(t *testing.T) {
	f, workers := withHeadroom(t)
	o := promised(workers, workers, 6)
	o.Groups[0].Queues = []Queue{
		{Threshold: 10, LatencyKnown: true, Running: 5},
		{Name: "limited", Threshold: hour, Jobs: 2000, Latency: 100, LatencyKnown: true, Running: 1},
	}
	if e := f.feeder.run(300, o); e.Workers < 7 || e.Basis != Throttled {
		t.Errorf("got %+v, want its headroom", e)
	}
	o.Groups[0].Upcoming = []Upcoming{{Queue: "limited", Threshold: 10, Jobs: 20_000, In: 10}}
	if e := f.feeder.run(2, o); e.Workers > workers+2 {
		t.Errorf("got %+v for jobs that will be throttled", e)
	}
	o.Groups[0].Upcoming[0].Queue = ""
	expect(t, f.feeder.run(2, o), 60, Throttled)
}

func TestAStreamOfScheduledJobsThatWereNeverTimedBuysNothing(t *testing.T) {
	o := promised(2, 0, 2)
	o.ProcessesKnown, o.Groups[0].SlotsKnown, o.Groups[0].FreeSlots = false, false, 0
	for in := 0.0; in < 120; in += 5 {
		o.Groups[0].Upcoming = append(o.Groups[0].Upcoming, Upcoming{Threshold: 10, Jobs: 200, In: in, Over: 5})
	}
	f := newFeeder()
	for range 300 {
		if e := f.run(2, o); e.Workers > 2 {
			t.Fatalf("got %+v for two busy slots", e)
		}
	}
}

func TestABurstThatWasDeniedItsWorkersAsksForNoMore(t *testing.T) {
	f := newFluid()
	for f.seconds < 9.5*900 {
		f.run(tick, every(900, 60, 4, 50))
		f.upAt = f.upAt[:min(len(f.upAt), 3)] // As by a pin, or a budget.
	}
	if f.last.BurstWorkers < 8 || f.last.BurstWorkers > 12 {
		t.Errorf("a burst of 50 jobs a second is to get %d workers", f.last.BurstWorkers)
	}
}

func TestTheBacklogOfAPauseIsNoBurst(t *testing.T) {
	f := newFluid()
	f.run(1800, constant(8))
	for range 2 {
		for end := f.seconds + 120; f.seconds < end; {
			f.seconds, f.latency = f.seconds+tick, 0
			f.observe(len(f.upAt), 0)
		}
		f.jobs += 120 * 8
		if e := f.run(1100, constant(8)); e.Workers > 3 || e.Limit != "" {
			t.Errorf("got %+v", e)
		}
	}
}

func TestWorkersThatWereAliveAlreadyDoNotBoot(t *testing.T) {
	f := newFeeder()
	f.run(10, promised(4, 10, 5))
	if e := f.run(10, promised(10, 10, 5)); e.BootSeconds != 0 {
		t.Errorf("a cancelled drain was taken for a boot of %v seconds", e.BootSeconds)
	}
}

// BenchmarkStep takes a pool with two hours of bursts behind it, whose replays cost the most.
func BenchmarkStep(b *testing.B) {
	f, rate := newFluid(), byChance(50)
	f.run(2*hour, rate)
	for b.Loop() {
		f.run(tick, rate)
	}
}
