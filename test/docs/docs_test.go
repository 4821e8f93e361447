// Package docs_test holds the manual to the product.
package docs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/cli"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/schematest"
)

// files returns the text of the files that match, by their path from the root.
func files(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := fs.Glob(os.DirFS(testenv.Root()), pattern)
		if len(paths) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			texts[path] = testenv.ReadFile(t, path)
		}
	}
	return texts
}

func manual(t *testing.T) map[string]string {
	return files(t, "README.md", "docs/*.md", "docs/*/*.md")
}

// find returns the first group of each match.
func find(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func mentions(t *testing.T, page string, names ...string) {
	t.Helper()
	if len(names) == 0 {
		t.Errorf("nothing to look for in %s", page)
	}
	text := testenv.ReadFile(t, "docs/"+page)
	for _, name := range names {
		if !strings.Contains(text, "`"+name+"`") {
			t.Errorf("docs/%s does not mention `%s`", page, name)
		}
	}
}

// build does all that starting Spillway does with a file, short of connecting.
func build(text string) error {
	env := setting.Env{"HEROKU_API_KEY": "t", "HEROKU_APP_NAME": "a", "HEROKU_API_URL": "http://127.0.0.1:1"}
	for _, name := range find(`\$\{(\w+)`, text) {
		env[name] = "redis://127.0.0.1:1"
		if strings.Contains(name, "SLACK") || strings.Contains(name, "PAGER") {
			env[name] = "http://127.0.0.1:1"
		} else if !strings.Contains(name, "REDIS") {
			env[name] = "postgres://127.0.0.1:1"
		}
	}
	cfg, err := config.Parse([]byte(text), env, kinds.Builtin())
	if err != nil {
		return err
	}
	_, _, err = cfg.State()
	_, receiverErr := cfg.Receivers()
	errs := []error{err, receiverErr}
	for _, s := range cfg.Sources {
		_, err := kinds.Builtin().NewSource(s.Kind, s.Settings)
		errs = append(errs, err)
	}
	for _, target := range cfg.Targets {
		_, err := kinds.Builtin().NewProvider(target.Provider.Kind, target.Provider.Settings, slog.New(slog.DiscardHandler))
		// The programs that an example names are the reader's.
		if !target.Provider.LogsOnly && !errors.Is(err, exec.ErrNotFound) && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func TestExamplesLoad(t *testing.T) {
	t.Setenv("KUBECONFIG", testenv.WriteFile(t, t.TempDir(), "kubeconfig", `
current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
`))
	validate := schematest.Validator(t, kinds.Builtin())
	for path, text := range manual(t) {
		for _, example := range find("(?s)```yaml\n(.*?)```", text) {
			switch key, _, _ := strings.Cut(example, ":"); key {
			case "groups": // Prometheus's; test/e2e runs it.
				continue
			case "policy", "provider":
				example = "targets:\n  w:\n    " + strings.ReplaceAll(example, "\n", "\n    ")
			case "targets":
				example = "sources: {jobs: {kind: sidekiq}}\n" + example
			}
			if err := errors.Join(build(example), validate(example)); err != nil {
				t.Errorf("%s: %v, in\n%s", path, err, example)
			}
		}
	}
}

// keys asks the product which keys it takes at the place of %s.
func keys(t *testing.T, file string) []string {
	t.Helper()
	_, list, ok := strings.Cut(fmt.Sprint(build(fmt.Sprintf(file, "zzzzzzzz: 1"))), "want one of ")
	if !ok {
		t.Fatalf("no list of keys for %s", file)
	}
	return strings.Split(list, ", ")
}

func TestEverySettingIsDocumented(t *testing.T) {
	for _, file := range []string{"%s", "{state: {%s}, targets: {w: {}}}", "targets: {w: {%s}}"} {
		mentions(t, "configuration.md", keys(t, file)...)
	}
	mentions(t, "notifications.md", keys(t, "{targets: {w: {}}, notifications: {n: {%s}}}")...)
	mentions(t, "policies.md", keys(t, "targets: {w: {policy: {%s}}}")...)
	mentions(t, "policies.md", keys(t, "targets: {w: {policy: {schedules: [{%s}]}}}")...)
	mentions(t, "budgets.md", keys(t, "{targets: {w: {}}, budgets: {b: {%s}}}")...)
	for kind := range kinds.Builtin().Sources {
		mentions(t, "sources/"+kind+".md", append(keys(t, "sources: {s: {kind: "+kind+", %s}}"), kind)...)
	}
	for kind, description := range kinds.Builtin().Providers {
		if description.LogsOnly {
			continue
		}
		mentions(t, "providers/"+kind+".md", append(keys(t, "targets: {w: {provider: {kind: "+kind+", %s}}}"), kind)...)
	}
	for _, name := range config.Variables() {
		if strings.HasPrefix(name, "SPILLWAY_") {
			mentions(t, "configuration.md", name)
		} else {
			mentions(t, "webhookdb.md", name)
		}
	}
}

func TestEveryKindHasARow(t *testing.T) {
	page := testenv.ReadFile(t, "docs/kinds.md")
	for folder, registered := range map[string][]string{
		"sources":   slices.Sorted(maps.Keys(kinds.Builtin().Sources)),
		"providers": slices.Sorted(maps.Keys(kinds.Builtin().Providers)),
	} {
		// A row begins with a link to the kind's page. A kind may have one for each of its drivers.
		rows := find(`(?m)^\| \[\S+\]\(`+folder+`/(\w+)\.md\)`, page)
		slices.Sort(rows)
		if rows = slices.Compact(rows); !slices.Equal(rows, registered) {
			t.Errorf("docs/kinds.md has rows for the %s %v, want %v", folder, rows, registered)
		}
	}
}

func TestMetricsAndOutcomes(t *testing.T) {
	known := []string{"spillway_build_info"}
	for _, code := range files(t, "exporter/metrics.go", "exporter/estimate.go", "scaler/metrics.go", "scaler/policy.go", "internal/service/app/app.go", "internal/service/*/metrics.go") {
		known = append(known, find(`"(spillway_\w+)"`, code)...)
	}
	mentions(t, "metrics.md", known...)

	limiter, err := overload.New(overload.Config{TargetLatency: time.Second, Observe: true})
	if err != nil {
		t.Fatal(err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(limiter)
	families, _ := registry.Gather()
	for _, family := range families {
		known = append(known, family.GetName())
		mentions(t, "overload.md", family.GetName())
	}

	for path, text := range files(t, "dashboards/json/*.json") {
		for _, name := range find(`(spillway_target_\w+)`, text) {
			if !slices.Contains(known, name) {
				t.Errorf("%s queries %s, which is no metric", path, name)
			}
		}
	}

	notMetrics := []string{"spillway_action", "spillway_heartbeat", "spillway_state", "spillway_token"}
	for path, text := range manual(t) {
		for _, name := range find("`(spillway_[a-z0-9_]+[a-z])[`{]", text) {
			if !slices.Contains(known, name) && !slices.Contains(notMetrics, name) {
				t.Errorf("%s names %s, which is no metric", path, name)
			}
		}
	}
	mentions(t, "metrics.md", find(`Outcome = "(\w+)"`, testenv.ReadFile(t, "scaler/decision.go"))...)
}

func TestCommandsAndFlags(t *testing.T) {
	var help strings.Builder
	cli.Run(t.Context(), cli.Process{Args: []string{"--help"}, Stdout: &help, Stderr: &help})
	for _, command := range find(`(?m)^([\w-]+) \[<(?:flags|receiver)>\]`, help.String()) {
		mentions(t, "configuration.md", "spillway "+command)
		var usage strings.Builder
		cli.Run(t.Context(), cli.Process{Args: []string{command, "--help"}, Stdout: &usage, Stderr: &usage})
		for path, text := range manual(t) {
			for _, line := range find("spillway "+command+"( (?:[^`\n\\\\]|\\\\\n)*)", text) {
				for _, flag := range find(` --([\w.-]+)`, line) {
					if !regexp.MustCompile(`--(\[no-\])?` + regexp.QuoteMeta(flag) + `[=\s]`).MatchString(usage.String()) {
						t.Errorf("%s: spillway %s has no --%s", path, command, flag)
					}
				}
			}
		}
	}
}

func TestLinks(t *testing.T) {
	pages := manual(t)
	for path, text := range pages {
		for _, link := range find(`\]\(([^):]+)\)`, text) {
			file, anchor, _ := strings.Cut(link, "#")
			if file = filepath.Join(filepath.Dir(path), file); strings.HasPrefix(link, "#") {
				file = path
			}
			_, err := os.Stat(filepath.Join(testenv.Root(), file))
			found := slices.ContainsFunc(find(`(?m)^#+ (.*)`, pages[file]), func(heading string) bool {
				return anchor == strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
			})
			if err != nil || anchor != "" && !found {
				t.Errorf("%s: the link %s leads nowhere", path, link)
			}
		}
		index, link := "README.md", path
		if folder := filepath.Dir(path); strings.HasPrefix(folder, "docs/") {
			index, link = folder+".md", strings.TrimPrefix(path, "docs/")
		}
		if path != index && !strings.Contains(pages[index], "("+link+")") {
			t.Errorf("%s does not list %s", index, path)
		}
	}
}
