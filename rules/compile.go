package rules

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

const nameLabel = model.MetricNameLabel

// A rule is one recording or alerting rule, with its state.
type rule struct {
	rulefmt.Rule
	// reads gives how far back the rule looks in each metric, and inputs are those metrics.
	reads  map[string]time.Duration
	inputs []*family
	// since gives when each of its alerts began to hold.
	since map[string]time.Time
	// id is the same in every evaluator that has the rule.
	id string

	parsed             parser.Expr
	prunable, timeless bool
	// last is the result from when the changes to what it reads came to lastAt.
	last   promql.Vector
	lastAt uint64
}

// compile parses a rule file, and returns the rules that the options need in
// the order to run them.
func compile(file string, opts Options) ([]*rule, error) {
	p := parser.NewParser(parser.Options{})
	groups, errs := rulefmt.Parse([]byte(file), false, model.UTF8Validation, p, slog.New(slog.DiscardHandler))
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	var all []*rule
	for _, group := range groups.Groups {
		for _, r := range group.Rules {
			if policy := r.Labels["policy"]; policy != "" && opts.Policies != nil && !slices.Contains(opts.Policies, policy) {
				continue
			}
			if opts.DecisionsOnly && r.Alert != "" && (r.Labels["severity"] != "" || r.Alert == "SpillwayHeartbeat") {
				continue
			}
			if opts.NoDecisions && r.Alert != "" && r.Labels["severity"] == "" {
				continue
			}
			expr, err := p.ParseExpr(r.Expr)
			if err != nil {
				return nil, fmt.Errorf("rule %s%s: %w", r.Record, r.Alert, err)
			}
			all = append(all, &rule{
				Rule: r, id: fmt.Sprint(r.Record, r.Alert, " ", r.Labels["policy"], " ", r.Labels["spillway_action"], r.Labels["reason"]),
				reads: reads(expr), parsed: expr, prunable: prunable(expr), timeless: timeless(expr),
			})
		}
	}
	return neededByAlerts(all), nil
}

func reads(expr parser.Expr) map[string]time.Duration {
	reach := map[string]time.Duration{}
	parser.Inspect(expr, func(node parser.Node, path []parser.Node) error {
		selector, ok := node.(*parser.VectorSelector)
		if !ok {
			return nil
		}
		back := selector.OriginalOffset
		for _, outer := range path {
			switch outer := outer.(type) {
			case *parser.MatrixSelector:
				back += outer.Range
			case *parser.SubqueryExpr:
				back += outer.Range + outer.OriginalOffset
			}
		}
		name := metricName(selector.LabelMatchers)
		reach[name] = max(reach[name], back)
		return nil
	})
	return reach
}

// neededByAlerts drops the recording rules that no alert depends on.
func neededByAlerts(all []*rule) []*rule {
	needed := map[string]bool{}
	for before := -1; before != len(needed); {
		before = len(needed)
		for _, r := range all {
			if r.Alert != "" || needed[r.Record] {
				for name := range r.reads {
					needed[name] = true
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(r *rule) bool { return r.Alert == "" && !needed[r.Record] })
}
