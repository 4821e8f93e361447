package sim

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/sim/world"
)

// cron returns a load of 4 jobs a second, with so many bursts. The first is after two minutes.
func cron(bursts int, period, length time.Duration, rate float64) (phases []phase) {
	for at := 2 * minute; len(phases) < 2*bursts; at += period {
		phases = append(phases, phase{at, 4}, phase{at + length, rate})
	}
	return phases
}

// clumps returns a load whose rate changes every 10 to 40 seconds, by chance.
func clumps(length time.Duration) (phases []phase) {
	rng := rand.New(rand.NewPCG(1, 2))
	for at := time.Duration(0); at < length; {
		at += time.Duration(10+rng.IntN(30)) * second
		phases = append(phases, phase{at, []float64{2, 2, 5, 10, 20, 40}[rng.IntN(6)]})
	}
	return phases
}

func (o outcome) lateAtMost(t *testing.T, share float64) {
	t.Helper()
	if o.LateRatio() > share {
		t.Errorf("%.2f%% of the jobs were late, want at most %.2f%%", 100*o.LateRatio(), 100*share)
	}
}

func TestABurstEveryTwoMinutesKeepsItsWorkersUntilItStops(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, setup func(*trial) *trial) {
		tr := setup(newTrial(1, append(cron(9, 2*minute, 20*second, 70), phase{32 * minute, 4})...))
		tr.world.WarmUp = 11 * minute // Five bursts have come.
		o := tr.run(t)
		o.lateAtMost(t, 0.01)
		o.stays(t, 11*minute, 19*minute, 9, 25)
		o.stays(t, 30*minute, 32*minute, 1, 2)
	})
}

func TestWorkersAreReadyJustBeforeABurstEveryHalfHour(t *testing.T) {
	t.Parallel()
	tr := newTrial(1, append(cron(6, 30*minute, 2*minute, 70), phase{175 * minute, 4})...)
	tr.tick, tr.world.WarmUp = 5*second, 115*minute // The last hour has the fifth burst and the sixth.
	o := tr.run(t)
	o.lateAtMost(t, 0.01)
	const fixedPool = 13 // The cheapest that keeps the promise.
	if o.WorkerHours > fixedPool/3.0 {
		t.Errorf("the last hour took %.1f worker-hours, want a third of %d", o.WorkerHours, fixedPool)
	}
	o.stays(t, 130*minute, 150*minute, 1, 2)
}

func TestALowerPromiseBuysACheaperPool(t *testing.T) {
	t.Parallel()
	promise := func(onTime setting.Share) outcome {
		tr := newTrial(1, clumps(50*minute)...)
		tr.tick, tr.world.WarmUp, tr.policy.OnTime = 4*second, 15*minute, onTime
		o := tr.run(t)
		o.lateAtMost(t, 1-float64(onTime))
		return o
	}
	if strict, lax := promise(0.99), promise(0.5); lax.WorkerHours > 0.9*strict.WorkerHours {
		t.Errorf("99%% took %.1f worker-hours, and 50%% took %.1f", strict.WorkerHours, lax.WorkerHours)
	}
}

func TestScheduledJobsFindWorkersEvenFromZero(t *testing.T) {
	t.Parallel()
	const due, jobs = 8 * minute, 20_000
	for name, before := range map[string]float64{"never seen at work": 0, "asleep after work": 100} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(int(before/100), phase{minute, before}, phase{due, 0}, phase{due + second, jobs}, phase{14 * minute, 0})
			tr.policy.MinWorkers, tr.policy.MaxWorkers = 0, 30
			tr.world.JobTime, tr.world.Concurrency, tr.world.WarmUp = world.LogNormal(50*time.Millisecond, 0.5), 10, due
			var ready int
			tr.distort = func(now time.Duration, s *exporter.Snapshot) error {
				if now < due {
					s.Upcoming, ready = []exporter.Upcoming{{Queue: world.QueueName, Jobs: jobs, In: due - now}}, tr.m.Ready()
				}
				return nil
			}
			o := tr.run(t)
			o.lateAtMost(t, 0)
			// A job that was never seen is taken to last a second.
			if most := map[bool]int{true: 30, false: 20}[before == 0]; ready < 10 || ready > most {
				t.Errorf("%d workers were up when the jobs fell due, want 10 to %d", ready, most)
			}
			o.stays(t, 5*minute, 6*minute, 0, 0)
			o.stays(t, 13*minute, 14*minute, 0, 0)
		})
	}
}

func TestJobsThatAreAlwaysScheduledCountOnce(t *testing.T) {
	t.Parallel()
	tr := newTrial(7, phase{8 * minute, 29})
	tr.distort = func(_ time.Duration, s *exporter.Snapshot) error {
		for in := time.Duration(0); in < 5*minute; in += 10 * second {
			s.Upcoming = append(s.Upcoming, exporter.Upcoming{Queue: world.QueueName, Jobs: 290, In: in, Over: 10 * second})
		}
		return nil
	}
	tr.run(t).stays(t, 0, 8*minute, 6, 8)
}

func TestScheduledJobsThatAreNotThePoolsBuyNothing(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*trial, *exporter.Snapshot){
		"paused": func(_ *trial, s *exporter.Snapshot) { s.Queues[0].Paused = true },
		"later":  func(_ *trial, s *exporter.Snapshot) { s.Upcoming[0].In = 5 * minute },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(1, phase{2 * minute, 0})
			tr.distort = func(_ time.Duration, s *exporter.Snapshot) error {
				s.Upcoming = []exporter.Upcoming{{Queue: world.QueueName, Jobs: 5000, In: 5 * second}}
				change(tr, s)
				return nil
			}
			tr.run(t).stays(t, 0, 2*minute, 1, 1)
		})
	}
}
