package model

import (
	"encoding/json"
	"flag"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// steady is a pool of so many workers of five slots, of which busy are at work.
func steady(workers int, busy float64) Observation {
	slots := float64(5 * workers)
	return Observation{
		Interval: tick, Count: workers, CountKnown: true, Processes: workers, ProcessesKnown: true, RunningKnown: true, Busy: int(busy),
		Groups: []Group{{Slots: slots, FreeSlots: slots - busy, SlotsKnown: true, Queues: []Queue{{Threshold: 10, LatencyKnown: true, Running: busy}}}},
	}
}

type feeder struct {
	m   Model
	now time.Time
}

// run repeats an observation, and returns the last estimate.
func (f *feeder) run(seconds int, o Observation) (e Estimate) {
	for range seconds / tick {
		f.now = f.now.Add(tick * time.Second)
		o.At = f.now
		f.m, e = Step(f.m, o)
	}
	return e
}

func newFeeder() *feeder { return &feeder{now: time.Unix(1_800_000_000, 0)} }

func expect(t *testing.T, e Estimate, workers int, basis Basis) {
	t.Helper()
	if e.Workers != workers || e.Basis != basis || e.Known != (basis != Learning && basis != NoCount) {
		t.Errorf("got %+v, want %d workers on the basis %s", e, workers, basis)
	}
}

func TestAGapIsNoSpellOfZeroLoad(t *testing.T) {
	for name, gap := range map[string]func(*feeder){
		"the source was away":  func(f *feeder) { f.run(30, Observation{Failed: true}) },
		"nobody read for long": func(f *feeder) { f.now = f.now.Add(time.Hour) },
		"the workers vanished": func(f *feeder) { o := steady(10, 0); o.Processes = 0; f.run(2, o) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeeder()
			expect(t, f.run(120, steady(10, 45)), 10, Load)
			gap(f)
			expect(t, f.run(58, steady(10, 3)), 0, Learning)
			expect(t, f.run(4, steady(10, 3)), 1, Load)
		})
	}
	t.Run("one failed read changes nothing", func(t *testing.T) {
		f := newFeeder()
		f.run(120, steady(10, 20))
		f.run(2, Observation{Failed: true})
		expect(t, f.run(2, steady(10, 20)), 5, Load)
	})
}

func TestTheCountOfWorkersThatRunSeveralProcesses(t *testing.T) {
	byCount, byHosts := steady(8, 17), steady(8, 17)
	byCount.Count = 2
	byHosts.Count, byHosts.CountKnown, byHosts.Hosts, byHosts.HostsAreWorkers = 0, false, 2, true
	for _, o := range []Observation{byCount, byHosts} {
		e := newFeeder().run(70, o)
		if expect(t, e, 1, Load); e.SlotsPerWorker != 20 {
			t.Errorf("a worker has %v slots, want 20", e.SlotsPerWorker)
		}
	}
}

func TestAPoolThatCannotBeCountedIsNotSized(t *testing.T) {
	o := steady(3, 10)
	o.CountKnown, o.ProcessesKnown = false, false
	expect(t, newFeeder().run(70, o), 0, NoCount)
}

func observations() *rapid.Generator[Observation] {
	number := rapid.SampledFrom([]float64{0, 0, 0.001, 1, 5, 40, 3000, 1e9})
	count := rapid.SampledFrom([]int{0, 1, 2, 10, 10_000})
	return rapid.Custom(func(t *rapid.T) Observation {
		n, c, b := func() float64 { return number.Draw(t, "") }, func() int { return count.Draw(t, "") }, func() bool { return rapid.Bool().Draw(t, "") }
		o := Observation{
			Failed: c() == 2, Interval: 15, Count: c(), CountKnown: b(), Processes: c(), QuietProcesses: c(), ProcessesKnown: b(),
			RunningKnown: b(), Finished: int64(n()), FinishedKnown: b(), OnTime: rapid.SampledFrom([]float64{0.99, 0.99, 0.99, 0}).Draw(t, ""), MaxWorkers: max(c(), 1),
		}
		o.Hosts = min(c(), o.Processes+o.QuietProcesses)
		for _, group := range []string{"", "other"}[:rapid.IntRange(1, 2).Draw(t, "")] {
			g := Group{Name: group, Slots: n(), SlotsKnown: b(), UnwatchedSlots: n()}
			g.FreeSlots = min(n(), g.Slots)
			for _, name := range []string{"a", "b"}[:rapid.IntRange(0, 2).Draw(t, "")] {
				q := Queue{Name: name, Threshold: max(n(), 1e-6), Jobs: float64(int(n())), Latency: n(), LatencyKnown: b(), Overdue: b(), Running: n(), OtherRunning: n()}
				q.OtherSlots = q.OtherRunning + n()
				g.Queues = append(g.Queues, q)
				if b() {
					g.Upcoming = append(g.Upcoming, Upcoming{Queue: name, Threshold: q.Threshold, Jobs: n(), In: float64(len(g.Upcoming)) * n(), Over: n()})
				}
			}
			o.Groups = append(o.Groups, g)
		}
		return o
	})
}

// Whatever a source reports, the model can be stored, and a stored one goes on alike.
func TestStepIsPureAndItsModelCanBeStored(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // Any other can be given on the command line.
	}
	rapid.Check(t, func(t *rapid.T) {
		var m Model
		now := time.Unix(1_800_000_000, 0).UTC()
		for _, o := range rapid.SliceOfN(observations(), 1, 8).Draw(t, "observations") {
			for range rapid.SampledFrom([]int{1, 3, 12}).Draw(t, "repeats") {
				now = now.Add(time.Duration(rapid.SampledFrom([]float64{0.01, 2, 15, 15, 25, 25, 25, 300}).Draw(t, "seconds") * float64(time.Second)))
				o.At = now
				before, err := json.Marshal(m)
				var stored Model
				if err == nil {
					err = json.Unmarshal(before, &stored)
				}
				if err != nil {
					t.Fatal(err)
				}
				next, e := Step(m, o)
				if after, _ := json.Marshal(m); string(after) != string(before) {
					t.Fatalf("Step changed its argument from %s to %s", before, after)
				}
				if _, again := Step(stored, o); !reflect.DeepEqual(e, again) {
					t.Fatalf("the model gives %+v, and its stored copy %+v", e, again)
				}
				if _, err := json.Marshal(e); err != nil || e.Workers < 0 || e.Workers > 3e6 {
					t.Fatalf("the estimate is %+v", e)
				}
				m = next
			}
		}
	})
}
