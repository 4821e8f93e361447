package rules

import (
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// The engine takes microseconds for each node of an expression, even one that
// selects nothing, and at any moment most of the rule file selects nothing. So
// each rule is parsed once, and the engine is given only the branches that can
// have a result.

// A preparedParser hands the engine an expression that is parsed already.
type preparedParser struct {
	parser.Parser
	next parser.Expr
}

func (p *preparedParser) ParseExpr(text string) (parser.Expr, error) {
	if expr := p.next; expr != nil {
		p.next = nil
		return expr, nil
	}
	return p.Parser.ParseExpr(text)
}

// prunable says whether prune knows each part of expr.
func prunable(expr parser.Expr) bool {
	known := true
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch n := node.(type) {
		case *parser.SubqueryExpr:
			known = false
		case *parser.Call:
			// These have a result though an argument is empty.
			known = known && n.Func.Name != "scalar" && n.Func.Name != "info" && !strings.HasPrefix(n.Func.Name, "absent")
		}
		return nil
	})
	return known
}

// prune returns a copy of expr, which the engine may change, without the parts
// that are sure to be empty. It returns nil if all of it is.
func (d database) prune(expr parser.Expr) parser.Expr {
	switch e := expr.(type) {
	case *parser.VectorSelector:
		return d.pruneSelector(e, present(e))
	case *parser.MatrixSelector:
		selector, _ := e.VectorSelector.(*parser.VectorSelector)
		c := *e
		c.VectorSelector = d.pruneSelector(selector, false)
		return unlessNil(c.VectorSelector, &c)
	case *parser.ParenExpr:
		return d.prune(e.Expr)
	case *parser.UnaryExpr:
		c := *e
		c.Expr = d.prune(e.Expr)
		return unlessNil(c.Expr, &c)
	case *parser.AggregateExpr:
		c := *e
		c.Expr, c.Param = d.prune(e.Expr), d.prune(e.Param)
		return unlessNil(c.Expr, &c)
	case *parser.Call:
		c := *e
		c.Args = slices.Clone(e.Args)
		for i, arg := range e.Args {
			if c.Args[i] = d.prune(arg); c.Args[i] == nil {
				return nil
			}
		}
		return &c
	case *parser.BinaryExpr:
		return d.pruneBinary(e)
	}
	return expr // A literal.
}

func (d database) pruneBinary(e *parser.BinaryExpr) parser.Expr {
	if d.filtersAll(e) {
		return nil
	}
	// A rule often ends in "and some_metric", which is quicker to rule out than all before it.
	if selector, ok := e.RHS.(*parser.VectorSelector); ok && e.Op == parser.LAND && d.prune(selector) == nil {
		return nil
	}
	left := d.prune(e.LHS)
	if left == nil && e.Op != parser.LOR {
		return nil
	}
	right := d.prune(e.RHS)
	switch {
	case left == nil:
		return right
	case right == nil && (e.Op == parser.LOR || e.Op == parser.LUNLESS):
		return left
	case right == nil:
		return nil
	}
	c := *e
	c.LHS, c.RHS = left, right
	return &c
}

// filtersAll says whether e is "metric > number" or "metric == number", and no
// series passes. Many rules are behind such a condition.
func (d database) filtersAll(e *parser.BinaryExpr) bool {
	selector, _ := e.LHS.(*parser.VectorSelector)
	number, _ := e.RHS.(*parser.NumberLiteral)
	if selector == nil || number == nil || !present(selector) || e.ReturnBool || e.Op != parser.GTR && e.Op != parser.EQLC {
		return false
	}
	return !slices.ContainsFunc(d[metricName(selector.LabelMatchers)].series, func(s *series) bool {
		v := s.samples[len(s.samples)-1].v
		return e.Op == parser.GTR && v > number.Val || e.Op == parser.EQLC && v == number.Val
	})
}

func present(e *parser.VectorSelector) bool { return e.OriginalOffset == 0 && e.Timestamp == nil }

// pruneSelector looks for a series that matches. One that has gone stale counts
// too, unless liveOnly.
func (d database) pruneSelector(e *parser.VectorSelector, liveOnly bool) parser.Expr {
	for _, s := range d[metricName(e.LabelMatchers)].series {
		if (!liveOnly || !value.IsStaleNaN(s.samples[len(s.samples)-1].v)) && s.matches(e.LabelMatchers) {
			return new(*e)
		}
	}
	return nil
}

func unlessNil(part, whole parser.Expr) parser.Expr {
	if part == nil {
		return nil
	}
	return whole
}

// timeless says whether expr depends only on the present values of what it
// reads, so that its result stands for as long as they do.
func timeless(expr parser.Expr) bool {
	still := true
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch n := node.(type) {
		case *parser.MatrixSelector, *parser.SubqueryExpr:
			still = false
		case *parser.VectorSelector:
			still = still && present(n)
		case *parser.Call:
			_, readsClock := promql.AtModifierUnsafeFunctions[n.Func.Name]
			still = still && !readsClock
		}
		return nil
	})
	return still
}
