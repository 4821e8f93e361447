package app_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

// A timer is a target that changes from one count to another after a time, and not before.
type timer struct {
	target   string
	from, to int
	after    time.Duration
	prepare  func(*site)
}

func timers() map[string]timer {
	return map[string]timer{
		"watching the load": {"w: " + rate, 10, 1, minute, func(s *site) { s.setRate("default", 2) }},
		"going to zero":     {"w: policy: {kind: rate, min_workers: 0, max_workers: 5}", 1, 0, 2 * minute, func(*site) {}},
		"latency alone":     {"w: " + rate, 2, 1, 2 * minute, func(s *site) { s.distort = latencyOnly }},
		"the no-data floor": {"w: policy: {kind: rate, max_workers: 5, no_data_workers: 3}", 1, 3, minute, func(s *site) { s.do(func() { s.away = true }) }},
		"the hold for a long job": {"w: policy: {kind: rate, max_workers: 5, long_job: 30s, long_job_max_hold: 3m}", 5, 1, 4 * minute, func(s *site) {
			s.do(func() { s.queue("default").jobTime = time.Hour })
			s.enqueue("default", 1, 0)
		}},
	}
}

func (c timer) begin(s *site) {
	s.addPool("w", c.from, 5, "default")
	c.prepare(s)
	s.run(c.target)
}

func TestTimersSurvive(t *testing.T) {
	const life = 21 * second
	for name, c := range timers() {
		check := func(s *site, slack float64, interrupt func()) {
			latest := time.Duration(float64(c.after)*slack) + 10*second
			for c.begin(s); time.Since(s.began) < latest; interrupt() {
				s.until(time.Since(s.began) + life)
			}
			s.stays("w", 0, c.after-second, c.from, c.from)
			s.reaches("w", latest, c.to, c.to)
		}
		scenario(t, name+"/restarts", func(_ *testing.T, s *site) { check(s, 1, s.restart) })
		scenario(t, name+"/kills", func(t *testing.T, s *site) {
			check(s, 1.5, func() {
				// A killed process leaves only what it had saved of its own accord.
				path := filepath.Join(s.dir, "state.json.checkpoints")
				saved, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				s.spillway.stop()
				testenv.WriteFile(t, s.dir, filepath.Base(path), string(saved))
				s.restart()
			})
		})
		scenario(t, name+"/time in which nothing ran does not count", func(_ *testing.T, s *site) {
			c.begin(s)
			s.until(life)
			s.spillway.stop()
			s.until(life + 5*minute)
			s.restart()
			s.stays("w", 0, 5*minute+c.after-3*second, c.from, c.from)
			s.reaches("w", 5*minute+c.after+10*second, c.to, c.to)
		})
		scenario(t, name+"/reloads that add and remove a step target", func(t *testing.T, s *site) {
			s.addPool("other", 1, 5, "other")
			c := c
			c.target = strings.Replace(c.target, "w: ", "w: queues: [default], ", 1)
			added := false
			check(s, 1, func() {
				if added = !added; added {
					s.configure(c.target, "other: queues: [other]")
				} else {
					s.configure(c.target)
				}
				if err := s.spillway.Reload(); err != nil {
					t.Fatal(err)
				}
			})
		})
	}
}

func TestWhatWasLearnedSurvives(t *testing.T) {
	const jobTime = `spillway_target_job_duration_seconds{target="w"}`
	begin := func(s *site) {
		s.addPool("w", 2, 5, "default")
		s.addPool("other", 2, 5, "default")
		s.do(func() { s.queue("default").jobTime = 3 * second })
		s.setRate("default", 5)
		s.run("w: worker_names: [w.*], " + rate)
		s.until(3 * minute)
	}
	scenario(t, "a restart", func(t *testing.T, s *site) {
		begin(s)
		s.restart()
		if got := s.spillway.metric(jobTime); got < 2.5 || got > 3.5 {
			t.Errorf("jobs are taken to last %v s, want 3", got)
		}
	})
	scenario(t, "but not a damaged checkpoint, which stops nothing", func(t *testing.T, s *site) {
		begin(s)
		s.spillway.stop()
		testenv.WriteFile(t, s.dir, "state.json.checkpoints", "not JSON")
		s.restart()
		if got := s.spillway.metric(jobTime); got != -1 || !strings.Contains(s.log.String(), "Cannot use the checkpoints") {
			t.Errorf("jobs are taken to last %v s; the log:\n%s", got, s.log.String())
		}
		s.setRate("default", 20)
		s.reaches("w", 4*minute, 8, 20)
	})
	scenario(t, "a dry run saves nothing", func(t *testing.T, s *site) {
		s.addPool("w", 2, 5, "default")
		s.configure("w: " + rate)
		p := s.start(app.Options{Exporter: true, Scaler: true, Evaluator: app.Embedded, DryRun: true})
		s.until(minute)
		p.stop()
		if files, _ := filepath.Glob(filepath.Join(s.dir, "state*")); len(files) > 0 {
			t.Errorf("it wrote %v", files)
		}
	})
}

func TestScrapersChangeNoEstimate(t *testing.T) {
	testenv.Slow(t, "minutes of simulated jobs")
	var results [2]float64
	t.Run("run", func(t *testing.T) {
		for i, name := range []string{"no scraper", "many scrapers"} {
			scenario(t, name, func(_ *testing.T, s *site) {
				s.addPool("w", 2, 5, "default")
				s.setRate("default", 8)
				s.run("w: " + rate)
				for at := 700 * time.Millisecond; i == 1 && at < minute; at += 700 * time.Millisecond {
					s.until(at)
					s.spillway.get("/metrics")
				}
				s.until(minute)
				results[i] = s.spillway.metric(`spillway_target_job_duration_seconds{target="w"}`)
			})
		}
	})
	if results[0] <= 0 || results[0] != results[1] {
		t.Errorf("the job times are %v", results)
	}
}

func TestAnExporterThatRunsApartLearnsTheCount(t *testing.T) {
	scenario(t, "from its scaler", func(t *testing.T, s *site) {
		const needed = `spillway_target_needed_workers{target="w"}`
		s.inSQL = true
		s.addPool("w", 2, 5, "default")
		s.setRate("default", 20)
		s.configure("w: " + rate)
		exporter := s.start(app.Options{Exporter: true, Evaluator: app.External})
		s.until(10 * second)
		if exporter.metric(needed) != -1 || exporter.metric(`spillway_target_sizing_info{basis="no_count",target="w"}`) != 1 {
			t.Errorf("without a count:\n%s", exporter.get("/metrics"))
		}
		s.spillway = s.start(app.Options{Scaler: true, Evaluator: app.External})
		s.until(20 * second)
		if got := exporter.metric(needed); got < 5 || got > 9 {
			t.Errorf("it needs %v workers, want 4 for the load and a few for the backlog", got)
		}
		s.says(status.Unknown, "not known here")
	})
}

// unstartable is a provider whose Start fails for as long as err is set.
type unstartable struct {
	*pool
	err *error
}

func (u unstartable) Start() error { return *u.err }

func TestAProviderThatCannotStartFailsTheReload(t *testing.T) {
	scenario(t, "and is tried again at the next", func(t *testing.T, s *site) {
		p, startErr := s.addPool("w", 1, 5, "default"), errors.New("no room")
		known := kinds.Builtin()
		kinds.AddProvider(known, "starting", func(struct{}, *slog.Logger) (scaler.Provider, error) { return unstartable{p, &startErr}, nil })
		s.configure("w: " + rate)
		s.spillway = s.start(app.Options{Exporter: true, Scaler: true, Evaluator: app.Embedded, Kinds: known})

		testenv.WriteFile(t, s.dir, "spillway.yml", "sources: {jobs: {kind: fleet}}\ntargets: {w: {provider: {kind: starting}}}")
		if err := s.spillway.Reload(); !errors.Is(err, startErr) {
			t.Errorf("the reload gave %v", err)
		}
		if r := s.spillway.report(); r.Targets[0].Pool != "fleet" || !strings.Contains(r.ReloadError, "no room") {
			t.Errorf("the old provider is not in use, or nobody is told: %+v", r)
		}
		startErr = nil
		if err := s.spillway.Reload(); err != nil || s.spillway.report().Targets[0].Pool != "starting" {
			t.Errorf("the second reload gave %v", err)
		}
	})
}
