package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// A line is one query of a chart.
type line struct {
	legend, expr string
	// color is Grafana's choice if empty. A limit is drawn dashed.
	color string
	limit bool
}

func query(ref, expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId(ref).Datasource(datasource()).Expr(promQL(expr))
}

func fixed(color string) *dashboard.FieldColorBuilder {
	return dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor(color)
}

func chart(title, description, unit string, columns uint32, lines ...line) *timeseries.PanelBuilder {
	p := timeseries.NewPanelBuilder().Title(title).Description(description).Unit(unit).Span(columns).Height(8).
		Min(0).FillOpacity(10).ShowPoints(common.VisibilityModeNever).ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	for i, l := range lines {
		ref := string(rune('A' + i))
		p.WithTarget(query(ref, l.expr).Range().LegendFormat(l.legend))
		var style []dashboard.DynamicConfigValue
		if l.color != "" {
			style = append(style, dashboard.DynamicConfigValue{Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &l.color}})
		}
		if l.limit {
			style = append(style,
				dashboard.DynamicConfigValue{Id: "custom.lineStyle", Value: common.LineStyle{Fill: new(common.LineStyleFillDash), Dash: []float64{10, 10}}},
				dashboard.DynamicConfigValue{Id: "custom.fillOpacity", Value: 0})
		}
		if style != nil {
			p.OverrideByQuery(ref, style)
		}
	}
	return p
}

// figure shows one number as it is now. A missing one never looks like 0.
func figure(title, description, unit, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(description).Unit(unit).Span(4).Height(4).
		WithTarget(query("A", expr).Instant()).NoValue("Unknown").ColorScheme(fixed("text")).Orientation(common.VizOrientationAuto).
		GraphMode(common.BigValueGraphModeNone).ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"}))
}

// trouble is a figure that should be 0.
func trouble(title, description, unit, expr string) *stat.PanelBuilder {
	steps := []dashboard.Threshold{{Color: "text"}, {Value: new(0.0), Color: "green"}, {Value: new(0.001), Color: "red"}}
	return figure(title, description, unit, expr).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdThresholds)).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps))
}

// health puts a gauge that is 1 or 0 into words.
func health(title, description, good, bad, expr string) *stat.PanelBuilder {
	words := dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: map[string]dashboard.ValueMappingResult{
		"1": {Text: &good, Color: new("green")},
		"0": {Text: &bad, Color: new("red")},
	}}
	return figure(title, description, units.Number, expr).Mappings([]dashboard.ValueMapping{{ValueMap: &words}})
}

// timeline draws a bar for as long as each series exists.
func timeline(title, description, none string, columns uint32, l line) *statetimeline.PanelBuilder {
	return statetimeline.NewPanelBuilder().Title(title).Description(description).Unit(units.Number).Span(columns).Height(8).
		WithTarget(query("A", l.expr).Range().LegendFormat(l.legend)).NoValue(none).ColorScheme(fixed(l.color)).
		ShowValue(common.VisibilityModeNever).MergeValues(true).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
}
