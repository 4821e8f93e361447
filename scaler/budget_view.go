package scaler

import (
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/scaler/internal/share"
)

// A budgetView is all that the shares depend on, at one moment.
type budgetView struct {
	set *budgetSet
	now time.Time
	budgetRecords
	// members is indexed as the set's are.
	members []member
}

type member struct {
	key   string
	state state
	known bool
}

// view reads no store.
func (s *budgetSet) view() budgetView {
	v := budgetView{set: s, now: s.members[0].now(), budgetRecords: s.shared.current()}
	for _, t := range s.members {
		known := t.current()
		if t.mode == Disabled && !known.readAt.IsZero() { // It reads the count, and stores nothing.
			known.state = known.state.observed(known.live, known.readAt, t.Policy)
		}
		v.members = append(v.members, member{known.key, known.state, known.state.CountKnown})
	}
	return v
}

func (t *target) memberIndex() int { return slices.Index(t.budgetSet.members, t) }

// claimed returns the highest count that a member has, or may be about to have.
func (v budgetView) claimed(i int) int {
	st := v.members[i].state
	workers := st.Workers
	if st.Intent != nil {
		workers = max(workers, st.Intent.Workers)
	}
	for _, w := range st.InDoubt {
		workers = max(workers, w.Workers)
	}
	if r, ok := v.ledger.of(v.members[i].key, st); ok {
		workers = max(workers, r.Workers)
	}
	return workers
}

// removedSince counts the workers that have been removed after a time, and says when the last were.
func (st state) removedSince(since time.Time) (workers int, last time.Time) {
	for _, e := range st.History {
		if (e.Kind == string(scaleDown) || e.Kind == "manual_change") && e.To < e.From && e.At.After(since) {
			workers, last = workers+e.From-e.To, e.At
		}
	}
	return workers, last
}

// stopping returns what removed workers may still use of a budget.
func (v budgetView) stopping(b budget) (use float64) {
	for i, m := range v.members {
		if b.releaseDelay > 0 {
			workers, _ := m.state.removedSince(v.now.Add(-b.releaseDelay))
			use += b.perWorker[i] * float64(workers)
		}
	}
	return use
}

func (v budgetView) used(b budget) float64 {
	use := v.stopping(b)
	for i := range v.members {
		use += b.perWorker[i] * float64(v.claimed(i))
	}
	return use
}

// unknownIn returns a target of the budget whose count is not known, or "".
func (v budgetView) unknownIn(b budget) string {
	for i, m := range v.members {
		if b.perWorker[i] > 0 && !m.known {
			return v.set.members[i].Name
		}
	}
	return ""
}

func (v budgetView) pools() []share.Pool {
	pools := make([]share.Pool, len(v.members))
	for i := range pools {
		pools[i] = v.pool(i)
	}
	return pools
}

func (v budgetView) pool(i int) share.Pool {
	t, st := v.set.members[i], v.members[i].state
	workers := st.Workers
	if st.Intent != nil {
		workers = st.Intent.Workers
	}
	p := share.Pool{Workers: workers, Claimed: v.claimed(i), Needed: workers, Wanted: workers, Fixed: true, GrownFor: v.now.Sub(st.LastUp)}
	if held, _ := hold(st, v.now); !v.members[i].known || held != nil && held.Outcome != outcomeBusy {
		return p // It can neither use more nor give any up.
	}
	b := t.bounds(st, v.now)
	if p.Min = min(t.policyBounds(st, v.now).min, b.min); st.pinned(v.now) {
		p.Pinned, p.Needed, p.Wanted = b.min, b.min, b.min
		return p
	}
	d := v.demands[t.Name]
	if !d.fresh(v.now) {
		return p
	}
	p.Wanted, p.Needed, p.Behind, p.Fixed = min(d.Wanted, b.max), min(d.Needed, b.max), d.LatencyRatio, d.Inferred
	if !d.LateSince.IsZero() {
		p.LateFor = v.now.Sub(d.LateSince)
		if removed, at := st.removedSince(d.LateSince); removed > 0 {
			p.LateFor = v.now.Sub(at)
		}
	}
	return p
}

func (v budgetView) divide(pools []share.Pool) []share.Share {
	budgets := make([]share.Budget, len(v.set.budgets))
	for i, b := range v.set.budgets {
		budgets[i] = share.Budget{Limit: b.limit, PerWorker: b.perWorker, Stopping: v.stopping(b), Closed: v.unknownIn(b) != ""}
	}
	return share.Divide(budgets, pools)
}

// explain says why a share is less than its pool asks for.
func (v budgetView) explain(i int, s share.Share) string {
	b := v.set.budgets[s.Budget]
	used, unknown := v.used(b), v.unknownIn(b)
	switch {
	case s.For != share.None:
		return fmt.Sprintf("the budget %s is short, and %s needs it more", b.name, v.set.members[s.For].Name)
	case unknown != "":
		return fmt.Sprintf("the use of the budget %s is not known until the count of %s has been read", b.name, unknown)
	case share.Fits(used+b.perWorker[i]*float64(max(s.Allowed+1-v.claimed(i), 0)), b.limit):
		return fmt.Sprintf("the budget %s has %s of %s in use, and the rest is for a target that needs it more", b.name, amount(used), amount(b.limit))
	}
	return fmt.Sprintf("the budget %s has %s of %s in use, and a worker takes %s", b.name, amount(used), amount(b.limit), amount(b.perWorker[i]))
}
