package sim

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/scaler"
)

// A BudgetUse is the most of a budget that the pools' counts came to in a run.
// Only a baseline can go over the limit, since it does not know of it.
type BudgetUse struct {
	Name        string
	Limit, Peak float64
}

// Exceeded says whether the run went over the limit.
func (b BudgetUse) Exceeded() bool { return b.Peak > b.Limit*(1+1e-9) }

// BudgetUses returns those of a result, in the order of their names.
func (o Options) BudgetUses(result Result) (uses []BudgetUse) {
	limits, perWorker := map[string]float64{}, map[string]map[int]float64{}
	for i, p := range o.AllPools() {
		for _, b := range p.Budgets {
			if perWorker[b.Name] == nil {
				perWorker[b.Name] = map[int]float64{}
			}
			limits[b.Name], perWorker[b.Name][i] = b.Limit, b.PerWorker
		}
	}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		use := BudgetUse{Name: name, Limit: limits[name]}
		for _, run := range result.ByLoad {
			use.Peak = max(use.Peak, peakUse(run, perWorker[name]))
		}
		uses = append(uses, use)
	}
	return uses
}

// peakUse takes what a worker uses, by the index of its pool.
func peakUse(run *world.Outcome, perWorker map[int]float64) (peak float64) {
	type change struct {
		at time.Duration
		by float64
	}
	var changes []change
	for i, each := range perWorker {
		workers := run.Pools[i].FirstWorkers
		changes = append(changes, change{-1, each * float64(workers)})
		for _, a := range run.Pools[i].Actions {
			changes, workers = append(changes, change{a.At, each * float64(a.Workers-workers)}), a.Workers
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.by, b.by)) })
	var used float64
	for _, c := range changes {
		used += c.by
		peak = max(peak, used)
	}
	return peak
}

// accepts returns why the scaler would refuse the pools under the rate policy, as for
// minimums that do not fit in a budget.
func accepts(pools []Pool, now time.Time) error {
	var targets []scaler.Target
	for _, p := range pools {
		targets = append(targets, p.target(p.Policy(Rate)))
	}
	return newScaler(func() time.Time { return now }).SetTargets(targets)
}
