package scaler_test

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/scaler"
)

// A pair is two rate targets in a budget of 50: a worker of "w" takes 10, and one of "x" takes 5.
type pair struct {
	*fixture
	other   *pool
	targets []scaler.Target
}

func budgeted(name string, p scaler.Provider, perWorker float64) scaler.Target {
	policy := scaler.DefaultPolicy("rate")
	policy.MaxWorkers = 20
	return scaler.Target{Name: name, Pool: "test", Provider: p, Policy: policy,
		Budgets: []scaler.Budget{{Name: "db", Limit: 50, PerWorker: perWorker, ReleaseDelay: 30 * time.Second}}}
}

func newPair(t *testing.T, w, x int, tweaks ...func(*pair)) *pair {
	t.Helper()
	p := &pair{fixture: newFixture(t, w, ratePolicy(1, 20)), other: &pool{count: x}}
	p.targets = []scaler.Target{budgeted("w", p.pool, 10), budgeted("x", p.other, 5)}
	for _, tweak := range tweaks {
		tweak(p)
	}
	p.Scaler = p.replica()
	return p
}

func (p *pair) replica() *scaler.Scaler {
	p.t.Helper()
	s := scaler.New(p.opts)
	if err := s.SetTargets(p.targets); err != nil {
		p.t.Fatal(err)
	}
	s.Sync(p.t.Context())
	return s
}

// scale sends s a decision for a target's present revision.
func scale(ctx context.Context, s *scaler.Scaler, target, action string, count int) scaler.Result {
	labels := map[string]string{"target": target, "spillway_action": action}
	for _, st := range s.Status() {
		if st.Name == target {
			labels["revision"] = strconv.FormatInt(st.Revision, 10)
		}
	}
	return s.Handle(ctx, labels, workers(count))
}

func (p *pair) expect(target, action string, count int, outcome scaler.Outcome, w, x int) {
	p.t.Helper()
	if got := scale(p.t.Context(), p.Scaler, target, action, count); got.Outcome != outcome || p.pool.count != w || p.other.count != x {
		p.t.Fatalf("got %s (%s) and %d and %d workers, want %s and %d and %d", got.Outcome, got.Reason, p.pool.count, p.other.count, outcome, w, x)
	}
}

func demandAlert(target string, wanted, needed int, ratio string, at time.Time) (labels, annotations map[string]string) {
	return map[string]string{"target": target, "spillway_action": "report_demand", "wanted": strconv.Itoa(wanted), "needed": strconv.Itoa(needed)},
		map[string]string{"latency_ratio": ratio, "measured_at": strconv.FormatInt(at.Unix(), 10)}
}

func (p *pair) demand(s *scaler.Scaler, target string, wanted, needed int, ratio string) {
	p.t.Helper()
	labels, annotations := demandAlert(target, wanted, needed, ratio, p.now)
	if got := s.Handle(p.t.Context(), labels, annotations); got.Outcome != "demand" {
		p.t.Fatalf("the demand gave %+v", got)
	}
}

func lastEvent(st scaler.Status) scaler.Event { return st.History[len(st.History)-1] }

func TestBudgetHoldsATarget(t *testing.T) {
	p := newPair(t, 1, 3)
	p.expect("w", scaleUp, 9, "applied", 3, 3)
	if e := lastEvent(p.status()); !strings.HasSuffix(e.Reason, "; wanted 9, capped by the budget db") {
		t.Errorf("the event is %+v", e)
	}
	reads := p.pool.reads + p.other.reads
	for range 3 {
		p.expect("w", scaleUp, 9, "over_budget", 3, 3)
	}
	const why = "the budget db has 45 of 50 in use, and a worker takes 10"
	st := p.replica().Status()[0]
	if e := lastEvent(st); len(st.History) != 2 || e.Kind != "budget_hold" || e.Reason != "wanted 9, but "+why {
		t.Errorf("the history is %+v", st.History)
	}
	if h := st.BudgetHold; h == nil || *h != (scaler.BudgetHold{Budget: "db", Reason: why, Wanted: 9, Allowed: 3}) {
		t.Errorf("another replica sees the hold %+v", h)
	}
	if more := p.pool.reads + p.other.reads - reads; more != 2 { // The other replica's.
		t.Errorf("the refusals cost %d reads", more-2)
	}
	p.expect("x", scaleUp, 9, "applied", 3, 4)
	if p.wait(3 * time.Minute); p.status().BudgetHold != nil {
		t.Errorf("the hold outlasts the demand: %+v", p.status().BudgetHold)
	}
}

func TestRemovedWorkersCountUntilTheyHaveStopped(t *testing.T) {
	p := newPair(t, 4, 2)
	p.expect("w", scaleDown, 2, "applied", 2, 2)
	p.wait(29 * time.Second)
	p.expect("x", scaleUp, 6, "over_budget", 2, 2)
	p.wait(time.Second)
	p.expect("x", scaleUp, 6, "applied", 2, 6)
}

func TestWhatIsFreeGoesToTheFurthestBehind(t *testing.T) {
	p := newPair(t, 1, 2)
	other := p.replica()
	p.demand(other, "w", 9, 9, "1.5")
	p.demand(other, "x", 9, 9, "4")
	p.expect("w", scaleUp, 9, "over_budget", 1, 2)
	if h := p.status().BudgetHold; h == nil || !strings.HasSuffix(h.Reason, "the rest is for a target that needs it more") {
		t.Errorf("the hold is %+v", h)
	}
	p.expect("x", scaleUp, 9, "applied", 1, 8)
}

func TestHeadroomIsGivenUp(t *testing.T) {
	p := newPair(t, 4, 2)
	p.demand(p.Scaler, "w", 4, 2, "0.1")
	p.demand(p.Scaler, "x", 4, 4, "3")
	if h := p.status().BudgetHold; h == nil || h.Allowed != 3 {
		t.Fatalf("the hold is %+v", h)
	}
	if p.wait(time.Second); p.pool.count != 4 {
		t.Fatal("the pool shrank without an alert")
	}
	p.expect("w", scaleDown, 3, "applied", 3, 2)
	if e := lastEvent(p.status()); e.Reason != "the budget db is short, and x needs it more" {
		t.Errorf("the event is %+v", e)
	}
	p.wait(30 * time.Second)
	p.expect("w", scaleUp, 4, "over_budget", 3, 2)
	p.expect("x", scaleUp, 4, "applied", 3, 4)
}

func TestAPersonMayExceedABudget(t *testing.T) {
	p := newPair(t, 1, 1)
	p.other.count = 12 // No Sync has noticed it.
	p.expect("w", scaleUp, 2, "over_budget", 1, 12)
	p.demand(p.Scaler, "w", 2, 2, "9")
	p.demand(p.Scaler, "x", 12, 1, "0")
	if b, x := p.Budgets()[0], p.Status()[1]; b.Used != 70 || x.BudgetHold != nil {
		t.Errorf("the budget is %+v, and x's hold %+v", b, x.BudgetHold)
	}
}

func TestNeighboursAreReadWithinTheirRateLimit(t *testing.T) {
	p := newPair(t, 1, 1, func(p *pair) { p.targets[1].Refresh = time.Minute })
	before := p.other.reads
	for count := 2; count <= 4; count++ {
		p.expect("w", scaleUp, count, "applied", count, 1)
	}
	if reads := p.other.reads - before; reads != 1 {
		t.Errorf("three scale-ups read the neighbour %d times", reads)
	}
}

func TestAnUnknownCountIsNotZero(t *testing.T) {
	p := newPair(t, 1, 8, func(p *pair) { p.other.readErr = errors.New("down") })
	p.expect("w", scaleUp, 2, "over_budget", 1, 8)
	if h := p.status().BudgetHold; h == nil || !strings.Contains(h.Reason, "the count of x") || p.Budgets()[0].Unknown != "x" {
		t.Errorf("the hold is %+v", h)
	}
}

func TestBadDemands(t *testing.T) {
	p := newPair(t, 1, 1)
	for _, c := range []struct {
		target, ratio string
		age           time.Duration
		want          scaler.Outcome
	}{{"w", "NaN", 0, "invalid"}, {"w", "", 0, "invalid"}, {"y", "1", 0, "unknown_target"}, {"w", "2", 3 * time.Minute, "old_evidence"}} {
		labels, annotations := demandAlert(c.target, 9, 9, c.ratio, p.now.Add(-c.age))
		if got := p.Handle(t.Context(), labels, annotations); got.Outcome != c.want || p.status().BudgetHold != nil {
			t.Errorf("%+v gave %+v", c, got)
		}
	}
}

func TestMinimumsMustFit(t *testing.T) {
	type schedules = []scaler.Schedule
	weekdays := scaler.Schedule{Days: []string{"mon-fri"}, From: "08:00", To: "18:00", MinWorkers: new(4)}
	for name, c := range map[string]struct {
		minW, minX int
		w, x       schedules
		want       string
	}{
		"they just fit":     {minW: 4, minX: 2},
		"they do not":       {minW: 4, minX: 3, want: "budgets.db: the minimums need 55 (w 4 × 10, x 3 × 5), and the limit is 50"},
		"one can not wake":  {minW: 5, want: "the minimums and one worker of x need 55"},
		"schedules apart":   {w: schedules{weekdays}, x: schedules{{From: "18:00", To: "08:00", MinWorkers: new(9)}}},
		"schedules at once": {w: schedules{weekdays}, x: schedules{{Days: []string{"wed"}, From: "17:00", MinWorkers: new(3)}}, want: "of Wed 2026-03-04 17:00 UTC, the minimums need 55"},
		"only in summer": {w: schedules{weekdays}, x: schedules{{From: "18:00", To: "20:00", TimeZone: "Europe/London", MinWorkers: new(3)}},
			want: "Mon 2026-03-30 18:00 BST"},
		"years ahead":     {w: schedules{weekdays}, x: schedules{{Dates: []string{"2031-11-28"}, MinWorkers: new(3)}}, want: "Fri 2031-11-28 08:00"},
		"in the past":     {w: schedules{weekdays}, x: schedules{{Dates: []string{"2025-11-28"}, MinWorkers: new(3)}}},
		"a lower maximum": {minX: 3, w: schedules{weekdays}, x: schedules{{From: "08:00", To: "18:00", MaxWorkers: new(2)}}},
		"that ends early": {minX: 3, w: schedules{weekdays}, x: schedules{{From: "08:00", To: "17:00", MaxWorkers: new(2)}}, want: "Mon 2026-03-02 17:00"},
	} {
		w, x := budgeted("w", &pool{}, 10), budgeted("x", &pool{}, 5)
		w.Policy.MinWorkers, w.Policy.Schedules, x.Policy.MinWorkers, x.Policy.Schedules = c.minW, c.w, c.minX, c.x
		s := scaler.New(scaler.Options{Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC) }})
		if err := s.SetTargets([]scaler.Target{w, x}); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
