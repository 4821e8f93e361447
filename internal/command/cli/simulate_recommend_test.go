package cli_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/testenv"
)

const twoPools = `
poll_interval: 5s
budgets: {db: {limit: 100, per_worker: {worker: 5, "007": 5}}}
targets:
  worker:
    queues: [default, "*: low"]
    price: 0.5
    policy:
      kind: rate
      max_workers: 12
      queue_thresholds: {"*: low": 1h30m, "$${tenant}": 1m}
      long_job: 10m
      schedules: [{days: [mon], from: "00:00", to: "00:02", min_workers: 3}]
  "007": {queues: [mailers], policy: {kind: step, latency_threshold: 1500ms, max_additional_workers: 4, no_data_workers: 2}}
`

// burstyTrace has one burst that no policy can see coming.
func burstyTrace(t *testing.T) string {
	t.Helper()
	return "--trace=" + jobTrace(t, 15*time.Minute, map[string]stream{
		"default": {time.Second, func(second int) float64 { return 8 + 22*during(second, 500, 560) }},
		"a: low":  {time.Second, steady(1)},
		"mailers": {time.Second, steady(2)},
	})
}

// paste puts each policy of the settings in place of its target's.
func paste(t *testing.T, file, settings string) string {
	t.Helper()
	type document struct {
		Targets map[string]map[string]yaml.Node
		Rest    map[string]yaml.Node `yaml:",inline"`
	}
	var into, from document
	if err := yaml.Unmarshal([]byte(file), &into); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(settings), &from); err != nil || len(from.Targets) != len(into.Targets) {
		t.Fatalf("%v:\n%s", err, settings)
	}
	for name, target := range from.Targets {
		into.Targets[name]["policy"] = target["policy"]
	}
	pasted, err := yaml.Marshal(into)
	if err != nil {
		t.Fatal(err)
	}
	return string(pasted)
}

func byName(pools []figures) []figures {
	return slices.SortedFunc(slices.Values(pools), func(a, b figures) int { return strings.Compare(a.Name, b.Name) })
}

func TestPastedSettingsGiveTheRecommendedFigures(t *testing.T) {
	testenv.Slow(t, "seconds for its ticks")
	trace := burstyTrace(t)
	r := simulateReport(t, nil, trace, withSecrets(t, twoPools))
	if len(r.Levels) != 3 || !r.Levels[1].Promised {
		t.Fatalf("the levels are %+v", r.Levels)
	}
	var lower float64
	for _, l := range r.Levels {
		missed := func(p figures) bool { return 1-p.LateRatio < l.OnTime }
		if l.Verdict != "reached" || slices.ContainsFunc(l.Result.Pools, missed) || l.MonthlyCost < lower || math.Abs(l.MonthlyCost-l.Result.Cost/l.Result.Seconds*3600*730) > 1e-6 {
			t.Errorf("%v is %s for %.2f: %q", l.OnTime, l.Verdict, l.MonthlyCost, l.Why)
		}
		lower = l.MonthlyCost
		if again := simulateReport(t, nil, trace, withSecrets(t, paste(t, twoPools, l.Settings)), "--policy=configured").Policies[0]; !reflect.DeepEqual(byName(again.Pools), byName(l.Result.Pools)) {
			t.Errorf("%v: recommended %+v\nbut these settings give %+v\n%s", l.OnTime, l.Result, again, l.Settings)
		}
	}
	// on_time alone does not keep this promise, and the other settings must not be lost.
	settings := r.Levels[1].Settings
	if r.Policies[0].Pools[0].LateRatio < 0.01 || !strings.Contains(settings, "long_job: 10m") || !strings.Contains(settings, "no_data_workers: 2") || !strings.Contains(settings, "days: [mon]") {
		t.Errorf("as configured: %+v; the settings are:\n%s", r.Policies[0], settings)
	}
	if table, _ := runSimulate(t, nil, trace, withSecrets(t, twoPools), "--policy=rate", "--recommend"); !strings.HasSuffix(table, "--on-time.\n\n"+settings) {
		t.Errorf("the table is:\n%s", table)
	}
}

func TestALevelOutOfReachSaysWhy(t *testing.T) {
	testenv.Slow(t, "seconds for its ticks")
	trace := burstyTrace(t)
	for want, change := range map[string][2]string{
		"max_workers is 3, and it takes a pool of 6": {"max_workers: 12", "max_workers: 3"},
		"does not allow (budgets.db":                 {"limit: 100", "limit: 20"},
	} {
		file := withSecrets(t, strings.Replace(twoPools, change[0], change[1], 1))
		r := simulateReport(t, nil, trace, file, "--policy=rate", "--recommend", "--on-time=99.99%")
		if l := r.Levels[1]; l.Verdict != "unreached" || len(l.Why) != 1 || !strings.HasPrefix(l.Why[0], "worker has ") || !strings.Contains(l.Why[0], want) || l.MonthlyCost == 0 {
			t.Errorf("got %s: %q, want %q", l.Verdict, l.Why, want)
		}
		if l := r.Levels[3]; !l.Promised || l.Verdict != "too_short" || l.Settings != "" || !strings.Contains(l.Why[0], "at least 100000 jobs") {
			t.Errorf("the promise is %+v", l)
		}
	}
}

func TestSettingsThatOnlyStepAcceptsStillGiveResults(t *testing.T) {
	file := withSecrets(t, "targets: {worker: {policy: {kind: step, queue_thresholds: {default: 0s}}}}")
	r := simulateReport(t, nil, file, "--trace="+jobTrace(t, time.Minute, map[string]stream{"default": {time.Second, steady(1)}}))
	if r.Policies[0].Name != "step" || r.Levels != nil || !strings.Contains(strings.Join(r.Notes, "\n"), "queue_thresholds[default]") {
		t.Errorf("%+v; notes: %q", r.Levels, r.Notes)
	}
}

func TestTheWinnerIsTheCheapestThatKeepsThePromise(t *testing.T) {
	r := simulateReport(t, nil, burstyTrace(t), "--policy=webhookdb,hpa-busy-70,fixed,latency-band", "--on-time=98%")
	kept := slices.DeleteFunc(slices.Clone(r.Policies), func(p policyFigures) bool { return p.LateRatio > 0.02 })
	slices.SortFunc(kept, func(a, b policyFigures) int { return int(1e6 * (a.Cost - b.Cost)) })
	if len(kept) == 0 || r.Policies[0].Cost >= kept[0].Cost || r.Winner.Name != kept[0].Name || r.Levels != nil {
		t.Errorf("%+v has won among %+v", r.Winner, r.Policies)
	}
}

func TestARecommendationSaysWhatItRestsOn(t *testing.T) {
	testenv.Slow(t, "seconds for its ticks")
	// The load begins far above the minimum, and has no burst.
	trace := "--trace=" + jobTrace(t, 30*time.Minute, map[string]stream{
		"default": {time.Second, func(second int) float64 { return 4 + 26*during(second, 0, 400) }},
		"reports": {time.Second, steady(0.05)},
	})
	file := withSecrets(t, `
poll_interval: 5s
targets:
  worker: {queues: [default], price: 0.5, policy: {kind: rate, max_workers: 12}}
  batch: {queues: [reports], price: 0.5, policy: {kind: rate, max_workers: 2}}
`)
	flags := []string{trace, file, "--policy=rate,fixed", "--recommend", "--boot=20s", "--on-time=95%"}
	r := simulateReport(t, nil, flags...)
	own := r.Levels[0]
	if why := strings.Join(own.Why, "\n"); own.Verdict != "reached" || !strings.Contains(why, "--warm-up 5m") || !strings.Contains(why, "batch has only") {
		t.Errorf("95%% is %s: %s", own.Verdict, why)
	}
	// As configured it misses, but with the settings it is cheaper than any constant pool.
	if r.Policies[0].LateRatio < 0.05 || r.Winner.Name != "rate" || !strings.Contains(r.Winner.Summary, "with the settings below") {
		t.Errorf("%+v has won, although the settings cost %.2f", r.Winner, own.MonthlyCost)
	}
	if len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "defaults of --concurrency.") {
		t.Errorf("the notes are %q", r.Notes)
	}

	warm := simulateReport(t, nil, append(flags, "--warm-up=5m", "--concurrency=5")...)
	if own := warm.Levels[0]; strings.Count(own.Settings, "min_workers: 1\n") != 2 || len(own.Why) != 1 || warm.Notes != nil {
		t.Errorf("after a warm-up: %q, %q\n%s", own.Why, warm.Notes, own.Settings)
	}
}
