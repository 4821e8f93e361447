package world

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/command/sim/load"
)

const second = time.Second

// batch returns a model with that many jobs at its start.
func batch(jobs int64, takes time.Duration, workers int) *Pool {
	l := load.Load{Spans: []load.Span{{End: time.Microsecond, Jobs: jobs}, {End: time.Hour}}}
	return New(l, Config{Workers: workers, Concurrency: 2, Boot: 20 * second, Heartbeat: 10 * second, JobTime: LogNormal(takes, 0), Late: 10 * second})
}

func readAt(t *testing.T, m *Pool, at time.Duration) exporter.Snapshot {
	t.Helper()
	m.Advance(at)
	s, err := m.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

func TestWorkersShowOnlyAtTheirHeartbeat(t *testing.T) {
	m := batch(10, 3*second, 1)
	s := readAt(t, m, 9500*time.Millisecond)
	if q := s.Queues[0]; q.Jobs != 2 || q.Latency.Round(time.Millisecond) != 9500*time.Millisecond || s.Workers[0].Busy != 0 || s.Processed != 0 {
		t.Errorf("before the heartbeat: %+v", s)
	}
	// All was done at 15s, but Redis still has the heartbeat of 10s.
	s = readAt(t, m, 19*second)
	if q := s.Queues[0]; q.Jobs != 0 || s.Workers[0].Busy != 2 || s.Processed != 6 || q.LongestRunning.Round(second) != 10*second {
		t.Errorf("between heartbeats: %+v", s)
	}
	if s = readAt(t, m, 20*second); s.Workers[0].Busy != 0 || s.Processed != 10 {
		t.Errorf("after the next heartbeat: %+v", s)
	}
}

func TestBootingWorkersCostButDoNothing(t *testing.T) {
	m := batch(4, second, 0)
	m.Resize(3)
	if s := readAt(t, m, 19*second); len(s.Workers) != 0 || s.Queues[0].Jobs != 4 || m.Size() != 3 {
		t.Errorf("while booting: %+v", s)
	}
	m.Resize(2)
	m.Advance(60 * second)
	o := m.Finish()
	if !near(o.WorkerHours*3600, 2*60+19, 1e-9) || o.Late != 4 || !near(o.Wait(0.5).Seconds(), 20, 0.011) {
		t.Errorf("%.1f worker-seconds, %d late, median wait %s", o.WorkerHours*3600, o.Late, o.Wait(0.5))
	}
	if want := []Action{{0, 3}, {19 * second, 2}}; !slices.Equal(o.Actions, want) {
		t.Errorf("actions %v, want %v", o.Actions, want)
	}
}

func TestStoppingWorkerFinishesItsJobsOrGivesThemBack(t *testing.T) {
	for takes, want := range map[time.Duration]struct {
		seconds     float64
		interrupted int64
	}{15 * second: {15, 0}, time.Minute: {5 + 25, 2}} {
		m := batch(3, takes, 1)
		m.Advance(5 * second)
		m.Resize(0)
		if s := readAt(t, m, 11*second); !s.Workers[0].Quiet {
			t.Errorf("jobs of %s: the worker is not quiet", takes)
		}
		s := readAt(t, m, 40*second)
		o := m.Finish()
		if len(s.Workers) != 0 || s.Queues[0].Jobs != 1+want.interrupted || s.Processed != 2-want.interrupted ||
			o.Interrupted != want.interrupted || !near(o.WorkerHours*3600, want.seconds, 1e-6) {
			t.Errorf("jobs of %s: %+v, %d cut off, %.1f worker-seconds", takes, s, o.Interrupted, o.WorkerHours*3600)
		}
	}
}

func TestJobsLeftWaitingAreLateIfTheyAre(t *testing.T) {
	l := load.Load{Spans: []load.Span{{End: 5 * second, Jobs: 3}, {End: 15 * second}, {End: 20 * second, Jobs: 1}}}
	m := New(l, Config{Late: 10 * second})
	m.Advance(l.Length())
	if o := m.Finish(); o.Jobs != 4 || o.LateRatio() != 0.75 {
		t.Errorf("%d of %d late", o.Late, o.Jobs)
	}
}

// Theory gives the share of jobs that find one server busy, whatever the
// distribution of their durations: the server's utilisation.
func TestAgreesWithQueueingTheory(t *testing.T) {
	l := load.Load{Spans: []load.Span{{End: 100_000 * second, Jobs: 60_000}}}
	m := New(l, Config{Seed: 1, Workers: 1, Concurrency: 1, Heartbeat: time.Hour, JobTime: LogNormal(second, 0.8)})
	m.Advance(l.Length())
	if got := m.Finish().LateRatio(); !near(got, 0.6, 0.02) {
		t.Errorf("%.3f of the jobs waited, want 0.6", got)
	}
}

func TestABacklogTakesNoMemory(t *testing.T) {
	allocations := func(jobs int64) float64 {
		return testing.AllocsPerRun(1, func() {
			m := batch(jobs, time.Hour, 1)
			m.Advance(time.Minute)
		})
	}
	if few, many := allocations(10), allocations(200_000); many > few+5 {
		t.Errorf("%v allocations for a long queue, and %v for a short one", many, few)
	}
}
