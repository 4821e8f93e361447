package journal_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/service/journal"
)

// flow lets 5 jobs a second be finished. The replicas read every 2 s, each a moment after the other, and flush every 30 s.
func (w *world) flow(d time.Duration, replicas ...*journal.Journal) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.now = w.now.Add(2 * time.Second)
		for i, j := range replicas {
			j.RecordTraffic(sizing.Traffic{
				Source: "w", At: w.now.Add(time.Duration(i) * 300 * time.Millisecond), Period: 2 * time.Second, RunningKnown: true, Finished: 5 * w.now.Unix(),
				Queues: []sizing.QueueTraffic{{Name: "idle", Finished: -1}, {Name: "default", Running: 2.5, Waiting: w.now.Unix() % 1000, Finished: -1}},
				Pools:  []sizing.PoolTraits{{Target: "w", SlotsPerWorker: 10}},
			})
			if w.now.Unix()%30 == 0 {
				j.Flush(w.t.Context())
			}
		}
	}
}

// steps reads all parts of a period that ends now.
func (w *world) steps(j *journal.Journal, since time.Duration) (steps []journal.Step, parts int) {
	w.t.Helper()
	for from := new(w.now.Add(-since)); from != nil; parts++ {
		traffic, err := j.Traffic(w.t.Context(), journal.Period{From: *from, To: w.now}, []string{"w"})
		if err != nil {
			w.t.Fatal(err)
		}
		steps, from = append(steps, traffic.Sources[0].Steps...), traffic.Next
	}
	return steps, parts
}

func TestTheLoadIsKeptOnceThroughReplicasAndRestarts(t *testing.T) {
	w := newWorld(t)
	a, b := w.replica(), w.replica()
	w.flow(time.Hour, a, b)
	w.flow(10*time.Minute, b) // The writer is killed.
	b.Close()
	w.now = w.now.Add(5 * time.Minute)
	c := w.replica()
	w.flow(10*time.Minute+12*time.Second, c)

	steps, parts := w.steps(c, 3*time.Hour+30*time.Minute)
	var gaps []time.Duration
	for i, s := range steps {
		if i > 0 && s.From != steps[i-1].To {
			gaps = append(gaps, time.Duration(s.From-steps[i-1].To)*time.Millisecond)
		}
		if s.Finished != 50 || !s.Counted {
			t.Fatalf("step %d is %+v", i, s)
		}
	}
	if len(gaps) != 2 || gaps[0] < 0 || gaps[0] > 10*time.Second || gaps[1].Round(time.Minute) != 5*time.Minute || parts != 2 {
		t.Errorf("the gaps are %v, in %d parts", gaps, parts)
	}
	last := steps[len(steps)-1]
	if want := []journal.QueueStep{{Name: "default", Waiting: w.now.Unix() % 1000, Growth: 10, Running: 250}}; last.To != w.now.UnixMilli() || !reflect.DeepEqual(last.Queues, want) {
		t.Errorf("the step that is not stored yet is %+v", last)
	}
	// The target of the same name has a journal of its own.
	if r := w.report(c, 4*time.Hour); r.WorkerHours != nil {
		t.Errorf("the target has %v worker-hours", *r.WorkerHours)
	}
}

func TestACounterThatBeginsAgainCountsNothing(t *testing.T) {
	w := newWorld(t)
	j := w.replica()
	for _, finished := range []int64{900, 1000, 30, 80} {
		w.now = w.now.Add(10 * time.Second)
		j.RecordTraffic(sizing.Traffic{Source: "w", At: w.now, Finished: finished})
	}
	steps, _ := w.steps(j, time.Hour)
	if len(steps) != 3 || steps[0].Finished != 100 || steps[1].Counted || steps[2].Finished != 50 {
		t.Errorf("the steps are %+v", steps)
	}
}

// noisy records so many queues that are all busy, every 10 s, and returns the size of the store.
func (w *world) noisy(j *journal.Journal, d time.Duration, queues int, mostWaiting int64) (bytes int) {
	j.Record(w.now, nil) // The store is to hold no target.
	rng := rand.New(rand.NewPCG(1, 1))
	for end := w.now.Add(d); w.now.Before(end); {
		w.now = w.now.Add(10 * time.Second)
		t := sizing.Traffic{Source: "w", At: w.now, RunningKnown: true, Finished: 30*w.now.Unix() + rng.Int64N(100)}
		for i := range queues {
			t.Queues = append(t.Queues, sizing.QueueTraffic{
				Name: fmt.Sprint("queue_", i), Waiting: rng.Int64N(mostWaiting), Running: float64(rng.IntN(50)) / 5, Finished: -1, LongestRunning: time.Duration(rng.Int64N(3e9)),
			})
		}
		if j.RecordTraffic(t); w.now.Unix()%1800 == 0 {
			j.Flush(w.t.Context())
		}
	}
	for _, page := range w.store.pages {
		bytes += len(page)
	}
	return bytes
}

func TestTheLoadOfManyQueuesDropsItsOldestHours(t *testing.T) {
	w := newWorld(t)
	j := w.replica()
	bytes := w.noisy(j, 90*time.Minute, 250, 1e18) // Such numbers do not compress.
	steps, _ := w.steps(j, 90*time.Minute)
	if bytes > 2_100_000 || len(steps) < 100 || len(steps) > 400 || steps[len(steps)-1].To != w.now.UnixMilli() {
		t.Errorf("%d steps take %d bytes", len(steps), bytes)
	}
}

// BenchmarkLoadOfADay gives the room that a dozen queues take which are never idle.
func BenchmarkLoadOfADay(b *testing.B) {
	for b.Loop() {
		w := newWorld(b)
		b.ReportMetric(float64(w.noisy(w.replica(), day, 12, 5))/1000, "kB")
	}
}
