package promquery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/spillway/spillway/internal/base/human"
)

// unnamedQueue is the queue of a series that names none.
const unnamedQueue = "default"

var (
	errEmpty = errors.New("the result is empty, which is not taken for 0")
	errStale = errors.New("a sample is stale")
)

// A query is the user's PromQL under one key.
type query struct {
	key, text string
	// ages gives the age of the samples behind each of its selectors. It is empty if there is
	// none. A result cannot tell: it bears the time of the query, from samples up to five minutes old.
	ages string
	// series gives the number of series behind all of them.
	series string
}

// newQuery returns nil for no text.
func newQuery(key, text string) (*query, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	expr, err := parser.NewParser(parser.Options{EnableExperimentalFunctions: true}).ParseExpr(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid PromQL: %w", key, err)
	}
	if t := expr.Type(); t != parser.ValueTypeVector {
		return nil, fmt.Errorf("%s gives a %s: want an instant vector", key, parser.DocumentedType(t))
	}
	var ages []string
	series := "vector(0)"
	parser.Inspect(expr, func(node parser.Node, path []parser.Node) error {
		selector, ok := node.(*parser.VectorSelector)
		if !ok {
			return nil
		}
		// Every series counts in a present value. A range rightly holds series that have ended.
		oldestOrNewest := "max"
		if len(path) > 0 {
			if _, ranged := path[len(path)-1].(*parser.MatrixSelector); ranged {
				oldestOrNewest = "min"
			}
		}
		present := &parser.VectorSelector{Name: selector.Name, LabelMatchers: selector.LabelMatchers}
		ages = append(ages, fmt.Sprintf(`label_replace(%s(time() - timestamp(%s)), "selector", "%d", "", "")`, oldestOrNewest, present, len(ages)))
		series += fmt.Sprintf(" + (count(%s) or vector(0))", present)
		return nil
	})
	return &query{key, text, strings.Join(ages, " or "), series}, nil
}

// values are a query's result, by queue.
type values map[string]float64

// of returns a queue's value, if it has one that can be a count or a time.
func (v values) of(queue string) (value float64, known bool) {
	value, found := v[queue]
	return value, found && value >= 0 && value < 1<<53
}

// count rounds up, so that a fraction of a job is not none.
func (v values) count(queue string) (int64, error) {
	if _, found := v[queue]; !found {
		return 0, fmt.Errorf("there is no series for the queue %.80q, which is not taken for 0", queue)
	}
	value, known := v.of(queue)
	if !known {
		return 0, fmt.Errorf("the queue %.80q has the value %g: want a count of 0 or more", queue, value)
	}
	return int64(math.Ceil(value)), nil
}

// evaluate returns no values for a nil query.
func (s *server) evaluate(ctx context.Context, q *query) (values, error) {
	if q == nil {
		return nil, nil
	}
	byQueue, err := s.valuesOf(ctx, q.text)
	if err == nil && q.ages != "" {
		err = s.checkAges(ctx, q.ages)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", q.key, err)
	}
	return byQueue, nil
}

func (s *server) valuesOf(ctx context.Context, text string) (values, error) {
	vector, err := s.vector(ctx, text)
	if err != nil {
		return nil, err
	} else if len(vector) == 0 {
		return nil, errEmpty
	}
	byQueue := make(values, len(vector))
	for _, sample := range vector {
		name := cmp.Or(string(sample.Metric[model.LabelName(s.queueLabel)]), unnamedQueue)
		if _, twice := byQueue[name]; twice {
			return nil, fmt.Errorf("the queue %.80q has several series: want one for each value of the label %q, as sum by or max by gives", name, s.queueLabel)
		}
		if byQueue[name] = float64(sample.Value); sample.Histogram != nil {
			byQueue[name] = math.NaN()
		}
	}
	return byQueue, nil
}

func (s *server) checkAges(ctx context.Context, text string) error {
	ages, err := s.vector(ctx, text)
	if err != nil {
		return fmt.Errorf("ask for the age of its samples: %w", err)
	} else if len(ages) == 0 {
		return fmt.Errorf("none of its metrics has a present sample, so %w", errEmpty)
	}
	for _, age := range ages {
		if seconds := float64(age.Value); seconds > s.maxAge.Seconds() {
			return fmt.Errorf("%w: it is %s old, and max_age is %s", errStale, human.Seconds(seconds), human.Span(s.maxAge))
		}
	}
	return nil
}
