package app_test

import (
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/status"
)

func TestThePromiseIsExplained(t *testing.T) {
	bursts := func(s *site, target string) {
		s.addPool("w", 1, 5, "default")
		s.setRate("default", 3)
		s.run(target)
		for at := 2 * minute; at <= 12*minute; at += 2 * minute {
			s.until(at)
			s.setRate("default", 40)
			s.until(at + 20*second)
			s.setRate("default", 3)
		}
		s.until(13*minute + 40*second)
	}
	scenario(t, "a rhythm", func(t *testing.T, s *site) {
		bursts(s, "w: policy: {kind: rate, max_workers: 20, on_time: 99.5%}")
		s.says(status.OK, "of them for a burst that recurs")
		p := s.spillway.report().Targets[0].Promise
		if wait := time.Until(*p.NextBurstAt); wait < 0 || wait > 30*second || *p.NextBurstWorkers < 6 || p.HeadroomWorkers < 4 {
			t.Errorf("the next burst is in %s: %+v", wait, p)
		}
		if *p.ObjectiveRatio != 0.995 || *p.OnTimeRatio < 0.5 || *p.OnTimeRatio > 0.9 || time.Duration(*p.BootSeconds)*second > s.bootTime+4*second {
			t.Errorf("got %s", p.Summary)
		}
	})
	scenario(t, "too low a maximum", func(_ *testing.T, s *site) {
		bursts(s, "w: policy: {kind: rate, max_workers: 3}")
		s.says(status.Warning, "promise of 99% on time is not kept", "raise max_workers")
	})
}
