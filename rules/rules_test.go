package rules_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
