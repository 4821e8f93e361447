package world

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
)

// dump is so many jobs at one time, of a second each.
func dump(at time.Duration, jobs int64) []load.Span {
	return []load.Span{{End: at}, {End: at + time.Microsecond, Jobs: jobs, Takes: second}, {End: time.Hour}}
}

// poolOf returns one worker of one thread.
func poolOf(name string, queues ...Queue) Config {
	for i := range queues {
		queues[i].InLoad = queues[i].Name
	}
	return Config{Name: name, Workers: 1, Concurrency: 1, Heartbeat: 10 * second, Queues: queues, Late: 10 * second}
}

func TestTheShortestThresholdGoesFirstAndThenTheOldestJob(t *testing.T) {
	l := load.Join("", time.Time{}, map[string][]load.Span{"a": dump(2*second, 10), "b": dump(second, 10), "critical": dump(3500*time.Millisecond, 4)})
	m := New(l, poolOf("w", Queue{Name: "a", Late: 20 * second}, Queue{Name: "b", Late: 20 * second}, Queue{Name: "critical", Late: 5 * second}))
	s := readAt(t, m, 10500*time.Millisecond)
	// Three of b, the four critical ones, and three more of b.
	if a, b, critical := s.Queues[0], s.Queues[1], s.Queues[2]; a.Jobs != 10 || b.Jobs != 4 || critical.Jobs != 0 || a.RunningJobs != 0 || b.RunningJobs != 1 {
		t.Errorf("the queues are %+v", s.Queues)
	}
	if got := m.Latency().Round(time.Millisecond); got != 4750*time.Millisecond {
		t.Errorf("b has waited 9.5 s of 20, which on a scale of 10 s is not %s", got)
	}
	m.Advance(time.Hour)
	// The jobs of a start after 13 to 22 seconds.
	if o := m.Finish(); o.Queues[0].Late != 2 || o.Late != 2 || o.Jobs != 24 {
		t.Errorf("%d of %d are late", o.Late, o.Jobs)
	}
}

func TestPoolsShareAQueue(t *testing.T) {
	l := load.Join("", time.Time{}, map[string][]load.Span{"shared": dump(0, 20), "own": dump(time.Minute, 3)})
	m := NewShared(l, []Config{
		poolOf("a", Queue{Name: "shared", Late: time.Hour}, Queue{Name: "own", Late: time.Hour}), poolOf("b", Queue{Name: "shared", Late: 4500 * time.Millisecond}),
	})
	m.Advance(time.Hour)
	s, _ := m.Read(t.Context())
	if a := m.Pools()[0]; !a.Owns(s.Workers[0].Name) || a.Owns(s.Workers[1].Name) || !slices.Equal(s.Workers[1].Queues, []string{"shared"}) || s.Processed != 23 {
		t.Errorf("the workers are %+v", s)
	}
	// Two threads start ten jobs within the shorter threshold.
	if o := m.Finish(); o.Jobs != 23 || o.Late != 10 || o.Pools[0].Jobs != 23 || o.Pools[1].Jobs != 20 || o.WorkerHours != 2 {
		t.Errorf("%d of %d are late, in %v worker-hours", o.Late, o.Jobs, o.WorkerHours)
	}
}

func TestAnotherPoolTakesAJobThatWasCutOff(t *testing.T) {
	l := load.Join("", time.Time{}, map[string][]load.Span{"shared": {{End: second, Jobs: 1, Takes: time.Minute}, {End: time.Hour}}})
	m := NewShared(l, []Config{poolOf("a", Queue{Name: "shared"}), poolOf("b", Queue{Name: "shared"})})
	m.Advance(2 * second)
	m.Pools()[0].Resize(0)
	m.Advance(2*second + stopTimeout)
	if b := m.Pools()[1]; b.Jobs() != 0 || b.running != 1 {
		t.Errorf("%d jobs wait, and the other pool runs %d", b.Jobs(), b.running)
	}
}

func TestBacklogsInSeveralQueuesTakeNoMemory(t *testing.T) {
	allocated := func(jobs int64) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		l := load.Join("", time.Time{}, map[string][]load.Span{"a": dump(0, jobs), "b": dump(second, jobs)})
		New(l, poolOf("w", Queue{Name: "a"}, Queue{Name: "b"})).Advance(time.Minute)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(100), allocated(200_000); many > 2*few {
		t.Errorf("%d bytes for long queues, and %d for short ones", many, few)
	}
}
