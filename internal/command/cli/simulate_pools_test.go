package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/cli"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
)

// A stream is the jobs of one queue: how long each takes, and how many come in each second.
type stream struct {
	takes time.Duration
	rate  func(second int) float64
}

func steady(rate float64) func(int) float64 { return func(int) float64 { return rate } }

// during is 1 from one second up to another, and else 0.
func during(second, from, to int) float64 {
	if second >= from && second < to {
		return 1
	}
	return 0
}

// jobTrace writes a file with a row for each job, and returns its path.
func jobTrace(t *testing.T, length time.Duration, queues map[string]stream) string {
	t.Helper()
	var text strings.Builder
	text.WriteString("time,queue,duration_seconds\n")
	rng := rand.New(rand.NewPCG(1, 1))
	for second := range int(length.Seconds()) {
		for _, name := range slices.Sorted(maps.Keys(queues)) {
			q := queues[name]
			for at := rng.ExpFloat64() / q.rate(second); at < 1; at += rng.ExpFloat64() / q.rate(second) {
				fmt.Fprintf(&text, "%.3f,%s,%.3f\n", float64(second)+at, name, q.takes.Seconds()*(0.5+rng.Float64()))
			}
		}
	}
	return testenv.WriteFile(t, t.TempDir(), "jobs.csv", text.String())
}

type figures struct {
	Name        string
	Jobs        int64
	LateRatio   float64 `json:"late_ratio"`
	WorkerHours float64 `json:"worker_hours"`
	Cost        float64
	Seconds     float64
	Held        float64 `json:"held_by_budget_seconds"`
	PeakWorkers int     `json:"peak_workers"`
	Threshold   float64 `json:"threshold_seconds"`
}

type policyFigures struct {
	figures
	Pools, Queues []figures
	Budgets       []struct{ Limit, Peak float64 }
}

type simulationReport struct {
	Policies []policyFigures
	Winner   struct{ Name, Summary string }
	Levels   []struct {
		OnTime            float64 `json:"on_time"`
		Promised          bool
		Verdict, Settings string
		Why               []string
		MonthlyCost       float64 `json:"monthly_cost"`
		Result            policyFigures
	}
	Unwatched []figures `json:"unwatched_queues"`
	Notes     []string
}

func runSimulate(t *testing.T, env setting.Env, args ...string) (stdout string, err error) {
	t.Helper()
	var out, errs strings.Builder
	if cli.Run(t.Context(), cli.Process{Args: append([]string{"simulate"}, args...), Env: env, Kinds: kinds.Builtin(), Stdout: &out, Stderr: &errs}) != 0 {
		err = errors.New(errs.String())
	}
	return out.String(), err
}

func simulateReport(t *testing.T, env setting.Env, args ...string) (r simulationReport) {
	t.Helper()
	stdout, err := runSimulate(t, env, slices.Concat(args, []string{"--output=json"})...)
	if err == nil {
		err = json.Unmarshal([]byte(stdout), &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// withSecrets is the flag for a file whose source, state and notifications all lack their variables.
func withSecrets(t *testing.T, rest string) string {
	t.Helper()
	return "--config.file=" + testenv.WriteFile(t, t.TempDir(), "spillway.yml", `
state: {url: "${REDIS_URL}"}
sources: {jobs: {kind: sidekiq, url: "${REDIS_URL}"}}
notifications: {team: {kind: slack, url: "${SLACK_URL}"}}
`+rest)
}

func TestSimulateHoldsEachQueueToItsThreshold(t *testing.T) {
	trace := "--trace=" + jobTrace(t, 6*time.Minute, map[string]stream{
		"critical":      {time.Second, steady(1)},
		"within_1_hour": {time.Second, func(second int) float64 { return 1000 * during(second, 70, 71) }},
	})
	run := func(policy string) policyFigures {
		return simulateReport(t, nil, trace, "--policy=rate", withSecrets(t, "targets: {worker: {policy: {kind: rate, max_workers: 20, "+policy+"}}}")).Policies[0]
	}
	// The batch can wait, and the critical jobs go first.
	patient := run(`queue_thresholds: {critical: 5s, "within_*": 1h}`)
	if q := patient.Queues; patient.LateRatio > 0 || patient.Pools[0].PeakWorkers > 2 || q[0].Threshold != 5 || q[1].Threshold != 3600 {
		t.Errorf("with thresholds: %+v", patient)
	}
	if urgent := run("latency_threshold: 5s"); urgent.Queues[1].LateRatio < 0.9 || urgent.Pools[0].PeakWorkers < 5 {
		t.Errorf("without: %+v", urgent)
	}
}

const threePools = `
targets:
  worker:
    queues: [default, shared]
    price: 2
    provider: {kind: heroku, app: "${APP}", token: "${HEROKU_API_KEY}"}
    policy: {kind: rate, max_workers: 10}
  mailer:
    queues: [mailers, shared]
    provider: {kind: command, scale: ["${UNSET}"]}
    policy: {kind: rate, max_workers: 10, latency_threshold: 20s}
  spare: {queues: [unused], policy: {kind: step}}
  web: {limiter: api, policy: {kind: rate, min_workers: 2, max_workers: 9}}
`

func threePoolsTrace(t *testing.T) string {
	t.Helper()
	return "--trace=" + jobTrace(t, 5*time.Minute, map[string]stream{
		"default": {time.Second, steady(20)}, "mailers": {3 * time.Second, steady(3)}, "shared": {time.Second, steady(2)}, "orphan": {time.Second, steady(0.1)},
	})
}

func TestSimulateRunsAWholeConfiguration(t *testing.T) {
	flags := []string{withSecrets(t, threePools), threePoolsTrace(t), "--concurrency=10, mailer=2", "--warm-up=2m"}
	r := simulateReport(t, nil, flags...)
	p := r.Policies[0]
	worker, mailer, spare := p.Pools[0], p.Pools[1], p.Pools[2]
	def, mailers, shared := p.Queues[0], p.Queues[1], p.Queues[2]
	// The shared queue is in both pools, in the total once, and held to the shorter threshold.
	if p.Name != "configured" || len(p.Pools) != 3 || worker.Jobs != def.Jobs+shared.Jobs || mailer.Jobs != mailers.Jobs+shared.Jobs ||
		p.Jobs != def.Jobs+mailers.Jobs+shared.Jobs || shared.Threshold != 10 || mailers.Threshold != 20 {
		t.Errorf("the jobs are %+v", p)
	}
	// 22 threads are 3 workers of 10, and 9 are 5 workers of 2.
	if p.LateRatio > 0.01 || worker.WorkerHours < 3*0.049 || mailer.WorkerHours < 5*0.049 || spare.PeakWorkers != 1 || worker.Cost != 2*worker.WorkerHours || mailer.Cost != 0.07*mailer.WorkerHours {
		t.Errorf("the pools are %+v", p)
	}
	if len(r.Unwatched) != 1 || r.Unwatched[0].Jobs == 0 || !strings.Contains(r.Notes[0], "web is left out") {
		t.Errorf("%+v are not watched; notes: %q", r.Unwatched, r.Notes)
	}

	table, _ := runSimulate(t, nil, flags...)
	for _, want := range []string{
		`Pool spare: .* none of its queues`, `watches them: orphan \(\d+ jobs\)`, `(?m)^mailer +fixed \(a pool of \d\) +\d.*% +kept`,
		`(?m)^shared +worker, mailer +10s`, `(?m)^The winner is .* a month\.`, `(?m)^99% +too short to tell`, `at least 10 min of load`,
	} {
		if !regexp.MustCompile(want).MatchString(table) || strings.Contains(table, "targets:") {
			t.Errorf("want %s, and no settings, in:\n%s", want, table)
		}
	}

	alone := simulateReport(t, nil, flags[0], flags[1], "--target=mailer", "--policy=rate")
	if len(alone.Policies[0].Pools) != 1 || len(alone.Unwatched) != 2 {
		t.Errorf("one target: %+v", alone)
	}
}

func TestSimulateKeepsToABudget(t *testing.T) {
	trace := threePoolsTrace(t)
	free := simulateReport(t, nil, trace, withSecrets(t, threePools), "--policy=rate").Policies[0]
	// The web pool has 10 of it, which leaves five workers where seven are needed.
	flags := []string{trace, withSecrets(t, threePools+"budgets: {db: {limit: 35, per_worker: {worker: 5, mailer: 5, web: 5}}}"), "--policy=rate,fixed"}
	r := simulateReport(t, nil, flags...)
	held, fixed := r.Policies[0], r.Policies[1]
	if b := held.Budgets[0]; b.Limit != 25 || b.Peak != 25 || held.Held < 120 || held.LateRatio < 2*free.LateRatio || free.Held > 0 {
		t.Errorf("with the budget %+v\nwithout %+v", held, free)
	}
	if fixed.Budgets[0].Peak <= 25 || fixed.LateRatio > 0.01 || r.Winner.Name != "rate" || !strings.HasPrefix(r.Winner.Summary, "No policy within the budgets") {
		t.Errorf("%+v is over the budget, and the winner is %+v", fixed, r.Winner)
	}
	for range 3 {
		if again := simulateReport(t, nil, flags...); !reflect.DeepEqual(again, r) {
			t.Fatalf("the same flags gave\n%+v\nand\n%+v", r, again)
		}
	}
}

func TestSimulateTellsSourcesApart(t *testing.T) {
	file := "--config.file=" + testenv.WriteFile(t, t.TempDir(), "spillway.yml", `
sources: {old: {kind: sidekiq}, new: {kind: sidekiq}}
targets:
  a: {source: old, queues: [default], policy: {kind: rate, max_workers: 9}}
  b: {source: new, queues: [default], policy: {kind: rate, max_workers: 9}}
`)
	trace := func(queues map[string]stream) string { return "--trace=" + jobTrace(t, 2*time.Minute, queues) }
	p := simulateReport(t, nil, file, "--policy=rate", trace(map[string]stream{"old/default": {time.Second, steady(1)}, "new/default": {time.Second, steady(20)}})).Policies[0]
	if p.Pools[0].PeakWorkers != 1 || p.Pools[1].PeakWorkers < 4 {
		t.Errorf("the pools are %+v", p.Pools)
	}
	for want, flags := range map[string][]string{
		`name it as "old/default"`:        {trace(map[string]stream{"default": {time.Second, steady(1)}})},
		"watches any queue of the load":   {trace(map[string]stream{"other": {time.Second, steady(1)}})},
		"a load that names its queues":    {"--scenario=daily"},
		"a simulated target before the =": {"--boot=c=5s"},
		"TARGET=VALUE":                    {"--price=0,5,a=1"},
		"target b: --concurrency is 0":    {"--concurrency=b=0"},
	} {
		if _, err := runSimulate(t, nil, append(flags, file)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
