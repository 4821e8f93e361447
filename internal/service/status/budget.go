package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/scaler"
)

// A Budget is a limit that targets share.
type Budget struct {
	Name    string   `json:"name"`
	Health  Health   `json:"health"`
	Summary string   `json:"summary"`
	Limit   float64  `json:"limit"`
	Used    *float64 `json:"used"`
	// PerWorker is by target.
	PerWorker map[string]float64 `json:"per_worker"`
}

// A BudgetHold says that a budget keeps a target below the count that it asks for.
type BudgetHold struct {
	Budget         string `json:"budget"`
	Reason         string `json:"reason"`
	WantedWorkers  int    `json:"wanted_workers"`
	AllowedWorkers int    `json:"allowed_workers"`
}

func budgetHoldOf(st *scaler.Status) *BudgetHold {
	h := st.BudgetHold
	if h == nil {
		return nil
	}
	return &BudgetHold{h.Budget, h.Reason, h.Wanted, h.Allowed}
}

func (f Facts) budgets() []Budget {
	statuses := make(map[string]*scaler.Status, len(f.Targets))
	for i, st := range f.Targets {
		statuses[st.Name] = &f.Targets[i]
	}
	all := make([]Budget, len(f.Budgets))
	for i, b := range f.Budgets {
		all[i] = describeBudget(b, statuses)
	}
	slices.SortFunc(all, func(a, b Budget) int { return cmp.Or(worseFirst(a.Health, b.Health), strings.Compare(a.Name, b.Name)) })
	return all
}

func describeBudget(b scaler.BudgetStatus, statuses map[string]*scaler.Status) Budget {
	r := Budget{Name: b.Name, Health: OK, Limit: b.Limit, PerWorker: b.PerWorker}
	if b.Unknown != "" {
		r.Health, r.Summary = Warning, fmt.Sprintf("Its use is not known until the count of %s has been read, so none of its targets grows.", b.Unknown)
		return r
	}
	var parts, held, belowMinimum []string
	var byCounts float64
	for _, name := range slices.Sorted(maps.Keys(b.PerWorker)) {
		st := value(statuses[name]) // A reload may have come between the two.
		parts, byCounts = append(parts, fmt.Sprintf("%s %d × %s", name, st.Workers, budgetAmount(b.PerWorker[name]))), byCounts+float64(st.Workers)*b.PerWorker[name]
		if st.BudgetHold != nil && st.BudgetHold.Budget == b.Name {
			if held = append(held, name); st.Workers < st.MinWorkers {
				belowMinimum = append(belowMinimum, name)
			}
		}
	}
	r.Used, r.Summary = &b.Used, fmt.Sprintf("%s of %s in use: %s", budgetAmount(b.Used), budgetAmount(b.Limit), Some(parts))
	if budgetAmount(byCounts) != budgetAmount(b.Used) {
		r.Summary += ", and workers that are starting or stopping"
	}
	switch r.Summary += "."; {
	case b.Used > b.Limit:
		r.Health, r.Summary = Warning, r.Summary+" Someone raised a count or lowered the limit, and none of its targets grows until it fits."
	case len(held) > 0:
		r.Summary += " It holds " + Some(held) + "."
	}
	if len(belowMinimum) > 0 {
		r.Health, r.Summary = Warning, r.Summary+" That leaves "+Some(belowMinimum)+" below a minimum or a pin."
	}
	return r
}

// budgetAmount leaves out the noise of sums such as 3 × 0.1.
func budgetAmount(n float64) string { return strconv.FormatFloat(n, 'g', 12, 64) }

// healthUnderLimits is the health of the load, or worse for a pin or a budget. A late target
// that a budget holds is critical, as one at the maximum is. One that is kept below its minimum,
// or has another count than a person asked for, is a warning.
func (s situation) healthUnderLimits(load verdict) Health {
	switch st := s.status; {
	case load.health == Critical, st.BudgetHold != nil && load.state == Late:
		return Critical
	case st.BudgetHold != nil && st.Workers < st.MinWorkers, st.Pin != nil && st.Workers != st.Pin.Workers:
		return Warning
	}
	return load.health
}

func (s situation) heldByBudget(load verdict) verdict {
	st, h := s.status, s.status.BudgetHold
	lead := s.at("holding at", fmt.Sprintf("and wants %d", h.Wanted))
	if h.Allowed != st.Workers {
		lead = s.at("at", fmt.Sprintf("and is allowed %d", h.Allowed))
	} else if st.Workers < st.MinWorkers {
		lead = s.at("holding at", fmt.Sprintf("below its minimum of %d", st.MinWorkers))
	}
	return verdict{s.healthUnderLimits(load), AtBudget, lead + ": " + h.Reason + "; " + load.sentence + s.waitForLongJob()}
}

func (s situation) waitForLongJob() string {
	if s.rules.longJobHold == nil {
		return ""
	}
	return "; a long job puts off the scale-down by up to " + s.until(*s.rules.longJobHold)
}
