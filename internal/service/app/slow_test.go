package app_test

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/status"
)

func TestASlowSourceStillScales(t *testing.T) {
	for _, takes := range []time.Duration{1700 * time.Millisecond, 5 * second, 15 * second} {
		for policy, most := range map[string]int{rate: 20, "policy: {alert_interval: 30s, max_additional_workers: 3}": 4} {
			scenario(t, takes.String()+"/"+policy, func(t *testing.T, s *site) {
				s.readTakes = takes
				s.addPool("w", 1, 5, "default")
				s.setRate("default", 14)
				s.run("w: " + policy)
				s.reaches("w", 150*second, 3, most)
				if source := s.spillway.report().Sources[0]; source.Health != status.Warning || !strings.HasPrefix(source.Summary, "Slow: ") {
					t.Errorf("the source is %+v", source)
				}
				s.setRate("default", 1)
				s.reaches("w", 8*minute, 1, 1)
				s.neverAlerted("SpillwaySourceDown")
				if n := strings.Count(s.log.String(), "Cannot read the source"); n > 1 || !strings.Contains(s.log.String(), "The source is slow") {
					t.Errorf("the log:\n%s", s.log.String())
				}
			})
		}
	}
}

func TestASourceHasItsOwnIntervalAndTimeout(t *testing.T) {
	scenario(t, "read_interval", func(t *testing.T, s *site) {
		reads := 0
		s.readTakes, s.distort = 3*second, func(*exporter.Snapshot) { reads++ }
		s.addPool("w", 1, 5, "default")
		s.configureSource("kind: fleet, read_interval: 30s", "w: "+rate)
		s.restart()
		s.until(5*minute - 2*second)
		age := s.spillway.metric(`spillway_target_reading_age_seconds{target="w"}`)
		if source := s.spillway.report().Sources[0]; reads != 10 || age != 28 || source.Health != status.OK {
			t.Errorf("%d reads, the last %v s old, of %+v", reads, age, source)
		}
	})
	scenario(t, "read_timeout", func(t *testing.T, s *site) {
		s.readTakes = 5 * second
		s.addPool("w", 3, 5, "default")
		s.configureSource("kind: fleet, read_timeout: 1s", "w: "+rate)
		s.restart()
		s.stays("w", 0, 3*minute, 3, 3)
		s.alerts("SpillwaySourceDown", "jobs")
		if source := s.spillway.report().Sources[0]; !strings.Contains(source.Error, "read_timeout of 1s") {
			t.Errorf("the source is %+v", source)
		}
	})
	scenario(t, "a slow source that then hangs is down", func(_ *testing.T, s *site) {
		s.readTakes = 3 * second
		s.addPool("w", 3, 5, "default")
		s.run("w: " + rate)
		s.until(30 * second)
		s.do(func() { s.readTakes = time.Hour })
		s.stays("w", 0, 3*minute, 3, 3)
		s.alerts("SpillwaySourceDown", "jobs")
	})
}
