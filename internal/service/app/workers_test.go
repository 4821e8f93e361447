package app_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/status"
)

const mayGrowFar = "policy: {kind: rate, min_workers: 0, max_workers: 100}"

func TestARollingDeployChangesNothing(t *testing.T) {
	for _, anonymous := range []bool{false, true} {
		scenario(t, fmt.Sprint("anonymous ", anonymous), func(_ *testing.T, s *site) {
			s.anonymous = anonymous
			p := s.addPool("w", 10, 5, "default")
			s.setRate("default", 44)
			s.run("w: " + rate)
			s.until(3 * minute)
			var old []*worker
			s.do(func() {
				old, p.wanted, p.name = p.wanted, nil, "new"
				p.resize(len(old), 0)
			})
			s.until(4 * minute)
			s.do(func() {
				for _, w := range old {
					w.quiet, w.stopped = true, true
				}
			})
			s.stays("w", 0, 8*minute, 9, 11)
		})
	}
}

func TestWorkersOfSeveralProcesses(t *testing.T) {
	scenario(t, "waking from zero", func(_ *testing.T, s *site) {
		s.distort = func(snapshot *exporter.Snapshot) {
			var processes []exporter.Worker
			for _, w := range snapshot.Workers {
				for i := range 4 {
					processes = append(processes, exporter.Worker{Name: w.Name, PID: i + 2, Queues: w.Queues, Slots: w.Slots / 4, Busy: (w.Busy + i) / 4, Quiet: w.Quiet})
				}
			}
			snapshot.Workers = processes
		}
		s.addPool("w", 0, 20, "default")
		s.run("w: " + mayGrowFar)
		s.setRate("default", 100)
		s.stays("w", 0, 4*minute, 0, 16)
		s.stays("w", 4*minute, 7*minute, 5, 7)
	})
}

func TestAPoolWithoutLiveWorkersAdoptsNoOthers(t *testing.T) {
	scenario(t, "while they restart", func(_ *testing.T, s *site) {
		s.addPool("a", 1, 30, "critical")
		b := s.addPool("b", 1, 5, "critical", "default")
		s.setRate("default", 18)
		s.run("b: policy: {alert_interval: 1m}")
		s.until(5 * minute)
		s.do(func() {
			b.resize(0, 0)
			b.resize(3, 30*second)
		})
		s.stays("b", 5*minute+second, 7*minute, 3, 3)
	})
	scenario(t, "while they boot", func(t *testing.T, s *site) {
		s.bootTime = 150 * second
		s.addPool("a", 1, 30, "critical")
		s.addPool("b", 0, 5, "critical", "default")
		s.run("b: " + mayGrowFar)
		s.until(minute)
		s.enqueue("default", 50, 0)
		s.stays("b", minute+4*second, 4*minute, 1, 10)
		if n := s.waiting("default"); n > 0 {
			t.Errorf("%d jobs are stranded", n)
		}
	})
	scenario(t, "nor another app's of the same name", func(_ *testing.T, s *site) {
		s.addPool("other", 1, 5, "billing")
		s.do(func() { s.workers[0].name, s.workers[0].shown.Name = "w.1", "w.1" })
		s.addPool("w", 0, 5, "reports")
		s.run("w: queues: [reports], worker_names: [w.*], " + mayGrowFar)
		s.until(minute)
		s.enqueue("reports", 3, 0)
		s.stays("w", minute+4*second, 2*minute, 1, 1)
		s.neverAlerted("SpillwayQueueUnserved")
	})
}

func TestWorkerNamesThatMatchNothing(t *testing.T) {
	scenario(t, "it does not shrink, still grows, and says so", func(_ *testing.T, s *site) {
		s.addPool("w", 2, 5, "default")
		s.setRate("default", 5)
		s.run("w: worker_names: [wrk.*], " + rate)
		s.stays("w", 0, 4*minute, 2, 2)
		s.says(status.Critical, "not recognised")
		s.setRate("default", 30)
		s.reaches("w", 8*minute, 6, 20)
	})
}

func TestWhatWorkersDoNotReport(t *testing.T) {
	scenario(t, "a queue that they serve without listing it", func(_ *testing.T, s *site) {
		s.distort = func(snapshot *exporter.Snapshot) {
			for i := range snapshot.Workers {
				snapshot.Workers[i].Queues = []string{"default"}
			}
		}
		s.addPool("w", 1, 5, "default", "tenant_1")
		s.setRate("tenant_1", 20)
		s.run("w: " + rate)
		s.stays("w", 3*minute, 6*minute, 4, 9)
		s.neverAlerted("SpillwayQueueUnserved")
	})
	scenario(t, "threads that are fetching very quick jobs", func(t *testing.T, s *site) {
		// Each of the fleet's slots stands for 25 quick jobs at a time, and shows a third of the time.
		const jobsEach = 25
		s.distort = func(snapshot *exporter.Snapshot) {
			q := &snapshot.Queues[0]
			q.Jobs, q.RunningJobs, snapshot.Processed = q.Jobs*jobsEach, 0, snapshot.Processed*jobsEach
			for i := range snapshot.Workers {
				w := &snapshot.Workers[i]
				w.Busy = (w.Busy + s.rng.IntN(3)) / 3
				q.RunningJobs += int64(w.Busy)
			}
		}
		s.addPool("w", 1, 5, "default")
		s.do(func() { s.queue("default").jobTime = second / 2 })
		s.enqueue("default", 2000, minute)
		s.setRate("default", 50)
		s.run("w: " + rate)
		s.stays("w", 40*second, 10*minute, 4, 20)
		if n := s.waiting("default"); n > 500 {
			t.Errorf("%d jobs still wait", n)
		}
	})
	scenario(t, "how many slots they have", func(_ *testing.T, s *site) {
		s.inSQL = true
		s.addPool("w", 10, 25, "default")
		s.do(func() { s.queue("default").jobTime = 30 * second })
		s.setRate("default", 0.3)
		s.run("w: " + rate)
		s.reaches("w", 20*minute, 1, 2)
	})
}

func TestAWorkersPrivateQueueSizesNothing(t *testing.T) {
	scenario(t, "though the worker is quiet", func(_ *testing.T, s *site) {
		s.addPool("worker", 2, 5, "default")
		s.distort = func(snapshot *exporter.Snapshot) {
			w := &snapshot.Workers[0]
			w.Quiet, w.Queues = true, []string{"default", "sidekiq-alive-" + w.Name}
			snapshot.Queues = append(snapshot.Queues, exporter.Queue{Name: w.Queues[1], Jobs: 1, Latency: time.Hour})
		}
		s.run("worker: policy: {alert_interval: 30s}")
		s.stays("worker", 0, 3*minute, 2, 2)
		s.neverAlerted("Spillway")
	})
}
