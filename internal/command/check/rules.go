package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/rules"
)

const rulesFix = "write the output of spillway rules to a file under rule_files, in place of any older copy, and reload Prometheus"

// A rule is what of one can change a decision. People may add labels of their
// own, and change a severity or a description.
type rule struct {
	name, expr          string
	hold                time.Duration
	action, policy      string
	workers, measuredAt string
}

func newRule[S ~string, M ~map[K]S, K ~string](name, expr string, hold time.Duration, labels, annotations M) rule {
	// Each version of Prometheus prints an expression in its own way.
	if parsed, err := parser.NewParser(parser.Options{}).ParseExpr(expr); err == nil {
		expr = parsed.String()
	}
	return rule{
		name, expr, hold, string(labels["spillway_action"]), string(labels["policy"]),
		string(annotations["workers"]), string(annotations["measured_at"]),
	}
}

// shippedRules returns the rules of this version.
func shippedRules() ([]rule, error) {
	file, errs := rulefmt.Parse([]byte(rules.File()), false, model.UTF8Validation, parser.NewParser(parser.Options{}), slog.New(slog.DiscardHandler))
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	var all []rule
	for _, group := range file.Groups {
		for _, r := range group.Rules {
			all = append(all, newRule(cmp.Or(r.Record, r.Alert), r.Expr, time.Duration(r.For), r.Labels, r.Annotations))
		}
	}
	return all, nil
}

// loadedRules returns the rules of Prometheus that are, or once were, in the rule
// file, and the errors of those that fail. A user's own are left out.
func (p *prometheus) loadedRules(ctx context.Context, shipped []rule) (loaded []rule, failing []string, err error) {
	result, err := p.api.Rules(ctx, nil)
	for _, group := range result.Groups {
		for _, entry := range group.Rules {
			var r rule
			var lastError string
			switch e := entry.(type) {
			case promapi.RecordingRule:
				r, lastError = newRule(e.Name, e.Query, 0, e.Labels, nil), e.LastError
			case promapi.AlertingRule:
				r, lastError = newRule(e.Name, e.Query, time.Duration(e.Duration*float64(time.Second)), e.Labels, e.Annotations), e.LastError
			}
			if strings.HasPrefix(group.Name, "spillway.") || slices.ContainsFunc(shipped, func(s rule) bool { return s.name == r.name }) {
				loaded = append(loaded, r)
				if lastError != "" {
					failing = append(failing, fmt.Sprintf("%s (%s)", r.name, lastError))
				}
			}
		}
	}
	return loaded, failing, err
}

func (p *prometheus) rules(ctx context.Context) error {
	const subject = "prometheus rules"
	shipped, err := shippedRules()
	if err != nil {
		return err
	}
	loaded, failing, err := p.loadedRules(ctx, shipped)
	if err != nil {
		return err
	}

	missing, extra := without(shipped, loaded), without(loaded, shipped)
	switch {
	case len(loaded) == 0:
		p.fail(subject, "Prometheus has none of Spillway's rules", rulesFix)
	case len(missing) > 0:
		p.fail(subject, "these rules are missing, or are not those of this version: "+status.Some(missing), rulesFix)
	case len(extra) > 0:
		p.fail(subject, "these rules are loaded twice, or are not in this version: "+status.Some(extra), rulesFix+"; keep rules of your own in another group")
	case len(failing) > 0:
		p.fail(subject, "these rules fail: "+status.Some(failing), "the usual cause is two series with the same labels: scrape each Spillway once, and drop no label")
	default:
		p.ok(subject, fmt.Sprintf("all %d rules are loaded and current", len(shipped)))
	}
	return nil
}

// without names the rules of a that are left when each of b has cancelled one.
func without(a, b []rule) []string {
	left := map[rule]int{}
	for _, r := range b {
		left[r]++
	}
	var names []string
	for _, r := range a {
		if left[r]--; left[r] < 0 && !slices.Contains(names, r.name) {
			names = append(names, r.name)
		}
	}
	return names
}
