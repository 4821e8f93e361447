package rules_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql/parser"
	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/rules"
)

func testFiles(t *testing.T) []string {
	t.Helper()
	files, _ := filepath.Glob("testdata/*_test.yml")
	if len(files) == 0 {
		t.Fatal("no promtool tests")
	}
	return files
}

func TestPromtool(t *testing.T) {
	promtool := testenv.Need(t, "promtool")
	ruleFile := testenv.WriteFile(t, t.TempDir(), "spillway.rules.yml", rules.File())
	if out, err := exec.Command(promtool, "check", "rules", "--lint=all", "--lint-fatal", ruleFile).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	for _, file := range testFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text := regexp.MustCompile(`[./]*spillway.rules.yml`).ReplaceAllString(testenv.ReadFile(t, "rules/"+file), ruleFile)
			if out, err := exec.Command(promtool, "test", "rules", testenv.WriteFile(t, t.TempDir(), "t.yml", text)).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

type promtoolFile struct {
	Every model.Duration `yaml:"evaluation_interval"`
	Tests []promtoolCase
}

type promtoolCase struct {
	Name     string
	Interval model.Duration
	Inputs   []struct{ Series, Values string } `yaml:"input_series"`
	Checks   []struct {
		At    model.Duration `yaml:"eval_time"`
		Alert string         `yaml:"alertname"`
		Want  []struct {
			Labels      map[string]string `yaml:"exp_labels"`
			Annotations map[string]string `yaml:"exp_annotations"`
		} `yaml:"exp_alerts"`
	} `yaml:"alert_rule_test"`
}

// The embedded evaluator runs on Prometheus 3's engine, so this shows both that
// it agrees with a real Prometheus and that the rules hold on either major version.
func TestEvaluatorPassesThePromtoolTests(t *testing.T) {
	for _, path := range testFiles(t) {
		var file promtoolFile
		if err := yaml.Unmarshal([]byte(testenv.ReadFile(t, "rules/"+path)), &file); err != nil {
			t.Fatal(err)
		}
		for _, c := range file.Tests {
			if scrapes, ok := scrapesOf(t, c); ok && c.Interval == file.Every {
				t.Run(filepath.Base(path)+"/"+c.Name, func(t *testing.T) { replay(t, c, scrapes) })
			}
		}
	}
}

// scrapesOf returns a case's input, tick by tick. It is false for a series that
// stops without going stale, which cannot happen to the embedded evaluator.
func scrapesOf(t *testing.T, c promtoolCase) ([][]*dto.MetricFamily, bool) {
	t.Helper()
	var last model.Duration
	for _, check := range c.Checks {
		last = max(last, check.At)
	}
	scrapes := make([][]*dto.MetricFamily, last/max(c.Interval, 1)+1)
	for _, in := range c.Inputs {
		lset, values, err := parser.NewParser(parser.Options{}).ParseSeriesDesc(in.Series + " " + in.Values)
		if err != nil {
			t.Fatal(err)
		}
		var pairs []*dto.LabelPair
		lset.Range(func(l labels.Label) {
			if l.Name != model.MetricNameLabel {
				pairs = append(pairs, &dto.LabelPair{Name: &l.Name, Value: &l.Value})
			}
		})
		live := false
		for i := range scrapes {
			if i >= len(values) || values[i].Omitted {
				if live {
					return nil, false
				}
			} else if live = !value.IsStaleNaN(values[i].Value); live {
				scrapes[i] = append(scrapes[i], &dto.MetricFamily{
					Name:   new(lset.Get(model.MetricNameLabel)),
					Metric: []*dto.Metric{{Label: pairs, Gauge: &dto.Gauge{Value: &values[i].Value}}},
				})
			}
		}
	}
	return scrapes, len(c.Checks) > 0
}

func replay(t *testing.T, c promtoolCase, scrapes [][]*dto.MetricFamily) {
	t.Helper()
	evaluator, err := rules.NewEvaluator(rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	firing := make([][]rules.Alert, len(scrapes))
	for i, scrape := range scrapes {
		if firing[i], err = evaluator.Tick(t.Context(), time.Unix(0, int64(i)*int64(c.Interval)), scrape); err != nil {
			t.Fatal(err)
		}
	}
	for _, check := range c.Checks {
		var got, want []string
		for _, a := range firing[check.At/c.Interval] {
			if a.Labels["alertname"] == check.Alert {
				got = append(got, describe(a.Labels, a.Annotations))
			}
		}
		for _, a := range check.Want {
			want = append(want, describe(a.Labels, a.Annotations))
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s at %s:\n got %v\nwant %v", check.Alert, check.At, got, want)
		}
	}
}

func describe(labelSet, annotations map[string]string) string {
	all := map[string]string{}
	maps.Copy(all, labelSet)
	maps.Copy(all, annotations)
	maps.DeleteFunc(all, func(k, v string) bool { return k == "alertname" || v == "" })
	return fmt.Sprint(all)
}

func TestEveryAlertIsTestedAndExplained(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert               string
				Labels, Annotations map[string]string
			}
		}
	}
	if err := yaml.Unmarshal([]byte(rules.File()), &file); err != nil {
		t.Fatal(err)
	}
	var tests string
	for _, path := range testFiles(t) {
		tests += testenv.ReadFile(t, "rules/"+path)
	}
	runbooks := testenv.ReadFile(t, "docs/runbooks.md")
	for _, group := range file.Groups {
		for _, r := range group.Rules {
			if !strings.Contains(tests, "alertname: "+r.Alert) {
				t.Errorf("%s has no promtool test", r.Alert)
			}
			if r.Labels["severity"] == "" {
				continue
			}
			if r.Annotations["summary"] == "" || r.Annotations["description"] == "" ||
				!strings.HasSuffix(r.Annotations["runbook_url"], "/docs/runbooks.md#"+strings.ToLower(r.Alert)) ||
				!strings.Contains(runbooks, "\n## "+r.Alert+"\n") {
				t.Errorf("%s needs a summary, a description, a runbook_url and a runbook section", r.Alert)
			}
		}
	}
}

func TestOnlyAlertsForPeopleReachPeople(t *testing.T) {
	amtool := testenv.Need(t, "amtool")
	odd := `/etc/a "b" #c: d`
	text := rules.AlertmanagerConfig("https://example.test/webhook", odd)
	var parsed struct {
		Receivers []struct {
			Webhooks []struct {
				URL  string
				HTTP struct{ Authorization map[string]string } `yaml:"http_config"`
			} `yaml:"webhook_configs"`
		}
	}
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	if hook := parsed.Receivers[1].Webhooks[0]; hook.URL != "https://example.test/webhook" || hook.HTTP.Authorization["credentials_file"] != odd {
		t.Errorf("the webhook is %+v", hook)
	}

	config := testenv.WriteFile(t, t.TempDir(), "alertmanager.yml", text)
	for label, want := range map[string]string{
		"spillway_action=scale_up":   "spillway",
		"spillway_action=scale_down": "spillway",
		"spillway_heartbeat=10":      "spillway",
		"severity=critical":          "people",
	} {
		out, err := exec.Command(amtool, "config", "routes", "test", "--config.file="+config, "target=w", label).Output()
		if got := strings.TrimSpace(string(out)); err != nil || got != want {
			t.Errorf("%s goes to %q (%v), want %s", label, got, err, want)
		}
	}
}
