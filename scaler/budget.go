package scaler

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/scaler/internal/share"
)

// A Budget is a target's part in a limit that it shares with every target that has a
// Budget of the same Name. They must agree on Limit and ReleaseDelay.
type Budget struct {
	Name  string
	Limit float64
	// PerWorker is how much of the limit each worker of this target uses.
	PerWorker float64
	// ReleaseDelay is how long a worker still counts after it has been removed.
	ReleaseDelay time.Duration
}

// Validate returns an error that names the first wrong setting.
func (b Budget) Validate() error {
	isAmount := func(n float64) bool { return n > 0 && !math.IsInf(n, 0) }
	switch {
	case !isAmount(b.Limit):
		return setting.Invalid("limit", amount(b.Limit), "a number above 0")
	case !isAmount(b.PerWorker) || b.PerWorker > b.Limit:
		return setting.Invalid("per_worker", amount(b.PerWorker), "a number above 0, and at most the limit of "+amount(b.Limit))
	case b.ReleaseDelay < 0:
		return setting.Invalid("release_delay", b.ReleaseDelay, "0 or more seconds")
	}
	return nil
}

// amount prints a part of a budget without the noise of binary fractions.
func amount(n float64) string { return strconv.FormatFloat(rounded(n), 'f', -1, 64) }

func rounded(n float64) float64 {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 12, 64), 64)
	return n
}

// A budgetSet is the budgets of one configuration, and the targets that have any.
type budgetSet struct {
	budgets []budget
	members []*target
	// shared outlives the configuration.
	shared *budgetCache
}

type budget struct {
	name         string
	limit        float64
	releaseDelay time.Duration
	// perWorker is indexed as the members are.
	perWorker []float64
}

// joinBudgets gives each target that has a budget its budgetSet, and checks that the
// minimums fit.
func joinBudgets(targets map[string]*target, shared *budgetCache, now time.Time) error {
	set := &budgetSet{shared: shared}
	for _, t := range targets {
		if len(t.Budgets) > 0 {
			set.members, t.budgetSet = append(set.members, t), set
		}
	}
	slices.SortFunc(set.members, func(a, b *target) int { return strings.Compare(a.Name, b.Name) })
	for i, t := range set.members {
		for _, part := range t.Budgets {
			if err := set.add(i, part); err != nil {
				return fmt.Errorf("budgets.%s: target %s: %w", part.Name, t.Name, err)
			}
		}
	}
	slices.SortFunc(set.budgets, func(a, b budget) int { return strings.Compare(a.name, b.name) })
	for _, b := range set.budgets {
		if err := cmp.Or(set.checkMinimums(b), set.checkSchedules(b, now)); err != nil {
			return fmt.Errorf("budgets.%s: %w", b.name, err)
		}
	}
	return nil
}

func (s *budgetSet) add(member int, part Budget) error {
	if err := part.Validate(); err != nil {
		return err
	}
	i := slices.IndexFunc(s.budgets, func(b budget) bool { return b.name == part.Name })
	if i < 0 {
		i, s.budgets = len(s.budgets), append(s.budgets, budget{part.Name, part.Limit, part.ReleaseDelay, make([]float64, len(s.members))})
	}
	b := s.budgets[i]
	if b.limit != part.Limit || b.releaseDelay != part.ReleaseDelay {
		return fmt.Errorf("another target gives it the limit %s and the release delay %s", amount(b.limit), b.releaseDelay)
	}
	b.perWorker[member] += part.PerWorker
	return nil
}

// checkMinimums also refuses minimums beside which a pool that may sleep could never wake.
func (s *budgetSet) checkMinimums(b budget) error {
	minimums := make([]int, len(s.members))
	for i, t := range s.members {
		minimums[i] = t.Policy.MinWorkers
		if t.Policy.Kind == policyStep {
			minimums[i] = 1 // The baseline is a person's to set, and is not in the file.
		}
	}
	if err := s.checkFit(b, "the minimums", minimums); err != nil {
		return err
	}
	for i, t := range s.members {
		counts := slices.Clone(minimums)
		counts[i] = max(counts[i], 1)
		if err := s.checkFit(b, "the minimums and one worker of "+t.Name, counts); err != nil {
			return err
		}
	}
	return nil
}

// checkSchedules tries each moment at which a minimum can change.
func (s *budgetSet) checkSchedules(b budget, now time.Time) error {
	var windows []window
	for i, t := range s.members {
		if b.perWorker[i] > 0 {
			windows = append(windows, t.windows...)
		}
	}
	minimums := make([]int, len(s.members))
	for _, at := range boundChanges(windows, now) {
		for i, t := range s.members {
			if minimums[i] = 1; t.Policy.Kind == policyRate {
				minimums[i] = t.policyBounds(state{}, at).min
			}
		}
		if err := s.checkFit(b, "the minimums", minimums); err != nil {
			return fmt.Errorf("with the schedules of %s, %w", at.Format("Mon 2006-01-02 15:04 MST"), err)
		}
	}
	return nil
}

// checkFit returns an error, about the counts by the name what, if they exceed the budget.
func (s *budgetSet) checkFit(b budget, what string, counts []int) error {
	var use float64
	for i, n := range counts {
		use += b.perWorker[i] * float64(n)
	}
	if share.Fits(use, b.limit) {
		return nil
	}
	var parts []string
	for i, n := range counts {
		if n > 0 && b.perWorker[i] > 0 {
			parts = append(parts, fmt.Sprintf("%s %d × %s", s.members[i].Name, n, amount(b.perWorker[i])))
		}
	}
	return fmt.Errorf("%s need %s (%s), and the limit is %s", what, amount(use), strings.Join(parts, ", "), amount(b.limit))
}
