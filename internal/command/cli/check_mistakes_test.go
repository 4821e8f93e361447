package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/herokutest"
)

// A site is an app on Heroku, with Sidekiq's keys written by the test.
type site struct {
	t         *testing.T
	redis     *testenv.Redis
	heroku    *herokutest.Server
	env       setting.Env
	processes int
}

// newSite empties the Redis. The process type "worker" has that many dynos.
func newSite(t *testing.T, redis *testenv.Redis, dynos int) *site {
	s := &site{t: t, redis: redis, heroku: herokutest.Start(t, dynos)}
	s.env = setting.Env{"REDIS_URL": redis.URL, "HEROKU_API_URL": s.heroku.URL, "HEROKU_APP_NAME": herokutest.App, "HEROKU_API_KEY": herokutest.Token}
	s.do("FLUSHALL")
	return s
}

func (s *site) do(args ...any) {
	s.t.Helper()
	if err := s.redis.Client.Do(s.t.Context(), args...).Err(); err != nil {
		s.t.Fatal(err)
	}
}

// process adds a worker process of five threads, and returns its key.
func (s *site) process(host string, queues ...string) string {
	s.processes++
	key := fmt.Sprint(host, ":", s.processes)
	info, _ := json.Marshal(map[string]any{"hostname": host, "pid": s.processes, "concurrency": 5, "queues": queues})
	s.do("SADD", "processes", key)
	// A heartbeat from the near future lasts however slowly the test runs.
	s.do("HSET", key, "info", info, "busy", 0, "beat", time.Now().Add(10*time.Minute).Unix(), "quiet", "false")
	return key
}

func (s *site) job(queue string) {
	s.do("SADD", "queues", queue)
	s.do("LPUSH", "queue:"+queue, fmt.Sprintf(`{"enqueued_at": %d.0}`, time.Now().Unix()))
}

func (s *site) check(file string, flags ...string) transcript {
	return transcribe(s.t, s.env, append([]string{"check", "--config.file", testenv.WriteFile(s.t, s.t.TempDir(), "spillway.yml", file)}, flags...)...)
}

func TestCheckCatchesCommonMistakes(t *testing.T) {
	const (
		clean       = "0 failures, 0 warnings."
		rightWorker = "queues: [default, mailers]"
		rightReport = "queues: [reports]"
		asleep      = ", policy: {kind: rate, min_workers: 0, max_workers: 3, "
	)
	workers := func(s *site) {
		s.process("worker.1", "default", "mailers")
		s.process("worker.2", "default", "mailers")
	}
	both := func(s *site) {
		workers(s)
		s.process("reporter.1", "reports")
	}
	sharing := func(s *site) {
		workers(s)
		s.process("reporter.1", "reports", "default")
	}
	unnamed := func(s *site) {
		s.process("a1", "default", "mailers")
		s.process("b2", "default", "mailers")
		s.process("c3", "reports")
	}
	with := func(more func(*site)) func(*site) { return func(s *site) { both(s); more(s) } }
	redis := testenv.StartRedis(t)

	for name, c := range map[string]struct {
		worker, reporter string
		reporterAtZero   bool
		app              func(*site)
		flags            []string
		status           int
		want             []string
	}{
		"all is right":                       {app: both, want: []string{clean, "!nothing shows whose"}},
		"all but one, by rule":               {worker: "exclude_queues: [reports]", app: both, want: []string{clean}},
		"a pool at zero":                     {reporterAtZero: true, app: func(s *site) { workers(s); s.job("reports") }, want: []string{clean}},
		"a queue shared wisely":              {reporter: "queues: [reports, default]", app: sharing, want: []string{clean, `the targets worker, reporter share "default"`}},
		"a queue only helped":                {app: sharing, want: []string{clean}},
		"a queue shared with a pool at zero": {reporter: "queues: [default]", reporterAtZero: true, app: workers, want: []string{clean}},

		"swapped": {worker: rightReport, reporter: rightWorker, app: both, status: 1, want: []string{
			`FAIL target worker its queues are swapped with those of reporter: it watches "reports", but its workers serve "default", "mailers"`,
			"fix: exchange the queues of targets.worker and targets.reporter", "1 failure, 0 warnings"}},
		"swapped by exclusion": {worker: rightReport, reporter: "exclude_queues: [reports]", app: both, status: 1, want: []string{"are swapped", "1 failure"}},
		"half swapped":         {worker: "queues: [default, reports]", reporter: "queues: [mailers]", app: both, status: 1, want: []string{"are swapped", `"mailers"`}},
		"swapped with a pool at zero": {worker: rightReport, reporter: rightWorker, reporterAtZero: true, status: 1,
			app: func(s *site) { workers(s); s.job("reports") }, want: []string{"FAIL target worker its queues are swapped with those of reporter"}},
		"swapped with a pool at zero that has had no job": {worker: rightReport, reporter: rightWorker, reporterAtZero: true, status: 1,
			app: workers, want: []string{`it watches "reports", but`}},
		"swapped, on hosts with other names": {worker: rightReport, reporter: rightWorker, app: unnamed, want: []string{
			"warn target worker its queues seem to be swapped with those of reporter", "fix: exchange the queues", "1 warning"}},
		"the queues of a pool that is no target": {reporter: "queues: [exports]", app: with(func(s *site) { s.process("exporter.1", "exports") }), status: 1,
			want: []string{`FAIL target reporter it watches "exports", but its workers serve only "reports"`, "targets.reporter.queues"}},
		"one queue of a pool that is no target": {worker: "exclude_queues: [reports]", app: with(func(s *site) { s.process("exporter.1", "exports") }),
			want: []string{`warn target worker it watches "exports", which only other workers than its own serve`, "targets.worker.exclude_queues", "1 warning"}},
		"one under the wrong target": {worker: "queues: [default]", reporter: "queues: [reports, mailers]", app: both, want: []string{
			`warn target reporter it watches "mailers", which only the workers of worker serve`, "from targets.reporter to targets.worker", "1 warning"}},

		"unwatched": {app: with(func(s *site) { s.job("exports") }), want: []string{
			`warn source jobs no target watches "exports" (1 job)`, "fix: start a worker for each", "1 warning"}},
		"unwatched, but served": {worker: "queues: [default]", app: with(func(s *site) { s.job("mailers") }), want: []string{
			`no target watches "mailers" (1 job)`, "fix: the workers of worker serve each: add it to targets.worker.queues", "1 warning"}},
		"unwatched, and only excluded by another": {worker: "exclude_queues: [reports, exports]", want: []string{`no target watches "exports" (1 job)`, "targets.reporter.queues", "1 warning"},
			app: func(s *site) { workers(s); s.process("reporter.1", "reports", "exports"); s.job("exports") }},
		"unwatched, and served in time": {worker: "queues: [default]", app: both, want: []string{
			`note target worker its workers serve "mailers", which no target watches`, "targets.worker.queues", clean}},
		"unwatched, and empty":    {app: with(func(s *site) { s.do("SADD", "queues", "old") }), want: []string{clean}},
		"unwatched, and excluded": {worker: rightWorker + `, exclude_queues: ["ex*"]`, app: with(func(s *site) { s.job("exports") }), want: []string{clean}},
		"unwatched, and paused":   {app: with(func(s *site) { s.job("exports"); s.do("SADD", "paused", "exports") }), want: []string{clean}},
		"unwatched, and private": {reporter: rightReport, want: []string{clean},
			app: func(s *site) {
				workers(s)
				s.process("reporter.1", "reports", "alive-reporter.1")
				s.job("alive-reporter.1")
			}},

		"twice, by default": {worker: "price: 1", app: both, want: []string{
			`warn target worker it watches "reports", as reporter does, but its own workers do not serve that`, "targets.worker.exclude_queues", "1 warning"}},
		"twice, by name": {worker: "queues: [default, mailers, reports]", app: both, want: []string{"as reporter does", "fix: remove each from targets.worker.queues"}},
		"twice, with a pool at zero": {reporter: "price: 1", reporterAtZero: true, app: workers, want: []string{
			`warn target reporter it watches "default", "mailers", as worker does, but only by a pattern or by default`, "1 warning"}},

		"too few": {app: func(s *site) {
			s.process("worker.1", "default", "mailers")
			s.process("worker.1", "default")
			s.process("reporter.1", "reports")
		},
			want: []string{"warn workers of worker the pool is set to 2 workers, but the source jobs lists 1", "fix: unless", "1 warning"}},
		"none": {app: workers, want: []string{"warn workers of reporter the pool is set to 1 worker, but the source jobs lists 0"}},
		"too many": {app: with(func(s *site) { s.process("worker.3", "default") }),
			want: []string{"the pool is set to 2 workers, but the source jobs lists 3", "another app", "1 warning"}},
		"alive at zero": {reporterAtZero: true, app: both, want: []string{"the pool is set to 0 workers, but the source jobs lists 1"}},
		"crashed": {app: func(s *site) {
			s.process("worker.2", "default", "mailers")
			s.process("reporter.1", "reports")
			s.heroku.SetDynoStates("crashed")
		},
			want: []string{"lists 1 (the platform says: crashed)", "1 warning"}},
		"several processes to a dyno": {app: with(workers), want: []string{clean}},
		"a one-off dyno":              {app: with(func(s *site) { s.process("run.4711", "default", "mailers") }), want: []string{clean}},
		"starting": {app: func(s *site) {
			s.process("worker.2", "default", "mailers")
			s.process("reporter.1", "reports")
			s.heroku.SetDynoStates("starting")
		},
			want: []string{clean, "(the platform says: starting)"}},
		"a deploy that moves a queue": {want: []string{clean}, app: func(s *site) {
			s.do("HSET", s.process("worker.1", "reports"), "quiet", "true")
			s.do("HSET", s.process("reporter.1", "default", "mailers"), "quiet", "true")
			s.process("worker.2", "default", "mailers")
			s.process("reporter.1", "reports")
		}},
		"a restart of every dyno": {want: []string{clean}, app: func(s *site) {
			s.do("HSET", s.process("reporter.1", "reports"), "quiet", "true")
			s.do("SADD", "queues", "default", "mailers", "reports")
			s.heroku.SetDynoStates("starting", "starting")
		}},
		"hosts with other names": {app: unnamed, want: []string{clean, "note source jobs nothing shows whose workers are whose", "worker_names"}},

		"asleep with a short threshold": {reporter: rightReport + asleep + "latency_threshold: 5s}", app: both, want: []string{
			`warn target reporter a threshold of 5 s cannot be met from 0 workers, as a boot takes 20 s (assumed`, "fix: set min_workers to 1", "1 warning"}},
		"asleep with one short threshold": {reporter: rightReport + asleep + `latency_threshold: 5m, queue_thresholds: {"rep*": 15s}}`, app: both,
			want: []string{"a threshold of 15 s cannot be met"}},
		"asleep with an unused default": {reporter: rightReport + asleep + "queue_thresholds: {reports: 5m}}", app: both, want: []string{clean}},
		"asleep with a slow boot": {reporter: rightReport + asleep + "latency_threshold: 1m}", app: both, flags: []string{"--boot-time", "90"},
			want: []string{"a threshold of 1 min cannot be met from 0 workers, as a boot takes 1 min 30 s\n"}},
		"asleep with a quick boot": {reporter: rightReport + asleep + "latency_threshold: 5s}", app: both, flags: []string{"--boot-time", "2s"}, want: []string{clean}},
		"awake with a short threshold": {reporter: rightReport + ", policy: {kind: rate, max_workers: 3}", app: both,
			want: []string{clean, "note target reporter a threshold of 10 s is no longer than a boot", "fix: raise min_workers"}},
		"steps with a short threshold": {app: both, want: []string{clean, "note target worker a threshold of 10 s is no longer than a boot"}},
		"steps with a far shorter threshold": {reporter: rightReport + ", policy: {latency_threshold: 1s}", app: both,
			want: []string{"warn target reporter a threshold of 1 s is far shorter than a boot", "fix: use the rate policy", "1 warning"}},
		"awake with a far shorter threshold": {reporter: rightReport + ", policy: {kind: rate, max_workers: 3, latency_threshold: 1s}", app: both,
			want: []string{"a threshold of 1 s is far shorter than a boot", "fix: raise min_workers", "1 warning"}},
	} {
		t.Run(name, func(t *testing.T) {
			s, reporters := newSite(t, redis, 2), 1
			if c.reporterAtZero {
				reporters = 0
			}
			s.heroku.AddProcessType("reporter", "bin/reporter", reporters)
			c.app(s)
			s.check(strings.NewReplacer("WORKER", cmp.Or(c.worker, rightWorker), "REPORTER", cmp.Or(c.reporter, rightReport)).Replace(`
sources: {jobs: {kind: sidekiq}}
targets:
  worker: {provider: {kind: heroku}, WORKER}
  reporter: {provider: {kind: heroku}, REPORTER}
`), c.flags...).want(c.status, c.want...)
		})
	}
}

func TestCheckFindsASwapByCommands(t *testing.T) {
	s := newSite(t, testenv.StartRedis(t), 0)
	s.heroku.AddProcessType("fast", "celery -A shop worker -Q celery,mail", 2)
	s.heroku.AddProcessType("slow", "celery -A shop worker --queues=reports", 0)
	s.do("SADD", "_kombu.binding.celery", "celery\x06\x16\x06\x16celery")
	const file = `
sources: {jobs: {kind: celery, url: "${REDIS_URL}"}}
targets: {fast: {provider: {kind: heroku}, queues: [%s]}, slow: {provider: {kind: heroku}, queues: [%s]}}`
	s.check(fmt.Sprintf(file, "celery, mail", "reports")).want(0, "!swapped", "!only the workers of")
	s.check(fmt.Sprintf(file, "reports", "celery, mail")).want(1, "FAIL target fast its queues are swapped with those of slow", "1 failure")
}

func TestCheckFindsASwapWhereDecisionsAreOnlyLogged(t *testing.T) {
	s := newSite(t, testenv.StartRedis(t), 0)
	s.process("worker.1", "default")
	s.process("reporter-7d4b9c6f58-x2x9k", "reports")
	const file = `
sources: {jobs: {kind: sidekiq}}
targets: {worker: {provider: {kind: log}, queues: [%s]}, reporter: {provider: {kind: log}, queues: [%s]}}`
	s.check(fmt.Sprintf(file, "default", "reports")).want(0, "0 failures, 0 warnings")
	s.check(fmt.Sprintf(file, "reports", "default")).want(1, "FAIL target worker its queues are swapped with those of reporter", "1 failure")
}

func TestCheckFailsThreePoolsWhoseQueuesAreRotated(t *testing.T) {
	s := newSite(t, testenv.StartRedis(t), 0)
	for _, name := range []string{"a", "b", "c"} {
		s.heroku.AddProcessType(name, "bin/jobs", 1)
		s.process(name+".1", "for_"+name)
	}
	s.check(`
sources: {jobs: {kind: sidekiq}}
targets:
  a: {provider: {kind: heroku}, queues: [for_b]}
  b: {provider: {kind: heroku}, queues: [for_c]}
  c: {provider: {kind: heroku}, queues: [for_a]}`).want(1, `FAIL target a it watches "for_b", but its workers serve only "for_a"`, "3 failures, 0 warnings")
}
