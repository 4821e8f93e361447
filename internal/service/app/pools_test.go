package app_test

import (
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/status"
)

const rate = "policy: {kind: rate, max_workers: 20}"

func TestPoolsThatShareAQueue(t *testing.T) {
	for name, c := range map[string]struct {
		targets   []string
		anonymous bool
	}{
		"told by name":             {[]string{"a: queues: [critical], worker_names: [a.*], " + rate, "b: worker_names: [b.*], " + rate}, false},
		"told by their queues":     {[]string{"a: queues: [critical], " + rate, "b: queues: [critical, default], " + rate}, true},
		"the other has no target":  {[]string{"b: " + rate}, true},
		"only the other has names": {[]string{"a: queues: [critical], worker_names: [a.*], " + rate, "b: " + rate}, false},
	} {
		scenario(t, name, func(t *testing.T, s *site) {
			s.anonymous = c.anonymous
			s.addPool("a", 1, 30, "critical")
			s.addPool("b", 1, 5, "critical", "default")
			s.setRate("critical", 1)
			s.setRate("default", 2)
			s.run(c.targets...)
			s.stays("b", 0, 2*minute, 1, 1)
			s.setRate("default", 8)
			s.reaches("b", 2*minute+14*second, 2, 4)
			s.stays("b", 5*minute, 7*minute, 2, 3)
			s.stays("a", 0, 7*minute, 1, 1)
			if wait := s.longestWait("default"); wait > 15*second {
				t.Errorf("a job waited %s", wait)
			}
			if slots := s.spillway.metric(`spillway_target_slots_per_worker{target="b"}`); slots != 5 {
				t.Errorf("a worker of b is taken to have %v slots", slots)
			}
		})
	}

	scenario(t, "the other pool's workers reduce the work", func(_ *testing.T, s *site) {
		s.addPool("a", 1, 30, "shared")
		s.addPool("b", 1, 5, "shared")
		s.setRate("shared", 20)
		s.run("b: worker_names: [b.*], " + rate)
		s.stays("b", 0, 2*minute, 1, 1)
		s.setRate("shared", 50) // 20 more than a can take.
		s.stays("b", 2*minute, 4*minute, 1, 9)
		s.stays("b", 5*minute, 8*minute, 4, 7)
	})

	scenario(t, "a pool at zero is not mistaken for the other", func(_ *testing.T, s *site) {
		s.anonymous = true
		s.addPool("a", 1, 30, "critical")
		s.addPool("b", 0, 5, "critical", "default")
		s.setRate("critical", 5)
		s.run("b: policy: {kind: rate, min_workers: 0, max_workers: 5}")
		s.stays("b", 0, minute, 0, 0)
		s.enqueue("default", 1, 0)
		s.stays("b", minute+4*second, 2*minute, 1, 1)
	})
}

func TestAQuietWorkerIsNoCapacity(t *testing.T) {
	scenario(t, "not replaced", func(_ *testing.T, s *site) {
		p := s.addPool("w", 1, 5, "default")
		s.setRate("default", 0.2)
		s.run("w: " + rate)
		s.until(2 * minute)
		s.do(func() { p.wanted[0].quiet = true })
		s.reaches("w", 3*minute, 2, 3)
		s.stays("w", 4*minute, 10*minute, 2, 2) // Going back to 1 would remove the one that works.
		s.says(status.Warning, "quiet")
		s.do(func() { p.wanted[0].quiet = false })
		s.reaches("w", 11*minute, 1, 1)
	})
	scenario(t, "though its jobs may wait an hour", func(_ *testing.T, s *site) {
		p := s.addPool("w", 1, 5, "default")
		s.run("w: policy: {kind: rate, max_workers: 20, latency_threshold: 1h}")
		s.do(func() { p.wanted[0].quiet = true })
		s.until(15 * second)
		s.setRate("default", 0.2)
		s.stays("w", minute, 3*minute, 2, 2)
	})
	scenario(t, "but an idle pool gets no more", func(_ *testing.T, s *site) {
		p := s.addPool("w", 1, 5, "default")
		s.run("w: " + rate)
		s.until(2 * minute)
		s.do(func() { p.wanted[0].quiet = true })
		s.stays("w", 0, 4*minute, 1, 1)
	})
}

func TestNothingShrinksAfterAnOutage(t *testing.T) {
	for _, outage := range []time.Duration{8 * second, 30 * second, 45 * second, 57 * second, 5 * minute} {
		for name, inSQL := range map[string]bool{"Sidekiq": false, "SQL": true} {
			scenario(t, outage.String()+"/"+name, func(_ *testing.T, s *site) {
				s.inSQL = inSQL
				s.addPool("w", 19, 5, "default")
				s.setRate("default", 85)
				s.run("w: " + rate)
				s.until(2 * minute)
				s.do(func() { s.away = true })
				s.until(2*minute + outage)
				s.do(func() { s.away = false })
				s.stays("w", 0, 3*minute+outage-second, 19, 20)
				s.stays("w", 3*minute+outage, 5*minute+outage, 17, 20) // The load is 17.
			})
		}
	}
	scenario(t, "until the load is seen to have gone", func(_ *testing.T, s *site) {
		s.addPool("w", 5, 5, "default")
		s.setRate("default", 21)
		s.run("w: " + rate)
		s.until(2 * minute)
		s.do(func() { s.away = true })
		s.setRate("default", 1)
		s.until(3 * minute)
		s.do(func() { s.away = false })
		s.stays("w", 0, 4*minute-second, 5, 5)
		s.reaches("w", 4*minute+20*second, 1, 1)
	})
}

func TestAQueueThatNoWorkerServes(t *testing.T) {
	const dead = "sidekiq-alive-worker-7d9f8c6b5-x7k2p"
	scenario(t, "step", func(_ *testing.T, s *site) {
		s.addPool("w", 1, 5, "default")
		s.enqueue(dead, 1, time.Hour)
		s.run("w: policy: {alert_interval: 30s}")
		s.stays("w", 0, 2*minute, 1, 1)
		s.alerts("SpillwayQueueUnserved", dead)
		s.says(status.Warning, dead, "none of its workers serves")
		s.enqueue("default", 200, 0)
		s.reaches("w", 2*minute+15*second, 2, 2)
		s.reaches("w", 4*minute, 1, 1)
	})
	scenario(t, "rate answers a burst at once", func(_ *testing.T, s *site) {
		s.addPool("w", 1, 5, "default")
		s.enqueue(dead, 1, time.Hour)
		s.setRate("default", 1)
		s.run("w: " + rate)
		s.stays("w", 0, 3*minute, 1, 1)
		s.setRate("default", 50)
		s.reaches("w", 3*minute+2*second, 10, 20)
	})
	scenario(t, "a pool at zero wakes, and then sleeps on", func(_ *testing.T, s *site) {
		s.addPool("w", 0, 5, "default")
		s.enqueue(dead, 1, time.Hour)
		s.run("w: policy: {kind: rate, min_workers: 0, max_workers: 5}")
		s.stays("w", 2*second, minute, 1, 1)
		s.stays("w", 3*minute, 5*minute, 0, 0)
		s.restart()
		s.stays("w", 5*minute, 7*minute, 0, 0)
		s.alerts("SpillwayQueueUnserved", dead)
		s.enqueue("default", 1, 0)
		s.reaches("w", 7*minute+4*second, 1, 1)
	})
	scenario(t, "where workers are not listed", func(_ *testing.T, s *site) {
		s.inSQL = true
		s.addPool("w", 1, 5, "default")
		s.enqueue("renamed", 1, time.Hour)
		s.setRate("default", 2)
		s.configureSource("kind: river", "w: "+rate)
		s.restart()
		s.stays("w", 0, 5*minute, 1, 1)
		s.alerts("SpillwayQueueUnserved", "renamed")
	})
}

func TestWorkersThatAreBusyWithAnExcludedQueue(t *testing.T) {
	for name, c := range map[string]struct {
		rate        float64
		least, most int
	}{
		"a light load": {1, 1, 1},
		// The excluded queue takes half of the threads, however many there are.
		"a load that must compete": {10, 3, 7},
	} {
		scenario(t, name, func(t *testing.T, s *site) {
			s.addPool("w", 20, 5, "default", "bulk")
			s.enqueue("bulk", 200_000, 0)
			s.setRate("default", c.rate)
			s.run("w: exclude_queues: [bulk], " + rate)
			s.until(6 * minute)
			s.do(func() { s.queue("default").longestWait = 0 })
			s.stays("w", 6*minute, 20*minute, c.least, c.most)
			s.says(status.OK, "for the queues that it watches", "busy with others")
			if wait := s.longestWait("default"); wait > 15*second {
				t.Errorf("a job waited %s", wait)
			}
		})
	}
}

func TestCapsulesAreSizedApart(t *testing.T) {
	for name, published := range map[string]bool{"threads published": true, "threads not published": false} {
		scenario(t, name, func(t *testing.T, s *site) {
			s.addCapsulePool("w", 3, exporter.Capsule{Queues: []string{"default"}, Slots: 20}, exporter.Capsule{Queues: []string{"serial"}, Slots: 1})
			if !published {
				s.distort = func(snapshot *exporter.Snapshot) {
					for i := range snapshot.Workers {
						snapshot.Workers[i].Capsules = []exporter.Capsule{{Queues: []string{"default"}}, {Queues: []string{"serial"}}}
					}
				}
			}
			s.setRate("default", 2)
			s.setRate("serial", 5)
			s.run("w: " + rate)
			s.stays("w", 0, 5*minute, 3, 20)
			s.stays("w", 5*minute, 10*minute, 5, 12)
			if n := s.waiting("serial"); n > 30 {
				t.Errorf("%d jobs still wait", n)
			}
		})
	}
}

func TestJobsWithoutTimestamps(t *testing.T) {
	for name, inSQL := range map[string]bool{"with a counter": false, "without": true} {
		scenario(t, name, func(t *testing.T, s *site) {
			s.inSQL = inSQL
			s.addPool("w", 1, 5, "default")
			s.do(func() { s.queue("default").untimed = true })
			s.enqueue("default", 27_000, 0)
			s.run("w: " + rate)
			s.reaches("w", 10*second, 20, 20)
			s.until(minute)
			s.says(status.Warning, "not known", "for the load and the backlog")
			s.reaches("w", 8*minute, 1, 1)
			if n := s.waiting("default"); n > 0 {
				t.Errorf("%d jobs still wait", n)
			}
		})
	}
	scenario(t, "a stream", func(t *testing.T, s *site) {
		s.addPool("w", 1, 5, "default")
		s.do(func() { s.queue("default").untimed = true })
		s.setRate("default", 28)
		s.run("w: " + rate)
		s.stays("w", 5*minute, 8*minute, 6, 8)
		if n := s.waiting("default"); n > 100 {
			t.Errorf("%d jobs still wait", n)
		}
	})
}

func TestTheLastWorkerGoesOnlyIfItIsIdle(t *testing.T) {
	const target = "w: policy: {kind: rate, min_workers: 0, max_workers: 5}"
	oneLongJob := func(s *site) {
		s.addPool("w", 1, 5, "default", "other")
		s.do(func() { s.queue("default").jobTime, s.queue("other").jobTime = time.Hour, time.Hour })
	}
	scenario(t, "latency only", func(_ *testing.T, s *site) {
		s.distort = latencyOnly
		oneLongJob(s)
		s.enqueue("default", 1, 0)
		s.run(target)
		s.stays("w", 0, 20*minute, 1, 1)
		s.says(status.Warning, "last worker stays")
	})
	scenario(t, "busy with an excluded queue", func(_ *testing.T, s *site) {
		oneLongJob(s)
		s.enqueue("other", 1, 0)
		s.run("w: exclude_queues: [other], " + target[3:])
		s.stays("w", 0, 10*minute, 1, 1)
	})
	scenario(t, "idle, though no job was ever seen to run", func(_ *testing.T, s *site) {
		s.inSQL = true
		oneLongJob(s)
		s.run(target)
		s.stays("w", 0, 2*minute-second, 1, 1)
		s.reaches("w", 2*minute+4*second, 0, 0)
	})
}

func TestOverdueJobsAreLate(t *testing.T) {
	scenario(t, "beyond what a poller leaves", func(_ *testing.T, s *site) {
		overdue := 15 * second
		s.distort = func(snapshot *exporter.Snapshot) {
			snapshot.Queues = []exporter.Queue{{Name: "default", OverdueJobs: 5000, Overdue: overdue}}
		}
		s.addPool("w", 1, 5, "default")
		s.run("w: policy: {kind: step}")
		s.says(status.OK)
		s.do(func() { overdue = 25 * minute })
		s.until(3 * minute)
		s.says(status.Warning, "5000 scheduled jobs are overdue, by up to 25 min")
		s.alerts("SpillwayOverdueDespiteWorkers", "25 min")
	})
}
