package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/scaler"
)

const (
	second = time.Second
	minute = time.Minute
)

// A trial is the whole loop around a world whose workers finish 5 jobs a second.
type trial struct {
	load   load.Load
	world  world.Config
	policy scaler.Policy
	tick   time.Duration
	start  time.Time
	// distort changes what the source shows.
	distort func(now time.Duration, s *exporter.Snapshot) error
	alerts  bool

	m *world.Pool
	// fired gives when each alert first fired.
	fired map[string]time.Duration
}

// A phase is a time, and the jobs that arrive in each second up to it.
type phase struct {
	until time.Duration
	rate  float64
}

func newTrial(workers int, phases ...phase) *trial {
	tr := &trial{
		world: world.Config{
			Seed: 7, Workers: workers, Concurrency: 5, Boot: 20 * second, Heartbeat: 10 * second,
			JobTime: world.LogNormal(second, 0.5), Late: 10 * second,
		},
		policy: scaler.DefaultPolicy(Rate),
		tick:   2 * second,
		start:  time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC),
		fired:  map[string]time.Duration{},
	}
	tr.policy.MaxWorkers = 40
	for _, p := range phases {
		jobs := p.rate * (p.until - tr.load.Length()).Seconds()
		tr.load.Spans = append(tr.load.Spans, load.Span{End: p.until, Jobs: int64(jobs)})
	}
	return tr
}

func (tr *trial) Read(ctx context.Context) (exporter.Snapshot, error) {
	s, err := tr.m.Read(ctx)
	if tr.distort != nil {
		err = tr.distort(tr.m.Now(), &s)
	}
	return s, err
}

type outcome struct {
	*world.Outcome
	first int
}

func (tr *trial) run(t *testing.T) outcome {
	t.Helper()
	tr.m = world.New(tr.load, tr.world)
	loop, err := NewSpillway(Setup{
		Source: tr, Provider: tr.m, Policy: tr.policy, Every: tr.tick, Alerts: tr.alerts,
		Now: func() time.Time { return tr.start.Add(tr.m.Now()) },
	})
	if err != nil {
		t.Fatal(err)
	}
	for now := time.Duration(0); now <= tr.load.Length(); now += tr.tick {
		tr.m.Advance(now)
		alerts, err := loop.Tick(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, a := range alerts {
			if _, ok := tr.fired[a.Labels["alertname"]]; !ok {
				tr.fired[a.Labels["alertname"]] = now
			}
		}
	}
	o := outcome{tr.m.Finish(), tr.world.Workers}
	t.Logf("%.1f%% late, %.2f worker-hours, changes %v", 100*o.LateRatio(), o.WorkerHours, o.Actions)
	return o
}

// stays checks the pool's size at every moment from one time to another.
func (o outcome) stays(t *testing.T, from, to time.Duration, least, most int) {
	t.Helper()
	sizes := []int{o.first}
	for _, a := range o.Actions {
		if a.At <= from {
			sizes[0] = a.Workers
		} else if a.At <= to {
			sizes = append(sizes, a.Workers)
		}
	}
	for _, size := range sizes {
		if size < least || size > most {
			t.Errorf("from %s to %s the pool had %v workers, want %d to %d", from, to, sizes, least, most)
			return
		}
	}
}

func withoutCounter(_ time.Duration, s *exporter.Snapshot) error {
	s.ProcessedKnown = false
	return nil
}

func withoutSlots(_ time.Duration, s *exporter.Snapshot) error {
	s.ProcessedKnown, s.WorkersKnown, s.Workers = false, false, nil
	return nil
}

func withoutWorkers(now time.Duration, s *exporter.Snapshot) error {
	s.Queues[0].RunningJobs, s.RunningKnown = 0, false
	return withoutSlots(now, s)
}

// eachSetup runs a test on each kind of source, and at each speed of measuring.
func eachSetup(t *testing.T, test func(t *testing.T, setup func(*trial) *trial)) {
	t.Helper()
	for name, change := range map[string]func(*trial){
		"default":         func(*trial) {},
		"every 1s":        func(tr *trial) { tr.tick = second },
		"every 15s":       func(tr *trial) { tr.tick = 15 * second },
		"no counter":      func(tr *trial) { tr.distort = withoutCounter },
		"no counter, 15s": func(tr *trial) { tr.distort, tr.tick = withoutCounter, 15*second },
		"no slots":        func(tr *trial) { tr.distort = withoutSlots },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(tr *trial) *trial { change(tr); return tr })
		})
	}
}

func TestSteadyLoadSettles(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, setup func(*trial) *trial) {
		setup(newTrial(1, phase{8 * minute, 29})).run(t).stays(t, 4*minute, 8*minute, 6, 7)
	})
}

func TestTooLargeAPoolComesDown(t *testing.T) {
	t.Parallel()
	o := newTrial(20, phase{4 * minute, 30}).run(t)
	o.stays(t, 0, minute-second, 20, 20) // It watches for a minute first.
	o.stays(t, 3*minute, 4*minute, 6, 7)
}

func TestBatchesThatAreDoneInTimeChangeNothing(t *testing.T) {
	t.Parallel()
	var phases []phase
	for at := minute; at < 5*minute; at += minute {
		phases = append(phases, phase{at, 0.2}, phase{at + second, 30})
	}
	newTrial(1, append(phases, phase{5 * minute, 0})...).run(t).stays(t, 0, 5*minute, 1, 1)
}

func TestBurstIsMetAndLetGo(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, setup func(*trial) *trial) {
		o := setup(newTrial(3, phase{2 * minute, 10}, phase{6 * minute, 50}, phase{9 * minute, 10})).run(t)
		o.stays(t, 0, 2*minute, 3, 3)
		o.stays(t, 3*minute, 6*minute, 10, 39)
		o.stays(t, 4*minute, 6*minute, 10, 15)
		o.stays(t, 8*minute, 9*minute, 2, 4)
	})
}

func TestOneMoveBeforeJobsAreLate(t *testing.T) {
	t.Parallel()
	for name, usual := range map[string]float64{"from busy": 12, "from idle": 0} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(3, phase{2 * minute, usual}, phase{4 * minute, 50})
			tr.policy.MinWorkers = 3
			var latency time.Duration
			tr.distort = func(_ time.Duration, s *exporter.Snapshot) error {
				if tr.m.Size() == 3 {
					latency = s.Queues[0].Latency
				}
				return nil
			}
			o := tr.run(t)
			if latency >= tr.policy.LatencyThreshold {
				t.Errorf("it waited until latency was %s", latency)
			}
			// The load needs 10. No more are added while those boot.
			first := o.Actions[0]
			o.stays(t, first.At, first.At+tr.world.Boot, first.Workers, first.Workers)
			o.stays(t, first.At, 4*minute, 10, 20)
		})
	}
}

func TestSlowBootIsNotAnsweredWithTheMaximum(t *testing.T) {
	t.Parallel()
	tr := newTrial(3, phase{2 * minute, 12}, phase{9 * minute, 40})
	tr.world.Boot = 90 * second
	o := tr.run(t)
	o.stays(t, 2*minute+15*second, 9*minute, 8, 24)
	o.stays(t, 8*minute, 9*minute, 8, 10)
}

func TestSlowJobsGetNoMoreSlotsThanThereAreJobs(t *testing.T) {
	t.Parallel()
	tr := newTrial(1, phase{minute, 0}, phase{minute + second, 30}, phase{9 * minute, 0})
	tr.world.JobTime = world.LogNormal(3*minute, 0)
	o := tr.run(t)
	o.stays(t, minute+15*second, 4*minute, 6, 6)
	o.stays(t, 8*minute, 9*minute, 1, 1)
}

func TestWorkersOfOneThreadDoNotFlap(t *testing.T) {
	t.Parallel()
	tr := newTrial(6, phase{30 * minute, 0.25})
	tr.world.Concurrency, tr.world.JobTime, tr.tick = 1, world.LogNormal(20*second, 0.5), 5*second
	if o := tr.run(t); len(o.Actions) > 15 || o.LateRatio() > 0.15 {
		t.Errorf("%d changes in half an hour, and %.0f%% late", len(o.Actions), 100*o.LateRatio())
	}
}

func TestLatencyAloneFindsTheLoad(t *testing.T) {
	t.Parallel()
	tr := newTrial(2, phase{8 * minute, 15}, phase{30 * minute, 1})
	tr.distort, tr.tick = withoutWorkers, 5*second
	o := tr.run(t)
	o.stays(t, minute, 8*minute, 3, 8)
	o.stays(t, 25*minute, 30*minute, 1, 1)
}

func TestLongJobsHoldThePool(t *testing.T) {
	t.Parallel()
	longJobs := func(hold time.Duration) *trial {
		tr := newTrial(4, phase{second, 4}, phase{35 * minute, 0})
		tr.world.JobTime, tr.tick = world.LogNormal(30*minute, 0), 15*second
		tr.policy.LongJob, tr.policy.LongJobMaxHold = 20*second, hold
		return tr
	}
	t.Run("until they end", func(t *testing.T) {
		o := longJobs(time.Hour).run(t)
		o.stays(t, 0, 30*minute, 4, 4)
		o.stays(t, 33*minute, 35*minute, 1, 1)
	})
	t.Run("up to the longest hold", func(t *testing.T) {
		o := longJobs(10 * minute).run(t)
		o.stays(t, 0, 10*minute, 4, 4)
		o.stays(t, 12*minute, 13*minute, 1, 2)
	})
	t.Run("under step", func(t *testing.T) {
		tr := newTrial(1, phase{second, 6}, phase{15 * minute, 0})
		tr.world.JobTime, tr.tick = world.LogNormal(10*minute, 0), 15*second
		tr.policy = scaler.DefaultPolicy(Step)
		tr.policy.LongJob = 20 * second
		o := tr.run(t)
		o.stays(t, minute, 10*minute, 2, 2)
		o.stays(t, 12*minute, 15*minute, 1, 1)
	})
	t.Run("but short ones do not", func(t *testing.T) {
		tr := newTrial(4, phase{3 * minute, 2})
		tr.policy.LongJob = 20 * second
		tr.run(t).stays(t, 2*minute, 3*minute, 1, 1)
	})
}

// asRetry shows jobs as overdue, and not in the queue, until a worker is up.
func asRetry(_ time.Duration, s *exporter.Snapshot) error { //nolint:unparam // It is a trial.distort.
	if q := &s.Queues[0]; len(s.Workers) == 0 {
		q.OverdueJobs, q.Overdue, q.Jobs, q.Latency = q.Jobs, q.Latency, 0, 0
	}
	return nil
}

func TestWakesFromZeroAndReturns(t *testing.T) {
	t.Parallel()
	// A job is due at 1m. One that is due tomorrow shows in no metric.
	for name, distort := range map[string]func(time.Duration, *exporter.Snapshot) error{
		"ready": nil, "overdue": asRetry, "no slots": withoutSlots,
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(0, phase{minute, 0}, phase{minute + second, 1}, phase{6 * minute, 0})
			tr.policy.MinWorkers, tr.distort = 0, distort
			o := tr.run(t)
			o.stays(t, 0, minute, 0, 0)
			o.stays(t, minute+2*second, 3*minute, 1, 1)
			o.stays(t, 4*minute, 6*minute, 0, 0)
		})
	}
	t.Run("not under a trickle that no heartbeat sees at work", func(t *testing.T) {
		tr := newTrial(1, phase{6 * minute, 0.1})
		tr.policy.MinWorkers, tr.world.JobTime = 0, world.LogNormal(time.Millisecond, 0)
		tr.run(t).stays(t, 0, 6*minute, 1, 1)
	})
}

func TestThrottledQueueGetsNoWorkers(t *testing.T) {
	t.Parallel()
	tr := newTrial(8, phase{8 * minute, 2}) // 5% of the threads.
	tr.alerts = true
	tr.distort = func(now time.Duration, s *exporter.Snapshot) error {
		s.Queues = append(s.Queues, exporter.Queue{Name: "throttled", Jobs: 50_000, Latency: time.Hour + now})
		return nil
	}
	o := tr.run(t)
	o.stays(t, 0, 8*minute, 1, 8)
	o.stays(t, 5*minute, 8*minute, 1, 4)
	if _, ok := tr.fired["SpillwayScalingIneffective"]; !ok {
		t.Errorf("nobody was told; fired: %v", tr.fired)
	}
}

func TestNoThroughputGainIsReported(t *testing.T) {
	t.Parallel()
	// A database finishes 15 jobs a second, however many threads wait for it.
	bottleneck := func(rng *rand.Rand, running int) time.Duration {
		return world.LogNormal(max(second, time.Duration(running)*second/15), 0.2)(rng, running)
	}
	for name, tc := range map[string]struct {
		jobTime world.JobTime
		distort func(time.Duration, *exporter.Snapshot) error
		want    bool
	}{
		"bottleneck":           {bottleneck, nil, true},
		"bottleneck, no slots": {bottleneck, withoutSlots, true},
		"just too many jobs":   {world.LogNormal(second, 0.5), nil, false},
		"too many, no slots":   {world.LogNormal(second, 0.5), withoutSlots, false},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(3, phase{minute, 12}, phase{10 * minute, 80})
			tr.world.JobTime, tr.distort, tr.alerts, tr.policy.MaxWorkers = tc.jobTime, tc.distort, true, 12
			if o := tr.run(t); tc.want {
				o.stays(t, 3*minute, 7*minute, 3, 4)
			} else {
				o.stays(t, 3*minute, 10*minute, 12, 12)
			}
			if _, got := tr.fired["SpillwayScalingIneffective"]; got != tc.want {
				t.Errorf("fired: %v", tr.fired)
			}
		})
	}
}

func TestSchedulesOverAWeekendAndAClockChange(t *testing.T) {
	t.Parallel()
	// New York goes from UTC-5 to UTC-4 on Sunday, 10 March 2024.
	tr := newTrial(1, phase{96 * time.Hour, 0})
	tr.start, tr.tick = time.Date(2024, time.March, 8, 0, 0, 0, 0, time.UTC), 5*minute
	tr.policy.Schedules = []scaler.Schedule{{Days: []string{"mon-fri"}, From: "09:00", To: "17:00", TimeZone: "America/New_York", MinWorkers: new(5)}}
	o := tr.run(t)
	const friday, monday = 14 * time.Hour, (72 + 13) * time.Hour
	o.stays(t, 0, friday-second, 1, 1)
	o.stays(t, friday, friday+8*time.Hour-second, 5, 5)
	o.stays(t, friday+8*time.Hour, monday-second, 1, 1)
	o.stays(t, monday, monday+8*time.Hour-second, 5, 5)
	o.stays(t, monday+8*time.Hour, 96*time.Hour, 1, 1)
}

func TestScheduledMaximumAppliesUnderLoad(t *testing.T) {
	t.Parallel()
	tr := newTrial(7, phase{4 * minute, 30})
	tr.policy.Schedules = []scaler.Schedule{{From: "00:01", To: "00:03", MaxWorkers: new(2)}}
	o := tr.run(t)
	o.stays(t, minute, 3*minute-second, 2, 2)
	o.stays(t, 3*minute, 4*minute, 7, 40)
}

func TestWithoutData(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		workers, floor, want int
		rate                 float64
	}{
		"0 rises to the floor":  {0, 1, 1, 0},
		"12 stay above it":      {12, 3, 12, 54},
		"8 stay with no floor":  {8, 0, 8, 36},
		"0 stays with no floor": {0, 0, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(tc.workers, phase{minute, tc.rate}, phase{7 * minute, 0})
			tr.policy.MinWorkers, tr.policy.NoDataWorkers, tr.alerts = 0, tc.floor, true
			tr.distort = func(now time.Duration, _ *exporter.Snapshot) error {
				if now > 50*second {
					return errors.New("connection refused")
				}
				return nil
			}
			o := tr.run(t)
			o.stays(t, 0, 7*minute, tc.workers, tc.want)
			o.stays(t, 4*minute, 7*minute, tc.want, tc.want)
			if _, ok := tr.fired["SpillwayNoData"]; !ok {
				t.Errorf("nobody was told; fired: %v", tr.fired)
			}
		})
	}
}

func TestAPersonsCountHoldsForAWhile(t *testing.T) {
	t.Parallel()
	tr := newTrial(3, phase{6 * minute, 12})
	tr.policy.ManualHold = 3 * minute
	tr.distort = func(now time.Duration, _ *exporter.Snapshot) error {
		if now == minute {
			tr.m.Resize(10)
		}
		return nil
	}
	o := tr.run(t)
	o.stays(t, minute, 4*minute, 10, 10)
	o.stays(t, 5*minute, 6*minute, 3, 4)
}
