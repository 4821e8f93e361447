package main

import (
	"errors"
	"fmt"
	"image"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/spillway/spillway/internal/testenv/grafanatest"
)

// That each query finds data is tested in test/compose.

func eachDashboard(t *testing.T, check func(*testing.T, grafanatest.Dashboard)) {
	t.Helper()
	for _, d := range grafanatest.Load(t) {
		t.Run(d.UID, func(t *testing.T) { check(t, d) })
	}
}

func TestJSONIsCurrentAndFitsTheSchema(t *testing.T) {
	files, err := render()
	if err != nil {
		t.Fatal(err)
	}
	if committed := grafanatest.Load(t); len(committed) != len(files) {
		t.Errorf("json/ holds %d dashboards, and %d are generated", len(committed), len(files))
	}
	plugins.RegisterDefaultPlugins()
	for path, want := range files {
		if got, err := os.ReadFile(path); err != nil || string(got) != string(want) {
			t.Errorf("%s is out of date (%v): run go generate ./dashboards", path, err)
		}
		var d dashboard.Dashboard //nolint:staticcheck // See board.builder.
		// On success the error is an empty list, not nil.
		err := d.UnmarshalJSONStrict(want)
		if list, isList := errors.AsType[cog.BuildErrors](err); len(list) > 0 || err != nil && !isList {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestVariables(t *testing.T) {
	eachDashboard(t, func(t *testing.T, d grafanatest.Dashboard) {
		if d.Editable || d.UID == "" || len(d.UID) > 40 {
			t.Error("want a dashboard that is not editable, with a uid of at most 40 characters")
		}
		var labels []string
		for _, v := range d.Templating.List {
			labels = append(labels, v.Label)
			const onTimeRangeChange = 2
			switch {
			case v.Type == "datasource" && (v.Name != "datasource" || v.Query != "prometheus"):
				t.Errorf("want a variable named datasource, for Prometheus: %+v", v)
			case v.Type == "query" && (!v.Multi || !v.IncludeAll || v.AllValue != ".+" || v.Refresh != onTimeRangeChange):
				t.Errorf("want a multiple choice with .+ for all, reloaded with the time range: %+v", v)
			}
		}
		if len(labels) != 4 || !slices.Equal(labels[:3], []string{"Data source", "Job", "Instance"}) {
			t.Errorf("the variables are %q", labels)
		}
	})
}

func TestPanelsAreDescribedAndInTheRightUnit(t *testing.T) {
	eachDashboard(t, func(t *testing.T, d grafanatest.Dashboard) {
		for _, p := range d.Panels {
			if p.Type == "row" {
				continue
			}
			if p.Title == "" || p.Description == "" || len(p.Targets) == 0 || p.Datasource.UID != "${datasource}" {
				t.Errorf("want a title, a description, a query and the chosen data source: %+v", p)
			}
			for _, q := range p.Targets {
				if want := unitsFor(q.Expr); !slices.Contains(want, p.FieldConfig.Defaults.Unit) {
					t.Errorf("%s: the unit is %q, and %s wants one of %q", p.Title, p.FieldConfig.Defaults.Unit, q.Expr, want)
				}
			}
		}
	})
}

// unitsFor works out from a query's metrics and operators what it may be shown in.
func unitsFor(expr string) []string {
	switch has := func(s string) bool { return strings.Contains(expr, s) }; {
	case has(" bool "):
		return []string{"short"}
	case has(" / "), has("_ratio{") && has("on_time"):
		return []string{"percentunit"}
	case has("60 * "):
		return []string{"opm"}
	case has("rate("), has("_per_second{"):
		return []string{"ops", "reqps"}
	case has("_seconds{"):
		return []string{"s"}
	}
	return []string{"short", "none"}
}

func TestPanelsTileTheGrid(t *testing.T) {
	eachDashboard(t, func(t *testing.T, d grafanatest.Dashboard) {
		const columns = 24
		areas, ids := map[image.Rectangle]string{}, map[int]bool{}
		covered, height := 0, 0
		for _, p := range d.Panels {
			if p.ID == 0 || ids[p.ID] {
				t.Errorf("%s has the id %d, which is not its own", p.Title, p.ID)
			}
			g := p.GridPos
			area := image.Rect(g.X, g.Y, g.X+g.W, g.Y+g.H)
			if area.Empty() || area.Max.X > columns {
				t.Errorf("%s is at %v, off the grid", p.Title, area)
			}
			for other, title := range areas {
				if area.Overlaps(other) {
					t.Errorf("%s overlaps %s", p.Title, title)
				}
			}
			areas[area], ids[p.ID] = p.Title, true
			covered, height = covered+g.W*g.H, max(height, area.Max.Y)
		}
		if covered != columns*height {
			t.Errorf("the panels cover %d cells of %d", covered, columns*height)
		}
	})
}

func TestQueries(t *testing.T) {
	eachDashboard(t, func(t *testing.T, d grafanatest.Dashboard) {
		for _, q := range d.Queries() {
			if q.Datasource != (grafanatest.Datasource{Type: "prometheus", UID: "${datasource}"}) {
				t.Errorf("%s does not use the chosen data source", q.Name)
			}
			for _, fault := range lint(d, q) {
				t.Errorf("%s: %s: %s", q.Name, fault, q.Expr)
			}
		}
	})
}

func TestLintFindsFaults(t *testing.T) {
	d := grafanatest.Load(t)[0]
	for expr, want := range map[string]string{
		`sum(`:           "parse error",
		`up{job="$job"}`: "does not match instance",
		`x_total{job=~"$job", instance=~"$instance"}`:           "outside rate",
		`rate(x_total{job=~"$job", instance=~"$instance"}[5m])`: "$__rate_interval",
		`up{job=~"$job", instance=~"$instance", x=~"$missing"}`: "unknown variable",
	} {
		if got := strings.Join(lint(d, grafanatest.Query{Expr: expr}), "; "); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", expr, got, want)
		}
	}
}

// lint applies the rules of Grafana's dashboard-linter that concern PromQL.
func lint(d grafanatest.Dashboard, q grafanatest.Query) (faults []string) {
	text := d.Expand(q.Expr, map[string]string{"job": "JOB", "instance": "INSTANCE"})
	if strings.Contains(strings.ReplaceAll(text, "$1", ""), "$") {
		faults = append(faults, "it has an unknown variable")
	}
	if strings.Count(q.Expr, "[") != strings.Count(q.Expr, "[$__rate_interval]") {
		faults = append(faults, "a range is not $__rate_interval")
	}
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
	if err != nil {
		return append(faults, err.Error())
	}
	parser.Inspect(expr, func(node parser.Node, path []parser.Node) error {
		selector, ok := node.(*parser.VectorSelector)
		// The rules' alerts have no job or instance.
		if !ok || selector.Name == "ALERTS" || q.Kind == "variable" {
			return nil
		}
		for _, label := range []string{"job", "instance"} {
			if !strings.Contains(selector.String(), fmt.Sprintf("%s=~%q", label, strings.ToUpper(label))) {
				faults = append(faults, selector.Name+" does not match "+label)
			}
		}
		isRate := func(n parser.Node) bool { call, ok := n.(*parser.Call); return ok && call.Func.Name == "rate" }
		if strings.HasSuffix(selector.Name, "_total") != slices.ContainsFunc(path, isRate) {
			faults = append(faults, selector.Name+" is a counter outside rate(), or a gauge inside it")
		}
		return nil
	})
	return faults
}
