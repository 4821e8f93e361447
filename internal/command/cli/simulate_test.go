package cli_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/command/cli"
	"github.com/spillway/spillway/internal/testenv"
)

func simulate(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status = cli.Run(t.Context(), cli.Process{Args: append([]string{"simulate"}, args...), Stdout: &out, Stderr: &errs})
	return status, out.String(), errs.String()
}

type simulatedPolicy struct {
	Name        string
	LateRatio   float64 `json:"late_ratio"`
	WorkerHours float64 `json:"worker_hours"`
	Actions     []struct {
		AtSeconds float64 `json:"at_seconds"`
		Workers   int
	}
}

func simulateJSON(t *testing.T, args ...string) []simulatedPolicy {
	t.Helper()
	status, stdout, stderr := simulate(t, append(args, "--output=json")...)
	var result struct{ Policies []simulatedPolicy }
	if err := json.Unmarshal([]byte(stdout), &result); status != 0 || err != nil {
		t.Fatalf("status %d, %v: %s%s", status, err, stdout, stderr)
	}
	return result.Policies
}

// burstTrace is a quiet minute, and then one of 40 jobs a second.
func burstTrace(t *testing.T, name string) string {
	t.Helper()
	return "--trace=" + testenv.WriteFile(t, t.TempDir(), name, "time,jobs\n2024-03-04T09:00:00Z,60\n2024-03-04T09:01:00Z,2400\n")
}

func TestSimulateCountsFromTheTracesStart(t *testing.T) {
	var names []string
	policies := simulateJSON(t, burstTrace(t, "t.csv"))
	for _, p := range policies {
		names = append(names, p.Name)
	}
	if !slices.Equal(names, []string{"rate", "webhookdb", "hpa", "latency-band", "fixed", "hpa-busy", "hpa-busy-70"}) {
		t.Fatalf("the policies are %v", names)
	}
	if first := policies[0].Actions[0]; first.AtSeconds <= 60 || first.AtSeconds > 70 || first.Workers < 6 {
		t.Errorf("the first change is %+v", first)
	}
}

func TestSimulateTakesThePoolFromItsFlags(t *testing.T) {
	fixed := []string{burstTrace(t, "t.csv"), "--policy=rate", "--min-workers=3", "--max-workers=3", "--job-spread=0", "--boot=0"}
	// 3 workers finish 15 jobs a second, so all are late but for the first 6 and the last 10 seconds.
	for flag, late := range map[string]float64{"--seed=2": 0.71, "--concurrency=20": 0, "--job-duration=0.25": 0, "--latency-threshold=1m": 0} {
		p := simulateJSON(t, append(fixed, flag)...)[0]
		if math.Abs(p.LateRatio-late) > 0.03 || math.Abs(p.WorkerHours-0.1) > 1e-9 || p.Actions == nil || len(p.Actions) > 0 {
			t.Errorf("%s: %+v", flag, p)
		}
	}
}

func TestSimulateTakesATargetFromTheConfiguration(t *testing.T) {
	file := "--config.file=" + testenv.WriteFile(t, t.TempDir(), "spillway.yml", `
sources:
  jobs: {kind: sidekiq, url: "${UNSET_REDIS_URL}"}
targets:
  steps: {source: jobs, policy: {kind: step, alert_interval: 10s, max_additional_workers: 3}}
  hours:
    source: jobs
    policy: {kind: rate, max_workers: 6, schedules: [{days: [mon], from: "09:00", to: "10:00", min_workers: 4}]}
`)
	for flags, want := range map[string][]int{
		"--target=steps":                 {2, 3, 4},
		"--target=steps --min-workers=2": {3, 4, 5},
		"--target=hours":                 {4, 6},
		"--target=hours --max-workers=5": {4, 5},
	} {
		var got []int
		for _, a := range simulateJSON(t, append(strings.Fields(flags), file, burstTrace(t, "t.csv"))...)[0].Actions {
			got = append(got, a.Workers)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: the pool went to %v, want %v", flags, got, want)
		}
	}
	if status, _, stderr := simulate(t, file); status != 1 || !strings.Contains(stderr, "steps") || !strings.Contains(stderr, "--target") {
		t.Errorf("with two targets and no choice: %d, %s", status, stderr)
	}
}

func TestSimulateReplaysAWebLoad(t *testing.T) {
	file := "--config.file=" + testenv.WriteFile(t, t.TempDir(), "spillway.yml", `
targets:
  web: {limiter: api, policy: {kind: rate, max_workers: 2}}
  jobs: {}
`)
	policies := simulateJSON(t, file, "--target=web", burstTrace(t, "t.csv"))
	if rate := policies[0]; len(policies) != 2 || len(rate.Actions) != 1 || rate.Actions[0].Workers != 2 || rate.LateRatio < 0.1 || policies[1].Name != "fixed" {
		t.Errorf("40 requests a second, for at most two processes that serve 20: %+v", policies)
	}
	// One process refuses about half of the 2400.
	_, stdout, stderr := simulate(t, "--web", "--max-workers=1", "--policy=fixed", burstTrace(t, "t.csv"))
	if !regexp.MustCompile(`(?s)2460 requests.*REFUSED\nfixed .* 1[123]\d\d\n$`).MatchString(stdout) {
		t.Errorf("the table is:\n%s%s", stdout, stderr)
	}
	if status, _, stderr := simulate(t, file, "--target=jobs", "--web"); status != 1 || !strings.Contains(stderr, "not a limiter") {
		t.Errorf("--web with a target of queues: %d, %s", status, stderr)
	}
}

func TestSimulateWritesATableAndAPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	_, stdout, stderr := simulate(t, burstTrace(t, "<script>.csv"), "--policy=HPA,webhookdb", "--min-workers=20", "--price=3", "--html", path)
	if !regexp.MustCompile(`(?m)^webhookdb +0\.0% +0s +0\.67 +2\.00 +0 +0 +0$`).MatchString(stdout) {
		t.Errorf("the table is:\n%s%s", stdout, stderr)
	}
	page, err := os.ReadFile(path)
	if err != nil || strings.Count(string(page), `<polyline class="hpa"`) != 2 || !strings.Contains(string(page), "&lt;script&gt;.csv") {
		t.Errorf("%v:\n%s", err, page)
	}
	if found := regexp.MustCompile(`<script|src=|href=|url\(|NaN|Inf|ZgotmplZ`).Find(page); found != nil {
		t.Errorf("the page holds %s", found)
	}
}

func TestSimulateNamesWhatIsWrong(t *testing.T) {
	for flags, want := range map[string]string{
		"--policy=keda":                  "latency-band",
		"--scenario=weekly":              "daily, bursts",
		"--job-duration=0":               "--job-duration is 0s",
		"--job-spread=NaN":               "--job-spread",
		"--boot=soon":                    "--boot",
		"--concurrency=0":                "--concurrency is 0",
		"--min-workers=30":               "--max-workers, which is 20",
		"--on-time=100%":                 "below 100%",
		"--warm-up=2h":                   "less than the load's length",
		"--web --policy=hpa":             "rate, step, fixed",
		"--web --drain-timeout=1m":       "no jobs to wait for",
		"--price=-1":                     "--price",
		"--trace=absent.csv":             "absent.csv",
		"--trace=a.csv --scenario=daily": "only one of",
		"--prometheus.query=up":          "need --prometheus.url",
		"--prometheus.url=localhost --prometheus.query=up": "must look like http://",
	} {
		if status, stdout, stderr := simulate(t, strings.Fields(flags)...); status != 1 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %q; want %q", flags, status, stderr, want)
		}
	}
}
