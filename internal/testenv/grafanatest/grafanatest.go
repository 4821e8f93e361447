// Package grafanatest reads the committed dashboards, and stands in for what
// Grafana does to their queries.
package grafanatest

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

// A Dashboard holds the fields that tests look at.
type Dashboard struct {
	UID         string
	Editable    bool
	Panels      []Panel
	Templating  struct{ List []Variable }
	Annotations struct {
		List []struct {
			Name, Expr, TextFormat string
			Datasource             Datasource
		}
	}
}

// A Datasource refers to a data source.
type Datasource struct{ Type, UID string }

// A Variable is a drop-down list.
type Variable struct {
	Type, Name, Label, Query, AllValue string
	Multi, IncludeAll                  bool
	Refresh                            int
	Datasource                         Datasource
}

// A Panel is a panel or the title of a row.
type Panel struct {
	ID                       int
	Type, Title, Description string
	Datasource               Datasource
	GridPos                  struct{ X, Y, W, H int }
	FieldConfig              struct{ Defaults struct{ Unit string } }
	Targets                  []struct {
		Expr, LegendFormat string
		Instant            bool
		Datasource         Datasource
	}
}

// Load returns every dashboard.
func Load(t testing.TB) []Dashboard {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(testenv.Root(), "dashboards", "json", "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no dashboards: %v", err)
	}
	all := make([]Dashboard, len(files))
	for i, file := range files {
		if err := json.Unmarshal([]byte(testenv.ReadFile(t, "dashboards/json/"+filepath.Base(file))), &all[i]); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
	}
	return all
}

// A Query is one that Grafana would send.
type Query struct {
	// Kind is panel, annotation or variable.
	Kind, Name string
	// Expr still holds variables.
	Expr    string
	Instant bool
	// Labels are those that Grafana takes from the result.
	Labels     []string
	Datasource Datasource
}

var (
	labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	placeholder = regexp.MustCompile(`{{(\w+)}}`)
)

// Queries returns the queries of every panel, annotation and variable.
func (d Dashboard) Queries() []Query {
	var all []Query
	for _, p := range d.Panels {
		for _, q := range p.Targets {
			all = append(all, Query{"panel", p.Title, q.Expr, q.Instant, labelsIn(q.LegendFormat), q.Datasource})
		}
	}
	for _, a := range d.Annotations.List {
		all = append(all, Query{"annotation", a.Name, a.Expr, false, labelsIn(a.TextFormat), a.Datasource})
	}
	for _, v := range d.Templating.List {
		if v.Type != "query" {
			continue
		}
		q := Query{Kind: "variable", Name: v.Name, Datasource: v.Datasource}
		if parts := labelValues.FindStringSubmatch(v.Query); parts != nil {
			q.Expr, q.Labels = parts[1], parts[2:]
		}
		all = append(all, q)
	}
	return all
}

func labelsIn(format string) (labels []string) {
	for _, match := range placeholder.FindAllStringSubmatch(format, -1) {
		labels = append(labels, match[1])
	}
	return labels
}

// RateInterval is $__rate_interval at a scrape interval of a second.
const RateInterval = "4s"

// Expand fills in the variables of expr: each as chosen, or else as "All".
func (d Dashboard) Expand(expr string, chosen map[string]string) string {
	pairs := []string{"$__rate_interval", RateInterval}
	for _, v := range d.Templating.List {
		value, ok := chosen[v.Name]
		if !ok {
			value = v.AllValue
		}
		pairs = append(pairs, "$"+v.Name, value)
	}
	return strings.NewReplacer(pairs...).Replace(expr)
}
