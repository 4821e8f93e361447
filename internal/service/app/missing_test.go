package app_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

// A reportingPool is a pool whose platform says which workers are up, and which crash.
type reportingPool struct{ *pool }

func (p reportingPool) Health(context.Context) (h scaler.Health, _ error) {
	p.fleet.do(func() {
		for _, w := range p.wanted {
			if !w.upAt.After(p.fleet.now) {
				h.Alive++
			} else if p.crashes {
				h.Failing, h.Reason = h.Failing+1, "crashed"
			}
		}
	})
	return h, nil
}

func TestWorkersThatCrashAtBoot(t *testing.T) {
	for _, evaluator := range []string{app.Embedded, app.External} {
		scenario(t, "seen in the job system, with the evaluator "+evaluator, func(_ *testing.T, s *site) {
			p := s.addPool("w", 3, 5, "default")
			s.configure("w: policy: {kind: step}")
			s.spillway = s.start(app.Options{Exporter: true, Scaler: true, Evaluator: evaluator})
			s.until(minute)
			s.do(func() {
				p.crashes = true
				p.resize(4, 0)
			})
			s.until(3 * minute)
			s.neverAlerted("SpillwayWorkersMissing")
			s.until(4 * minute)
			s.alerts("SpillwayWorkersMissing", "The target w lacks 1 of")
			s.says(status.Critical, "1 worker is not alive")
		})

		scenario(t, "told by the platform, with the evaluator "+evaluator, func(t *testing.T, s *site) {
			s.inSQL = true
			p := s.addPool("w", 1, 5, "default")
			known := kinds.Builtin()
			kinds.AddProvider(known, "reporting", func(struct{}, *slog.Logger) (scaler.Provider, error) { return reportingPool{p}, nil })
			s.file = testenv.WriteFile(t, s.dir, "spillway.yml", "sources: {jobs: {kind: fleet}}\ntargets: {w: {provider: {kind: reporting}}}")
			s.spillway = s.start(app.Options{Exporter: true, Scaler: true, Evaluator: evaluator, Kinds: known})
			s.until(minute)
			s.do(func() {
				p.crashes = true
				p.resize(3, 0)
			})
			s.until(3 * minute)
			s.alerts("SpillwayWorkersMissing", "lacks 2 of the workers that were asked for. The platform says: crashed.")
			s.says(status.Critical, "2 workers are not alive, though asked for (the platform says: crashed)")

			s.do(func() { p.resize(1, 0) })
			s.until(4 * minute)
			for _, alert := range s.spillway.report().Alerts {
				if alert.Name == "SpillwayWorkersMissing" {
					t.Errorf("the alert outlasts the workers that crashed: %+v", alert)
				}
			}
		})
	}
}

func TestHealthyGrowthMissesNoWorkers(t *testing.T) {
	scenario(t, "a load that keeps rising", func(_ *testing.T, s *site) {
		s.bootTime = minute
		s.addPool("w", 1, 5, "default")
		s.run("w: " + rate)
		for i := range 8 {
			s.setRate("default", float64(4+6*i))
			s.until(time.Duration(i+1) * 40 * second)
		}
		s.reaches("w", 7*minute, 8, 100)
		s.neverAlerted("SpillwayWorkersMissing")
	})
}

func TestLateJobsAlertWhereverTheRulesRun(t *testing.T) {
	for _, evaluator := range []string{app.Embedded, app.External} {
		scenario(t, evaluator, func(_ *testing.T, s *site) {
			s.addPool("w", 1, 1, "default")
			s.enqueue("default", 2000, minute)
			s.configure("w: policy: {kind: step, max_additional_workers: 10}")
			s.spillway = s.start(app.Options{Exporter: true, Scaler: true, Evaluator: evaluator})
			s.until(5*minute + 10*second)
			s.alerts("SpillwayJobsLate", "Jobs of the target w have been late")
		})
	}
}
