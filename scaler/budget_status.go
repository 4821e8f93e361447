package scaler

import (
	"github.com/spillway/spillway/scaler/internal/share"
)

// A BudgetStatus is what a scaler knows of a budget.
type BudgetStatus struct {
	Name  string
	Limit float64
	// Used includes workers that are about to start, or may not have stopped yet. It leaves
	// out the target Unknown, whose count has not been read. That is empty if all have been.
	Used    float64
	Unknown string
	// PerWorker is by target.
	PerWorker map[string]float64
}

// A BudgetHold says that a budget keeps a target below the count that it asks for.
type BudgetHold struct {
	Budget, Reason string
	// Allowed is below the target's count while it gives workers up.
	Wanted, Allowed int
}

// Budgets returns each budget's status, by name. It reads no store and no provider.
func (s *Scaler) Budgets() []BudgetStatus {
	set := budgetSetOf(s.sorted())
	if set == nil {
		return nil
	}
	view, all := set.view(), make([]BudgetStatus, len(set.budgets))
	for i, b := range set.budgets {
		all[i] = BudgetStatus{Name: b.name, Limit: rounded(b.limit), Used: rounded(view.used(b)), Unknown: view.unknownIn(b), PerWorker: map[string]float64{}}
		for member, t := range set.members {
			if b.perWorker[member] > 0 {
				all[i].PerWorker[t.Name] = b.perWorker[member]
			}
		}
	}
	return all
}

func budgetSetOf(targets []*target) *budgetSet {
	for _, t := range targets {
		if t.budgetSet != nil {
			return t.budgetSet
		}
	}
	return nil
}

// holds returns the holds by target. The set may be nil.
func (s *budgetSet) holds() map[string]*BudgetHold {
	if s == nil {
		return nil
	}
	view, holds := s.view(), map[string]*BudgetHold{}
	pools := view.pools()
	for i, got := range view.divide(pools) {
		p := pools[i]
		if wanted := max(p.Wanted, p.Min, p.Workers); got.Allowed < wanted && got.Budget != share.None {
			holds[s.members[i].Name] = &BudgetHold{s.budgets[got.Budget].name, view.explain(i, got), wanted, got.Allowed}
		}
	}
	return holds
}

// shrinkTo returns the count that the rules are asked to bring the target down to, and why.
func (t *target) shrinkTo() (workers int, why string, ok bool) {
	return t.shrinkToGiven(t.current().state, t.budgetSet.holds()[t.Name])
}

func (t *target) shrinkToGiven(st state, h *BudgetHold) (workers int, why string, ok bool) {
	most := t.bounds(st, t.now()).max
	switch {
	case h != nil && h.Allowed < min(st.Workers, most):
		return h.Allowed, h.Reason, true
	case st.Workers > most && st.pinned(t.now()):
		return most, pinReason, true
	case st.Workers > most && st.SetByPin:
		return most, "the pin has ended, and the policy allows no more", true
	}
	return 0, "", false
}
