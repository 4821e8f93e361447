package rules

import (
	"context"
	"errors"
	"fmt"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// Options narrow down the rules that an Evaluator runs, to save time.
type Options struct {
	// Policies lists the policies in use, of "step", "rate" and "limiter".
	// Nil means all.
	Policies []string
	// DecisionsOnly leaves out the alerts for people, and the heartbeat.
	DecisionsOnly bool
	// NoDecisions leaves out all alerts but those for people.
	NoDecisions bool
}

// An Evaluator runs the rule file on Prometheus's own query engine. It has no
// clock: its caller says what time it is. It is not safe for concurrent use.
type Evaluator struct {
	engine *promql.Engine
	parser *preparedParser
	db     database
	rules  []*rule
	key    []byte
}

// scrapeWriter marks the series that come from Tick's metrics. A recording
// rule's series are marked with its index.
const scrapeWriter = -1

// NewEvaluator returns an Evaluator with no history.
func NewEvaluator(opts Options) (*Evaluator, error) {
	rules, err := compile(File(), opts)
	if err != nil {
		return nil, fmt.Errorf("load the rule file: %w", err)
	}
	db := database{}
	for _, r := range rules {
		for name, back := range r.reads {
			if db[name] == nil {
				db[name] = &family{byKey: map[string]*series{}}
			}
			db[name].keep = max(db[name].keep, back.Milliseconds())
			r.inputs = append(r.inputs, db[name])
		}
	}
	prepared := &preparedParser{Parser: parser.NewParser(parser.Options{})}
	engine := promql.NewEngine(promql.EngineOpts{MaxSamples: 50_000_000, Timeout: time.Minute, Parser: prepared})
	return &Evaluator{engine: engine, parser: prepared, db: db, rules: rules}, nil
}

// Tick takes metrics as a scrape at now, runs the rules, and returns the alerts
// that fire. A rule that fails gives an error, and the others still run.
func (e *Evaluator) Tick(ctx context.Context, now time.Time, metrics []*dto.MetricFamily) ([]Alert, error) {
	e.scrape(now.UnixMilli(), metrics)
	var firing []Alert
	var errs []error
	for i, r := range e.rules {
		result, err := e.evaluate(ctx, r, now)
		if err != nil {
			errs = append(errs, fmt.Errorf("rule %s%s: %w", r.Record, r.Alert, err))
		}
		if r.Record != "" {
			e.record(i, r, result, now.UnixMilli())
			continue
		}
		alerts, err := e.alert(ctx, r, result, now)
		firing, errs = append(firing, alerts...), append(errs, err)
	}
	return firing, errors.Join(errs...)
}

// Recorded returns what a selector such as target:spillway_late:seconds finds after
// the last Tick, as the highest value for each target. It is for Spillway's own status
// page: the recording rules may change from one release to the next.
func (e *Evaluator) Recorded(selector string) (map[string]float64, error) {
	matchers, err := e.parser.ParseMetricSelector(selector)
	f := e.db[metricName(matchers)]
	if err != nil || f == nil {
		return nil, err
	}
	byTarget := map[string]float64{}
	for _, s := range f.series {
		target, v := s.labels.Get("target"), s.samples[len(s.samples)-1].v
		if highest, found := byTarget[target]; !value.IsStaleNaN(v) && s.matches(matchers) && (!found || v > highest) {
			byTarget[target] = v
		}
	}
	return byTarget, nil
}

func (e *Evaluator) scrape(at int64, metrics []*dto.MetricFamily) {
	for _, mf := range metrics {
		f := e.db[mf.GetName()]
		if f == nil {
			continue
		}
		for _, m := range mf.GetMetric() {
			e.key = e.key[:0]
			for _, l := range m.GetLabel() {
				e.key = append(append(append(append(e.key, l.GetName()...), 0xff), l.GetValue()...), 0xff)
			}
			v := m.GetGauge().GetValue() + m.GetCounter().GetValue() + m.GetUntyped().GetValue()
			if f.add(e.key, at, v) {
				continue
			}
			b := labels.NewBuilder(labels.FromStrings(nameLabel, mf.GetName()))
			for _, l := range m.GetLabel() {
				b.Set(l.GetName(), l.GetValue())
			}
			f.create(e.key, b.Labels(), scrapeWriter, at, v)
		}
	}
	for _, f := range e.db {
		f.settle(scrapeWriter, at)
	}
}

func (e *Evaluator) record(writer int, r *rule, result promql.Vector, at int64) {
	f := e.db[r.Record]
	for _, s := range result {
		lset := r.relabel(s.Metric, nameLabel, r.Record)
		if e.key = lset.Bytes(e.key); !f.add(e.key, at, s.F) {
			f.create(e.key, lset, writer, at, s.F)
		}
	}
	f.settle(writer, at)
}

// relabel gives a result the rule's labels, and its name under the given label.
func (r *rule) relabel(lset labels.Labels, label, name string) labels.Labels {
	b := labels.NewBuilder(lset).Del(nameLabel)
	for k, v := range r.Labels {
		b.Set(k, v)
	}
	return b.Set(label, name).Labels()
}

// evaluate returns what query would for a rule, with less work.
func (e *Evaluator) evaluate(ctx context.Context, r *rule, now time.Time) (promql.Vector, error) {
	changes := uint64(1)
	for _, f := range r.inputs {
		changes += f.changes
	}
	if r.timeless && changes == r.lastAt {
		return r.last, nil
	}
	if r.prunable {
		if e.parser.next = e.db.prune(r.parsed); e.parser.next == nil {
			return nil, nil
		}
	}
	result, err := e.query(ctx, r.Expr, now)
	if err == nil {
		r.last, r.lastAt = result, changes
	}
	return result, err
}

func (e *Evaluator) query(ctx context.Context, expr string, at time.Time) (promql.Vector, error) {
	q, err := e.engine.NewInstantQuery(ctx, e.db, nil, expr, at)
	e.parser.next = nil
	if err != nil {
		return nil, err
	}
	defer q.Close()
	return q.Exec(ctx).Vector()
}
