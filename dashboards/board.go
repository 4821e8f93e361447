package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// A board is a dashboard about targets or about limiters.
type board struct {
	uid, title, description string
	// subject is the label that picks what to look at, and subjects the series
	// that have its values.
	subject, subjects string
	// scraped is a series that every job and instance of interest has.
	scraped string
	events  []event
	rows    []row
}

// A row's panels fill lines of 24 columns, from the left.
type row struct {
	title  string
	panels []panel
}

type panel = cog.Builder[dashboard.Panel]

// An event is an annotation. The value of its query is its time, in
// milliseconds, so it is drawn where it happened at any zoom.
type event struct {
	name, color, expr string
}

func datasource() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
}

// promQL spells out the shorthand for the dashboard's variables in a selector.
func promQL(expr string) string {
	const scraped = `job=~"$job", instance=~"$instance"`
	return strings.NewReplacer(
		"@scraped", scraped,
		"@target", scraped+`, target=~"$target"`,
		"@limiter", scraped+`, limiter=~"$limiter"`,
	).Replace(expr)
}

//nolint:staticcheck // The classic format is deprecated in the SDK, but is the one that every Grafana loads.
func (b board) builder() *dashboard.DashboardBuilder {
	d := dashboard.NewDashboardBuilder(b.title).Uid(b.uid).Description(b.description).Tags([]string{"spillway"}).
		Readonly().Time("now-15m", "now").Refresh("5s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("Spillway").Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{"spillway"}).KeepTime(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(variable("job", b.scraped)).
		WithVariable(variable("instance", b.scraped+`{job=~"$job"}`)).
		WithVariable(variable(b.subject, b.subjects+"{@scraped}"))
	for _, e := range b.events {
		d.Annotation(dashboard.NewAnnotationQueryBuilder().Name(e.name).IconColor(e.color).Datasource(datasource()).
			Expr(promQL(e.expr)).UseValueForTime(true).Step("1s").TitleFormat(e.name).TextFormat("{{" + b.subject + "}}"))
	}
	var id uint32
	for _, r := range b.rows {
		id++
		d.WithRow(dashboard.NewRowBuilder(r.title).Id(id))
		for _, p := range r.panels {
			id++
			d.WithPanel(placed{p, id})
		}
	}
	return d
}

func variable(label, series string) *dashboard.QueryVariableBuilder {
	query := "label_values(" + promQL(series) + ", " + label + ")"
	return dashboard.NewQueryVariableBuilder(label).Label(strings.ToUpper(label[:1]) + label[1:]).Datasource(datasource()).
		Query(dashboard.StringOrMap{String: &query}).Refresh(dashboard.VariableRefreshOnTimeRangeChanged).
		Sort(dashboard.VariableSortAlphabeticalAsc).Multi(true).IncludeAll(true).AllValue(".+").
		Current(dashboard.VariableOption{
			Text:  dashboard.StringOrArrayOfString{ArrayOfString: []string{"All"}},
			Value: dashboard.StringOrArrayOfString{ArrayOfString: []string{"$__all"}},
		})
}

// placed gives a panel of any type its id and data source.
type placed struct {
	panel
	id uint32
}

func (p placed) Build() (dashboard.Panel, error) {
	built, err := p.panel.Build()
	built.Id, built.Datasource = &p.id, new(datasource())
	return built, err
}
