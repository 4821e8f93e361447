package rules

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/template"
)

// An Alert is a firing alert, as Prometheus would send it.
type Alert struct {
	Labels      map[string]string
	Annotations map[string]string
}

// alert follows an alerting rule's results, and returns those that have lasted
// for its "for".
func (e *Evaluator) alert(ctx context.Context, r *rule, result promql.Vector, now time.Time) ([]Alert, error) {
	before := r.since
	r.since = make(map[string]time.Time, len(result))
	var firing []Alert
	for _, s := range result {
		lset := r.relabel(s.Metric, model.AlertNameLabel, r.Alert)
		e.key = lset.Bytes(e.key)
		since, ok := before[string(e.key)]
		if !ok {
			since = now
		}
		r.since[string(e.key)] = since
		if now.Sub(since) < time.Duration(r.For) {
			continue
		}
		annotations, err := e.annotate(ctx, r, s, now)
		if err != nil {
			return firing, fmt.Errorf("rule %s: %w", r.Alert, err)
		}
		firing = append(firing, Alert{Labels: lset.Map(), Annotations: annotations})
	}
	return firing, nil
}

// Pending returns the names of the alerts that hold at the time of the last Tick, but have not
// yet lasted for their "for". Like Recorded, it is for Spillway's own commands.
func (e *Evaluator) Pending(tickedAt time.Time) (names []string) {
	for _, r := range e.rules {
		for _, since := range r.since {
			if tickedAt.Sub(since) < time.Duration(r.For) {
				names = append(names, r.Alert)
				break
			}
		}
	}
	return names
}

func (e *Evaluator) annotate(ctx context.Context, r *rule, s promql.Sample, now time.Time) (map[string]string, error) {
	data := template.AlertTemplateData(s.Metric.Map(), nil, "", s)
	annotations := make(map[string]string, len(r.Annotations))
	for name, text := range r.Annotations {
		if strings.Contains(text, "{{") {
			var err error
			text, err = template.NewTemplateExpander(ctx, "{{$labels := .Labels}}{{$value := .Value}}"+text,
				name, data, model.TimeFromUnixNano(now.UnixNano()), e.query, nil, nil).Expand()
			if err != nil {
				return nil, err
			}
		}
		if text != "" {
			annotations[name] = text
		}
	}
	return annotations, nil
}
