package app_test

import (
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/status"
)

const thresholds = `queue_thresholds: {within_30_seconds: 30s, "within_1_hour*": 1h}`

func TestAPatientBacklog(t *testing.T) {
	for name, inSQL := range map[string]bool{"Sidekiq": false, "SQL": true} {
		scenario(t, "gets the workers that its deadline needs/"+name, func(t *testing.T, s *site) {
			s.inSQL = inSQL
			s.addPool("w", 1, 5, "within_30_seconds", "within_1_hour")
			s.setRate("within_30_seconds", 1)
			s.run("w: policy: {kind: rate, max_workers: 50, " + thresholds + "}")
			s.until(2 * minute)
			s.enqueue("within_1_hour", 50_000, 0) // With the other queue, the work of 3.0 workers.
			s.stays("w", 2*minute, 4*minute, 1, 5)
			s.stays("w", 4*minute, 30*minute, 3, 4)
			s.says(status.OK, `the latency of "within_1_hour" is 28 min, within the threshold of 1 h`, "to start the waiting jobs in time")
			s.stays("w", 30*minute, 62*minute, 1, 5)
			if s.waiting("within_1_hour") > 0 || s.longestWait("within_30_seconds") > 30*second {
				t.Errorf("%d jobs missed the hour, and one of 30 seconds waited %s", s.waiting("within_1_hour"), s.longestWait("within_30_seconds"))
			}
			s.reaches("w", 65*minute, 1, 1)
		})
	}
	scenario(t, "does not delay the answer to an urgent burst", func(t *testing.T, s *site) {
		s.addPool("w", 1, 5, "within_30_seconds", "within_1_hour")
		s.enqueue("within_1_hour", 50_000, 0)
		s.setRate("within_30_seconds", 1)
		s.run("w: policy: {kind: rate, max_workers: 50, " + thresholds + "}")
		s.until(3 * minute)
		s.setRate("within_30_seconds", 40)
		s.reaches("w", 3*minute+15*second, 11, 25)
		s.until(12 * minute)
		if wait := s.longestWait("within_30_seconds"); wait > 30*second {
			t.Errorf("a job waited %s", wait)
		}
	})
	scenario(t, "has slower jobs than the other queue", func(t *testing.T, s *site) {
		s.addPool("w", 2, 5, "within_30_seconds", "within_1_hour")
		s.do(func() { s.queue("within_1_hour").jobTime, s.queue("within_30_seconds").jobTime = 20*second, second/10 })
		s.setRate("within_30_seconds", 0.2)
		s.run("w: policy: {kind: rate, max_workers: 50, " + thresholds + "}")
		s.until(2 * minute)
		s.enqueue("within_1_hour", 5000, 0) // The work of 5.6 workers.
		s.stays("w", 5*minute, 45*minute, 5, 10)
		s.until(62 * minute)
		if n := s.waiting("within_1_hour"); n > 0 {
			t.Errorf("%d jobs missed the hour", n)
		}
	})
	scenario(t, "a steady stream keeps its workers", func(t *testing.T, s *site) {
		s.addPool("w", 5, 5, "within_1_hour")
		s.setRate("within_1_hour", 22)
		s.run("w: policy: {kind: rate, max_workers: 50, " + thresholds + "}")
		s.stays("w", 0, 30*minute, 4, 5) // The load is 4.4.
		if sizes := s.sizes("w", 0, 30*minute); len(sizes) > 4 {
			t.Errorf("the count flaps: %v", sizes)
		}
	})
}

func TestStepWithQueueThresholds(t *testing.T) {
	scenario(t, "a queue within its own threshold", func(t *testing.T, s *site) {
		s.addPool("w", 1, 5, "within_30_seconds", "within_1_hour")
		s.enqueue("within_1_hour", 50_000, 10*minute)
		s.run("w: policy: {alert_interval: 1m, " + thresholds + "}")
		s.stays("w", 0, 2*minute, 1, 1)
		if ratio := s.spillway.metric(`spillway_target_latency_ratio{target="w"}`); ratio != 0.2 {
			t.Errorf("the ratio is %v, want 12 minutes over an hour", ratio)
		}

		s.enqueue("within_30_seconds", 150, 0)
		s.stays("w", 2*minute, 2*minute+30*second, 1, 1)
		s.reaches("w", 2*minute+34*second, 2, 2)
		s.says(status.Warning, `the latency of "within_30_seconds"`, "above the threshold of 30 s")
		s.stays("w", 4*minute, 10*minute, 1, 1)
		s.neverAlerted("Spillway")
	})
	scenario(t, "the queue that started an event holds it open, across a restart", func(_ *testing.T, s *site) {
		latency := 2 * time.Hour
		s.distort = func(snapshot *exporter.Snapshot) {
			snapshot.Queues = []exporter.Queue{{Name: "within_1_hour", Jobs: int64(latency.Seconds()), Latency: latency}}
		}
		s.addPool("w", 1, 5, "within_1_hour")
		s.run("w: policy: {alert_interval: 1m, " + thresholds + "}")
		s.until(10 * second)
		s.do(func() { latency = 5 * minute })
		s.stays("w", 0, 2*minute, 2, 2)
		s.restart()
		s.stays("w", 2*minute, 4*minute, 2, 2)
		s.says(status.OK, "once latency has fallen from 5 min to 0 s")
		s.do(func() { latency = 0 })
		s.reaches("w", 4*minute+4*second, 1, 1)
	})
}
