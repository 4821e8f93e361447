package rules

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"

	"github.com/spillway/spillway/internal/testenv"
)

// randomScrapes makes up every metric that the rules read. Values are small, so
// that comparisons go both ways, and now and then one changes or goes missing.
type randomScrapes struct {
	rng    *rand.Rand
	names  []string
	values map[string]float64
}

func (r *randomScrapes) next(policy string) (families []*dto.MetricFamily) {
	for _, name := range r.names {
		if _, ok := r.values[name]; !ok || r.rng.IntN(8) == 0 {
			r.values[name] = []float64{-1, 0, 0, 1, 2, 5, 40}[r.rng.IntN(7)]
		}
		v := r.values[name]
		pairs := []*dto.LabelPair{{Name: new("target"), Value: new("worker")}}
		switch {
		case name == "spillway_target_policy_info":
			pairs = append(pairs, &dto.LabelPair{Name: new("policy"), Value: &policy}, &dto.LabelPair{Name: new("signal"), Value: new("queue")})
		case v < 0:
			continue
		}
		families = append(families, &dto.MetricFamily{Name: &name, Metric: []*dto.Metric{{Label: pairs, Gauge: &dto.Gauge{Value: &v}}}})
	}
	return families
}

// A comparison runs the rules with the evaluator's shortcuts and without them.
type comparison struct {
	t *testing.T
	// nonEmpty counts the results that were compared, by rule.
	nonEmpty map[string]int
}

// tick does what Evaluator.Tick does after its scrape.
func (c comparison) tick(e *Evaluator, now time.Time) {
	c.t.Helper()
	for i, r := range e.rules {
		got, err := e.evaluate(c.t.Context(), r, now)
		want, wantErr := plainQuery(c.t, e, r.Expr, now)
		if err != nil || wantErr != nil {
			c.t.Fatalf("at %s, rule %s: %v; the engine alone says %v", now, r.id, err, wantErr)
		}
		if got, want := spell(got), spell(want); !slices.Equal(got, want) {
			c.t.Fatalf("at %s, rule %s: got %v; the engine alone gives %v", now, r.id, got, want)
		}
		if c.nonEmpty[r.id] += len(got); r.Record != "" {
			e.record(i, r, got, now.UnixMilli())
		}
	}
}

// Random scrapes find combinations that nobody thought of, and the promtool cases
// reach the rules that chance does not.
func TestShortcutsChangeNoResult(t *testing.T) {
	testenv.Slow(t, "thousands of evaluations")
	t.Parallel()
	c, e := comparison{t, map[string]int{}}, newEvaluator(t, Options{})
	scrapes := &randomScrapes{rng: rand.New(rand.NewPCG(1, 2)), values: map[string]float64{}}
	for _, name := range slices.Sorted(maps.Keys(e.db)) {
		if strings.HasPrefix(name, "spillway_") {
			scrapes.names = append(scrapes.names, name)
		}
	}
	for tick := range 300 {
		now := time.Unix(1_700_000_000+4*int64(tick), 0)
		e.scrape(now.UnixMilli(), scrapes.next([]string{"rate", "rate", "step"}[tick/100]))
		c.tick(e, now)
	}
	for _, test := range promtoolCases(t) {
		e := newEvaluator(t, Options{})
		test.replay(t, e, func(now time.Time) { c.tick(e, now) })
	}
	if len(c.nonEmpty) != len(e.rules) {
		t.Errorf("%d rules have %d ids between them", len(e.rules), len(c.nonEmpty))
	}
	for id, n := range c.nonEmpty {
		if n == 0 {
			t.Errorf("the rule %s never had a result, so only nothing was compared with nothing", id)
		}
	}
}

// plainQuery has the engine parse expr, and shows it every sample.
func plainQuery(t *testing.T, e *Evaluator, expr string, at time.Time) (promql.Vector, error) {
	t.Helper()
	q, err := e.engine.NewInstantQuery(t.Context(), &storage.MockQueryable{MockQuerier: &storage.MockQuerier{
		SelectMockFunction: func(sorted bool, _ *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
			return querier{db: e.db}.Select(t.Context(), sorted, nil, matchers...)
		},
	}}, nil, expr, at)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	return q.Exec(t.Context()).Vector()
}

func spell(v promql.Vector) (lines []string) {
	for _, s := range v {
		lines = append(lines, s.Metric.String()+strconv.FormatFloat(s.F, 'g', -1, 64))
	}
	slices.Sort(lines)
	return lines
}
