package wait_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/internal/wait"
)

const tick = 2 * time.Second

var start = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// A queue is read at each tick. Its estimator goes through JSON every time, as in a restart.
type queue struct {
	t        *testing.T
	e        wait.Estimator
	now      time.Time
	noWorker bool
	// last is the latest estimate, and longest the highest of the last reads.
	last    wait.Estimate
	longest time.Duration
	stored  int
}

func emptyQueue(t *testing.T) *queue { return &queue{t: t, e: wait.EmptyAt(start), now: start} }

func (q *queue) reads(n int, counts func(i int64) wait.Counts) {
	q.longest = 0
	for i := range int64(n) {
		q.now = q.now.Add(tick)
		next, got := q.e.Step(wait.Sample{At: q.now, Counts: counts(i), NoWorker: q.noWorker})
		stored, err := json.Marshal(next)
		if q.e = (wait.Estimator{}); err != nil || json.Unmarshal(stored, &q.e) != nil {
			q.t.Fatalf("cannot store %+v: %v", next, err)
		}
		q.last, q.longest, q.stored = got, max(q.longest, got.Wait), len(stored)
	}
}

func (q *queue) want(least, most time.Duration) {
	q.t.Helper()
	if q.last.Wait < least || q.last.Wait > most {
		q.t.Errorf("the wait is %s, want %s to %s", q.last.Wait, least, most)
	}
}

func still(c wait.Counts) func(int64) wait.Counts { return func(int64) wait.Counts { return c } }

// flowing is a queue of that depth, through which ten jobs pass in a second.
func flowing(jobs, processed int64) func(int64) wait.Counts {
	return func(i int64) wait.Counts { return wait.Counts{Jobs: jobs, Processed: processed + 20*i, Counted: true} }
}

func TestABusyQueueIsOnTimeUntilItSticks(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, busy := range map[string]func(int64) wait.Counts{
		"depth":   func(int64) wait.Counts { return wait.Counts{Jobs: 1 + rng.Int64N(30), Running: 50} },
		"head":    func(i int64) wait.Counts { return wait.Counts{Jobs: 1 + rng.Int64N(30), Head: fmt.Sprint(i)} },
		"counter": flowing(15, 0),
	} {
		for arrivals := range int64(2) {
			t.Run(fmt.Sprint(name, " and then ", arrivals, " jobs a tick"), func(t *testing.T) {
				q := emptyQueue(t)
				q.reads(20, busy)
				if q.reads(1800, busy); q.longest >= 10*time.Second {
					t.Errorf("within an hour, the wait rose to %s", q.longest)
				}
				stuck := q.e.Last.Counts
				q.reads(30, func(i int64) wait.Counts {
					c := stuck
					c.Jobs += arrivals * i
					return c
				})
				q.want(45*time.Second, 70*time.Second)
			})
		}
	}
}

func TestNoiseMovesNoQueueThatHasNoWorker(t *testing.T) {
	q := emptyQueue(t)
	q.noWorker = true
	q.reads(30, func(i int64) wait.Counts { return wait.Counts{Jobs: 200 + 4*(i%2)} })
	q.want(58*time.Second, time.Minute)
}

func TestEqualJobsHaveEqualHeadsAndStillMove(t *testing.T) {
	q := emptyQueue(t)
	q.reads(300, func(i int64) wait.Counts { return wait.Counts{Jobs: 1 + 9*(i%2), Head: "same"} })
	q.want(time.Millisecond, 2*tick)
}

func TestTheWaitIsDepthOverThroughput(t *testing.T) {
	const exact, off = time.Minute, time.Second
	begin := func(t *testing.T) *queue {
		q := emptyQueue(t)
		q.reads(100, flowing(600, 0))
		q.want(exact-off, exact+off)
		return q
	}
	t.Run("through a reset of the counter", func(t *testing.T) {
		q := begin(t)
		q.reads(3, flowing(600, 0))
		q.want(exact, exact+tick+off)
	})
	t.Run("through an outage", func(t *testing.T) {
		q := begin(t)
		q.now = q.now.Add(10 * time.Minute)
		q.reads(1, flowing(600, 8000))
		q.want(exact-off, exact+off)
	})
	t.Run("after most jobs were deleted", func(t *testing.T) {
		q := begin(t)
		q.reads(30, flowing(50, 2000))
		q.want(4*time.Second, 6*time.Second)
	})
	t.Run("if the counter lags behind the depth", func(t *testing.T) {
		q := emptyQueue(t)
		q.reads(91, func(i int64) wait.Counts {
			return wait.Counts{Jobs: 2000 - 20*i, Processed: 100 * (i / 5), Counted: true}
		})
		q.want(3*time.Minute, 3*time.Minute)
	})
}

func TestAGapInTheReads(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after wait.Counts
		want          wait.Estimate
	}{
		"does not count if jobs may have moved": {wait.Counts{Jobs: 5}, wait.Counts{Jobs: 7}, wait.Estimate{Wait: 4 * time.Second, AtLeast: true}},
		"counts if the head is the same":        {wait.Counts{Jobs: 5, Head: "a"}, wait.Counts{Jobs: 7, Head: "a"}, wait.Estimate{Wait: 606 * time.Second}},
		"counts if nothing has changed":         {wait.Counts{Jobs: 5}, wait.Counts{Jobs: 5}, wait.Estimate{Wait: 606 * time.Second}},
		"hides the age of new jobs":             {wait.Counts{}, wait.Counts{Jobs: 7}, wait.Estimate{Wait: time.Millisecond, AtLeast: true}},
	} {
		t.Run(name, func(t *testing.T) {
			q := emptyQueue(t)
			q.reads(3, still(tc.before))
			q.now = q.now.Add(10 * time.Minute)
			if q.reads(1, still(tc.after)); q.last != tc.want {
				t.Errorf("got %+v, want %+v", q.last, tc.want)
			}
		})
	}
}

func TestTheFirstJobsMayBeOfAnyAge(t *testing.T) {
	q := &queue{t: t, now: start}
	if q.reads(5, flowing(100, 0)); !q.last.AtLeast || q.last.Wait != 4*tick {
		t.Errorf("while they wait: got %+v", q.last)
	}
	if q.reads(2, flowing(100, 100)); q.last.AtLeast {
		t.Errorf("once they have left: got %+v", q.last)
	}
}

func TestCountsThatAreRenewedOnceAMinute(t *testing.T) {
	q := emptyQueue(t)
	sometimes := func(i int64) wait.Counts { return wait.Counts{Jobs: i / 30 % 2 * 3, Running: 20 + i/30} }
	q.reads(150, sometimes)
	if q.reads(600, sometimes); q.longest > tick {
		t.Errorf("a job that one sample caught seemed to wait for %s", q.longest)
	}
	q.reads(45, still(wait.Counts{Jobs: 3}))
	q.want(85*time.Second, 150*time.Second)
}

func TestALongBacklogTakesLittleRoom(t *testing.T) {
	q := emptyQueue(t)
	q.reads(1801, func(i int64) wait.Counts { return wait.Counts{Jobs: 1 + i*i} })
	if q.want(time.Hour, time.Hour); q.stored > 2000 {
		t.Errorf("the estimator takes %d bytes", q.stored)
	}
}
