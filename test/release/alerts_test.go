package release_test

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/testenv"
)

// Most of an alert's labels come from its query, so the rule does not show them.
// The promtool cases do, and the tests of rules/ hold the rule file to those.
func alerts(t *testing.T, p product) {
	var present []string
	fixed := p.alertRules(t)
	for _, alert := range p.alertsInCases(t) {
		for _, own := range fixed[alert.name] {
			labels := maps.Clone(alert.labels)
			maps.Copy(labels, own)
			present = append(present, describeAlert(alert.name, labels))
		}
	}
	if p.recording {
		recordList(t, "alerts.txt", "Each alert, with each set of labels that it can have.", present)
		for name := range fixed {
			if len(lost([]string{name}, present)) > 0 {
				t.Errorf("no promtool case has %s fire, so its labels are not known", name)
			}
		}
	}
	expectKept(t, readList(t, "alerts.txt"), present, "SpillwayGone", "SpillwayNoData severity=info", "SpillwayNoData queue")
}

// describeAlert gives the values of the labels that routes and receivers match on.
func describeAlert(name string, labels map[string]string) string {
	words := []string{name}
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		if slices.Contains([]string{"severity", "spillway_action", "policy"}, label) {
			label += "=" + labels[label]
		}
		words = append(words, label)
	}
	return strings.Join(words, " ")
}

// alertRules returns the labels that each rule of the binary's file sets, by the alert's name.
func (p product) alertRules(t *testing.T) map[string][]map[string]string {
	t.Helper()
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert  string
				Labels map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(testenv.Output(t, exec.Command(p.binary, "rules"))), &file))
	rules := map[string][]map[string]string{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				// A template's value is for the cases to say.
				maps.DeleteFunc(rule.Labels, func(_, value string) bool { return strings.Contains(value, "{{") })
				rules[rule.Alert] = append(rules[rule.Alert], rule.Labels)
			}
		}
	}
	return rules
}

type firing struct {
	name   string
	labels map[string]string
}

func (p product) alertsInCases(t *testing.T) []firing {
	t.Helper()
	var all []firing
	paths, _ := filepath.Glob(filepath.Join(p.root, "rules", "testdata", "*_test.yml"))
	for _, path := range paths {
		var file struct {
			Tests []struct {
				Checks []struct {
					Name   string `yaml:"alertname"`
					Alerts []struct {
						Labels map[string]string `yaml:"exp_labels"`
					} `yaml:"exp_alerts"`
				} `yaml:"alert_rule_test"`
			}
		}
		must(t, yaml.Unmarshal([]byte(read(t, path)), &file))
		for _, test := range file.Tests {
			for _, check := range test.Checks {
				for _, alert := range check.Alerts {
					labels := map[string]string{}
					maps.Copy(labels, alert.Labels)
					all = append(all, firing{check.Name, labels})
				}
			}
		}
	}
	return all
}
