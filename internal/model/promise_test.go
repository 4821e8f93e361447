package model

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

// A fluid is a queue of one-second jobs with a threshold of 10 seconds, and a pool of
// workers with five slots that follows the model.
type fluid struct {
	feeder
	least, most int
	boot        float64
	listed      bool

	seconds, jobs, finished, latency float64
	// upAt is when each worker will have booted.
	upAt          []float64
	changed       float64
	arrived, late float64
	last          Estimate
}

func newFluid() *fluid {
	return &fluid{feeder: *newFeeder(), least: 1, most: 60, boot: 20, listed: true, upAt: []float64{0}}
}

func (f *fluid) run(seconds float64, rate func(at float64) float64) Estimate {
	for end := f.seconds + seconds; f.seconds < end; {
		var up int
		for _, at := range f.upAt {
			if at <= f.seconds {
				up++
			}
		}
		slots, arriving := float64(5*up), rate(f.seconds)*tick
		started := min(f.jobs+arriving, slots*tick)
		f.seconds, f.jobs, f.finished, f.arrived = f.seconds+tick, f.jobs+arriving-started, f.finished+started, f.arrived+arriving
		// The oldest job is the first of those that came last.
		f.latency = 0
		for left := f.jobs; left > 1e-6 && f.latency < f.seconds; left -= rate(f.seconds-f.latency) * tick {
			f.latency += tick
		}
		if f.latency > 10 {
			f.late += started
		}
		f.observe(up, started/tick)
	}
	return f.last
}

func (f *fluid) observe(up int, busy float64) {
	o := steady(up, busy)
	o.Count, o.OnTime, o.MaxWorkers, o.Finished, o.FinishedKnown = len(f.upAt), 0.99, f.most, int64(f.finished), f.listed
	o.Groups[0].Queues[0].Jobs, o.Groups[0].Queues[0].Latency = math.Round(f.jobs), f.latency
	if !f.listed {
		o.Processes, o.ProcessesKnown, o.Groups[0].SlotsKnown, o.Groups[0].Slots, o.Groups[0].FreeSlots = 0, false, false, 0, 0
	}
	f.last = f.feeder.run(tick, o)
	want := min(max(f.last.Workers, f.least), f.most)
	if !f.last.Known || want == len(f.upAt) || want < len(f.upAt) && (f.seconds < f.changed+30 || f.latency > 10) {
		return
	}
	for f.changed = f.seconds; len(f.upAt) < want; {
		f.upAt = append(f.upAt, f.seconds+f.boot)
	}
	f.upAt = f.upAt[:want]
}

// every returns a load with a burst at the end of each period.
func every(period, length, usual, burst float64) func(float64) float64 {
	return func(at float64) float64 {
		if math.Mod(at, period) >= period-length {
			return burst
		}
		return usual
	}
}

// byChance returns a load of 5 jobs a second, that is higher in a quarter of all half minutes.
func byChance(burst float64) func(float64) float64 {
	return func(at float64) float64 {
		if rand.New(rand.NewPCG(uint64(at/30), 7)).IntN(4) == 0 {
			return burst
		}
		return 5
	}
}

func TestBootTimeIsMeasured(t *testing.T) {
	for _, boot := range []float64{6, 20, 90} {
		for _, listed := range []bool{true, false} {
			f := newFluid()
			f.boot, f.listed = boot, listed
			if e := f.run(100, constant(4)); e.BootSeconds != 0 {
				t.Errorf("a pool that never grew has a boot time of %v", e.BootSeconds)
			}
			if e := f.run(500, constant(12)); math.Abs(e.BootSeconds-boot) > 2*tick {
				t.Errorf("with workers listed %v, a boot of %v seconds was measured as %v", listed, boot, e.BootSeconds)
			}
		}
	}
}

func TestTheShareOnTimeIsEstimated(t *testing.T) {
	f := newFluid()
	f.most = 6
	e := f.run(900, byChance(50))
	if truth := 1 - f.late/f.arrived; !e.OnTimeKnown || truth > 0.9 || math.Abs(e.OnTime-truth) > 0.05 {
		t.Errorf("%.3f of the jobs were on time, and the estimate is %+v", truth, e.Outlook)
	}
}

func TestHeadroomIsKeptWhileBurstsComeByChance(t *testing.T) {
	f := newFluid()
	f.run(1200, byChance(50))
	f.late, f.arrived = 0, 0
	f.run(2400, byChance(50))
	if e := f.run(120, constant(5)); f.late > 0.01*f.arrived || e.Basis != Headroom || e.Workers < 7 || e.Workers > 13 || e.HeadroomWorkers != e.Workers-2 {
		t.Errorf("%.0f of %.0f jobs were late, and then the estimate was %+v", f.late, f.arrived, e)
	}
	expect(t, f.run(2*hour+300, constant(5)), 2, Load)
}

func TestABurstThatCameOnceBuysNoHeadroom(t *testing.T) {
	f := newFluid()
	f.run(1200, every(1200, 60, 4, 100))
	expect(t, f.run(240, constant(4)), 1, Load)
}

func TestTheNextBurstIsAnnounced(t *testing.T) {
	for name, length := range map[string]float64{"short": 60, "long": 600} {
		t.Run(name, func(t *testing.T) {
			f := newFluid()
			start := f.now
			f.run(4.5*1800, every(1800, length, 4, 50))
			f.late = 0
			e := f.run(1800, every(1800, length, 4, 50))
			want := start.Add(time.Duration(6*1800-length) * time.Second)
			if math.Abs(e.NextBurst-float64(want.Unix())) > 20 || e.BurstWorkers < 9 || e.BurstWorkers > 15 || f.late > 0 || e.Workers > 2 {
				t.Errorf("%.0f jobs were late, and the estimate is %+v; want a burst at %d", f.late, e, want.Unix())
			}
		})
	}
}

func TestABrokenPromiseSaysWhatWouldHelp(t *testing.T) {
	for name, tc := range map[Limit]struct {
		least, most, fewest, mostNeeded int
		rate                            func(float64) float64
	}{
		MaxWorkers: {1, 5, 8, 11, byChance(50)},
		BootTime:   {1, 60, 15, 21, every(1500, 60, 4, 100)},
		MinWorkers: {0, 60, 1, 1, func(at float64) float64 { return max(every(410, 10, 0, 3)(at), every(930, 10, 0, 3)(at)) }},
	} {
		t.Run(string(name), func(t *testing.T) {
			f := newFluid()
			f.least, f.most = tc.least, tc.most
			if e := f.run(1700, tc.rate); e.Limit != name || e.LimitWorkers < tc.fewest || e.LimitWorkers > tc.mostNeeded {
				t.Errorf("the outlook is %+v, want %d to %d workers", e.Outlook, tc.fewest, tc.mostNeeded)
			}
		})
	}
}

func TestWhatIsLearnedIsBoundedAndSurvivesARestart(t *testing.T) {
	f := newFluid()
	rate := func(at float64) float64 { return byChance(30)(at) + every(900, 60, 0, 150)(at) }
	size := func() int {
		stored, err := json.Marshal(f.m)
		var back Model
		if err == nil {
			err = json.Unmarshal(stored, &back)
		}
		if err != nil || !reflect.DeepEqual(back.Groups[""].Promise, f.m.Groups[""].Promise) {
			t.Fatalf("the promise is not the same after it was stored: %v", err)
		}
		return len(stored)
	}
	f.run(3*hour, rate)
	early := size()
	f.run(3*hour, rate)
	if late := size(); late > early*11/10 || late > 20_000 {
		t.Errorf("the model took %d bytes after three hours, and %d after six", early, late)
	}
	if err := new(history).UnmarshalText([]byte("/w==")); err == nil {
		t.Error("a damaged history was read")
	}
}

func TestAPoolAtZeroKeepsWhatItsCapsulesLearned(t *testing.T) {
	f := newFeeder()
	awake := steady(1, 2)
	awake.Groups = append(awake.Groups, awake.Groups[0])
	awake.Groups[0].Name, awake.Groups[1].Name = "a", "b"
	f.run(10, awake)
	asleep := steady(0, 0)
	asleep.Groups[0].Queues = nil
	expect(t, f.run(200, asleep), 0, Idle)
	if size := f.m.Groups["b"].Size.Slots; size != 5 {
		t.Errorf("the capsule has %v slots, want 5", size)
	}
}
