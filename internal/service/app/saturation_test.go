package app_test

import (
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/status"
)

// database finishes the work of so many slots, however many wait for it.
func database(slots int) func(int) float64 {
	return func(running int) float64 { return max(float64(running)/float64(slots), 1) }
}

func TestASaturatedDatabase(t *testing.T) {
	const target = "w: policy: {kind: rate, max_workers: 10}"
	begin := func(s *site, target string) {
		s.slowdown = database(5)
		s.addPool("w", 1, 5, "default")
		s.setRate("default", 3)
		s.run(target)
		s.until(minute)
		s.setRate("default", 8)
	}
	for name, inSQL := range map[string]bool{"Sidekiq": false, "SQL": true} {
		scenario(t, "growth stops, is undone, and is tried again/"+name, func(t *testing.T, s *site) {
			s.inSQL = inSQL
			begin(s, target)
			s.stays("w", 0, 3*minute, 1, 6)
			s.stays("w", 3*minute, 5*minute, 1, 2)
			s.stays("w", 5*minute, 7*minute, 1, 1)
			s.says(status.Warning, "no more throughput")
			s.alerts("SpillwayScalingIneffective", "target w")
			if sizes := s.sizes("w", 7*minute, 10*minute); slices.Max(sizes) != 2 {
				t.Errorf("want one more try, of one worker; got %v", sizes)
			}

			s.do(func() { s.slowdown = nil })
			if sizes := s.sizes("w", 10*minute, 21*minute); slices.Max(sizes) < 5 {
				t.Errorf("once the database has recovered, the pool has %v workers", sizes)
			}
			s.stays("w", 26*minute, 28*minute, 2, 3)
			s.says(status.OK)
		})
	}
	scenario(t, "step alerts", func(_ *testing.T, s *site) {
		begin(s, "w: policy: {alert_interval: 1m}")
		s.reaches("w", 6*minute, 3, 3)
		s.alerts("SpillwayScalingIneffective", "target w")
	})
	scenario(t, "the workers that are of use stay", func(_ *testing.T, s *site) {
		s.slowdown = database(15)
		s.addPool("w", 1, 5, "default")
		s.setRate("default", 3)
		s.run("w: " + rate)
		s.until(minute)
		s.setRate("default", 60)
		s.stays("w", 4*minute, 7*minute, 3, 4)
	})
	scenario(t, "jobs that become slower as the workers arrive get them back", func(_ *testing.T, s *site) {
		s.addPool("w", 1, 5, "default")
		s.setRate("default", 3)
		s.run(target)
		s.until(minute)
		s.setRate("default", 12)
		s.until(minute + 25*second)
		s.do(func() { s.queue("default").jobTime = 4 * second })
		s.stays("w", 5*minute, 10*minute, 10, 10)
		s.neverAlerted("SpillwayScalingIneffective")
	})
	for _, policy := range []string{target, "w: policy: {alert_interval: 1m}"} {
		scenario(t, "too many jobs are no saturation/"+policy, func(_ *testing.T, s *site) {
			begin(s, policy)
			s.do(func() { s.slowdown = nil })
			s.setRate("default", 80)
			s.stays("w", 4*minute, 10*minute, 3, 10)
			s.neverAlerted("SpillwayScalingIneffective")
		})
	}
}

func TestWorkersThatNeverComeUp(t *testing.T) {
	scenario(t, "growth stops, and someone is told", func(t *testing.T, s *site) {
		s.addPool("w", 1, 5, "default").crashes = true
		s.setRate("default", 7)
		s.run("w: policy: {kind: rate, max_workers: 100}")
		if sizes := s.sizes("w", 4*minute, 15*minute); len(sizes) > 1 {
			t.Errorf("it went on growing: %v", sizes)
		}
		s.says(status.Critical, "not alive")
		s.alerts("SpillwayScalingIneffective", "target w")
	})
}

func TestSlowJobsAreNoSaturation(t *testing.T) {
	for name, c := range map[string]struct {
		threads       int
		usualRate     float64
		jobTime, boot time.Duration
	}{
		"in an idle queue":                {5, 0, 3 * minute, 20 * second},
		"on workers of one thread":        {1, 0, 10 * minute, 20 * second},
		"in a queue of quick ones":        {5, 4, minute, 20 * second},
		"on workers that come up at once": {5, 4, 3 * minute, 2 * second},
	} {
		scenario(t, name, func(_ *testing.T, s *site) {
			s.bootTime = c.boot
			s.addPool("w", 1, c.threads, "default")
			s.do(func() { s.queue("default").jobTime = second / 2 })
			s.setRate("default", c.usualRate)
			s.run("w: " + rate)
			s.until(2 * minute)
			s.setRate("default", 0)
			s.do(func() { s.queue("default").jobTime = c.jobTime })
			s.enqueue("default", 400*c.threads, 0)
			s.stays("w", 3*minute, 17*minute, 20, 20)
			s.neverAlerted("SpillwayScalingIneffective")
		})
	}
}

func TestSaturationWithoutTimestamps(t *testing.T) {
	scenario(t, "is undone and reported", func(_ *testing.T, s *site) {
		s.slowdown = database(5)
		s.addPool("w", 1, 5, "default")
		s.do(func() { s.queue("default").untimed = true })
		s.setRate("default", 3)
		s.run("w: " + rate)
		s.until(minute)
		s.setRate("default", 8)
		s.stays("w", 5*minute, 7*minute, 1, 1)
		s.alerts("SpillwayScalingIneffective", "an unknown time")
	})
}
