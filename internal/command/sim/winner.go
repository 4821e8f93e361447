package sim

import (
	"cmp"
	"slices"
)

// Winner returns the cheapest result that keeps every promise or, if none does, the one with
// the fewest late jobs. One that goes over a budget wins only if all do. A tie goes to the first.
func (o Options) Winner(results []Result) Result {
	within := slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return slices.ContainsFunc(o.BudgetUses(r), BudgetUse.Exceeded) })
	if len(within) > 0 {
		results = within
	}
	if kept := slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return !o.Keeps(r.Total) }); len(kept) > 0 {
		return slices.MinFunc(kept, byCost)
	}
	return slices.MinFunc(results, func(a, b Result) int { return cmp.Or(cmp.Compare(a.Total.Late, b.Total.Late), byCost(a, b)) })
}

func byCost(a, b Result) int {
	return cmp.Or(cmp.Compare(a.Total.Cost, b.Total.Cost), cmp.Compare(a.Total.WorkerHours, b.Total.WorkerHours))
}
