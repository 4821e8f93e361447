package app_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/status"
)

// depthOnly makes a read show no more than how many jobs wait.
func depthOnly(s *exporter.Snapshot) {
	latencyOnly(s)
	for i := range s.Queues {
		s.Queues[i].Latency, s.Queues[i].EstimateLatency = 0, true
	}
}

func TestAnEstimatedWait(t *testing.T) {
	const (
		target  = "w: policy: {latency_threshold: 20s, max_additional_workers: 1}"
		latency = `spillway_target_latency_seconds{target="w"}`
	)
	begin := func(s *site) {
		s.distort = depthOnly
		s.addPool("w", 1, 5, "default")
		s.do(func() { s.queue("default").jobTime = 1000 * minute })
	}
	scenario(t, "is marked, and outlasts a restart, a reload and an outage", func(t *testing.T, s *site) {
		begin(s)
		s.run(target)
		s.until(minute)
		s.enqueue("default", 100, 0)
		s.until(minute + 10*second)
		s.says(status.OK, "latency is an estimated 8")
		s.reaches("w", 3*minute, 2, 2)
		got := s.spillway.report().Targets[0]
		if !got.LatencyEstimated || !got.Queues[0].LatencyEstimated || s.spillway.metric(`spillway_queue_latency_estimated{queue="default",source="jobs"}`) != 1 {
			t.Errorf("the wait is not marked as an estimate in %+v, or in the metrics", got)
		}

		s.restart()
		s.until(4 * minute)
		s.configure(target, "x: queues: [other]")
		s.addPool("x", 1, 5, "other")
		s.spillway.post("/-/reload")
		s.do(func() { s.away = true })
		s.until(5 * minute)
		s.do(func() { s.away = false })
		s.stays("w", 3*minute, 6*minute, 2, 2)
		if wait := s.spillway.metric(latency); wait < 295 || wait > 300 {
			t.Errorf("after five minutes the wait is %g s", wait)
		}
	})
	scenario(t, "is unknown for jobs from before the start", func(t *testing.T, s *site) {
		begin(s)
		s.enqueue("default", 100, 60*minute)
		s.run(target)
		s.until(10 * second)
		s.says(status.Warning, "has not been estimated yet")
		if wait := s.spillway.metric(latency); wait != -1 {
			t.Errorf("the wait is given as %g s", wait)
		}
		s.reaches("w", 30*second, 2, 2)
	})
	scenario(t, "lets a pool sleep and wake", func(_ *testing.T, s *site) {
		s.inSQL, s.distort = true, func(snap *exporter.Snapshot) {
			for i := range snap.Queues {
				snap.Queues[i].Latency, snap.Queues[i].EstimateLatency = 0, true
			}
		}
		s.addPool("w", 2, 5, "default")
		s.run("w: policy: {kind: rate, min_workers: 0, max_workers: 5}")
		s.reaches("w", 3*minute, 0, 0)
		s.enqueue("default", 1, 0)
		s.reaches("w", 3*minute+5*second, 1, 1)
		s.reaches("w", 8*minute, 0, 0)
	})
}

func TestThePageSaysThatPartitionsAreTooFew(t *testing.T) {
	for _, policy := range []string{"{alert_interval: 30s, max_additional_workers: 9}", "{kind: rate, max_workers: 10}"} {
		scenario(t, policy, func(_ *testing.T, s *site) {
			s.distort = func(snap *exporter.Snapshot) {
				latencyOnly(snap)
				snap.Queues[0].MaxConsumers = 2
				snap.Queues = append(snap.Queues, exporter.Queue{Name: "unused", MaxConsumers: 50})
			}
			s.addPool("w", 1, 5, "default")
			s.setRate("default", 20)
			s.run("w: policy: " + policy)
			s.stays("w", minute, 3*minute, 2, 2)
			s.says(status.Critical, "more would not help, as its queues have only 2 partitions", "above the threshold")
		})
	}
}

func TestEachQueueHasItsOwnCounter(t *testing.T) {
	scenario(t, "where it has slots of its own", func(t *testing.T, s *site) {
		s.distort = func(snap *exporter.Snapshot) {
			depthOnly(snap)
			for i := range snap.Queues {
				q := &snap.Queues[i]
				q.Processed, q.ProcessedKnown = int64(s.queues[q.Name].started), true
			}
		}
		s.addCapsulePool("w", 1, exporter.Capsule{Queues: []string{"slow"}, Slots: 5}, exporter.Capsule{Queues: []string{"quick"}, Slots: 5})
		s.do(func() { s.queue("quick").jobTime = 100 * time.Millisecond })
		s.setRate("slow", 20)
		s.setRate("quick", 30)
		s.configureSource("kind: river", "w: "+rate)
		s.restart()
		s.stays("w", 6*minute, 10*minute, 5, 6)
		s.says(status.OK, "going by what a worker finished")
		if n := s.waiting("slow"); n > 20 {
			t.Errorf("%d jobs still wait", n)
		}
	})
}

// The counter of finished jobs mixes the two pools' jobs, so each pool has only its backlogs to go by.
func TestAJobsDurationIsNearTheTruthOrAbsent(t *testing.T) {
	for _, tc := range []struct {
		jobTime time.Duration
		shown   bool
	}{{200 * time.Millisecond, true}, {2 * second, true}, {30 * second, false}} {
		scenario(t, tc.jobTime.String(), func(t *testing.T, s *site) {
			s.addPool("a", 1, 5, "default")
			s.addPool("b", 1, 5, "other")
			s.do(func() { s.queue("default").jobTime = tc.jobTime })
			s.setRate("default", 12/tc.jobTime.Seconds())
			s.setRate("other", 2)
			s.run("a: queues: [default], "+rate, "b: queues: [other], "+rate)
			var got status.Target
			for at := 10 * second; at <= 5*minute; at += 10 * second {
				s.until(at)
				targets := s.spillway.report().Targets
				got = targets[slices.IndexFunc(targets, func(t status.Target) bool { return t.Name == "a" })]
				if got.JobDurationSeconds != nil && math.Abs(*got.JobDurationSeconds/tc.jobTime.Seconds()-1) > 0.25 {
					t.Fatalf("at %s a job is said to take %.2f s", at, *got.JobDurationSeconds)
				}
			}
			guessed := s.spillway.metric(`spillway_target_job_duration_guess_seconds{target="a"}`) > 0
			if (got.JobDurationSeconds != nil) != tc.shown || (got.ArrivingJobsPerSecond != nil) != tc.shown || guessed == tc.shown {
				t.Errorf("the target is %+v, and a guess is published: %t", got, guessed)
			}
		})
	}
}
