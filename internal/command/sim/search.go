package sim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/spillway/spillway/internal/command/sim/load"
)

// A search looks for settings of the rate policy that keep a promise. It changes on_time
// and min_workers only, since max_workers and the budgets are limits that a person set.
//
// A run through the loop costs many times as much as one without. So the minimums are
// found without it, and every figure that is reported comes from a run with it.
type search struct {
	options  Options
	loads    []load.Load
	progress func(step int, done float64)
	steps    int
	tried    []attempt
}

// An attempt is a run through the loop.
type attempt struct {
	pools []Pool
	Result
}

// floorMargin is the share of the allowed lateness that a search without the loop may use,
// since the loop would grow a little less from a higher minimum.
const floorMargin = 0.75

func (s *search) nextStep(o Options) *runner {
	s.steps++
	return &runner{o, s.loads, func(done float64) { s.progress(s.steps, done) }}
}

func (s *search) jobs() string {
	if s.options.Web {
		return "requests"
	}
	return "jobs"
}

// try runs the pools, unless the same settings have been run.
func (s *search) try(ctx context.Context, pools []Pool) (attempt, error) {
	same := func(a, b Pool) bool { return sameShare(a.OnTime, b.OnTime) && a.MinWorkers == b.MinWorkers }
	for _, a := range s.tried {
		if slices.EqualFunc(a.pools, pools, same) {
			return a, nil
		}
	}
	r := s.nextStep(s.options.with(pools))
	result, err := Run(ctx, Rate, s.loads, r.Options, r.progress)
	if err != nil {
		return attempt{}, err
	}
	s.tried = append(s.tried, attempt{r.Pools, result})
	return s.tried[len(s.tried)-1], nil
}

// aimedAt leaves out the attempts that asked less than the goal. They would keep it only by luck.
func (s *search) aimedAt(goal Options) []attempt {
	return slices.DeleteFunc(slices.Clone(s.tried), func(a attempt) bool {
		return !slices.EqualFunc(a.pools, goal.Pools, func(a, b Pool) bool { return a.OnTime > b.OnTime || sameShare(a.OnTime, b.OnTime) })
	})
}

// best returns the cheapest attempt that keeps the goal or, if none does, the one in which
// the fewest pools miss it, and then the fewest jobs.
func (s *search) best(goal Options) attempt {
	misses := func(a attempt) int {
		return len(slices.DeleteFunc(goal.kept(a.Total), func(kept bool) bool { return kept }))
	}
	return slices.MinFunc(s.aimedAt(goal), func(a, b attempt) int {
		// Among equals, the one that asks for no more than the goal is the least surprising.
		cheaper := cmp.Or(byCost(a.Result, b.Result), slices.CompareFunc(a.pools, b.pools, func(a, b Pool) int { return cmp.Compare(a.OnTime, b.OnTime) }))
		if misses(a)+misses(b) == 0 {
			return cheaper
		}
		return cmp.Or(cmp.Compare(misses(a), misses(b)), cmp.Compare(a.Total.Late, b.Total.Late), cheaper)
	})
}

// cheapestFor returns the settings with which one pool has kept the goal in the fewest
// worker-hours. Those are infinite if it never has.
func (s *search) cheapestFor(goal Options, pool int) (settings Pool, hours float64) {
	hours = math.Inf(1)
	for _, a := range s.aimedAt(goal) {
		if run := a.Total.Pools[pool]; goal.Pools[pool].KeptBy(run) && run.WorkerHours < hours {
			settings, hours = a.pools[pool], run.WorkerHours
		}
	}
	return settings, hours
}

// pursue makes the attempts that could keep a goal which on_time alone has missed. It
// returns what stands in the way of a pool, by its index, where it finds that out.
func (s *search) pursue(ctx context.Context, goal Options) (causes map[int]string, err error) {
	causes = map[int]string{}
	first, err := s.try(ctx, goal.Pools)
	if err != nil || goal.Keeps(first.Total) {
		return causes, err
	}
	missing := goal.with(goal.Pools)
	for i, kept := range goal.kept(first.Total) {
		if p := &missing.Pools[i]; kept {
			p.MaxWorkers = p.MinWorkers // The search leaves its minimum alone.
		} else {
			p.OnTime = 1 - (1-p.OnTime)*floorMargin
		}
	}
	floors, err := s.floors(ctx, missing, &first.Result)
	if err != nil {
		return nil, err
	}

	plan := slices.Clone(goal.Pools)
	for i, kept := range goal.kept(first.Total) {
		run := floors.Total.Pools[i]
		known, hours := s.cheapestFor(goal, i)
		switch {
		case kept:
		case hours <= run.WorkerHours:
			plan[i] = known
		case goal.Pools[i].KeptBy(run):
			plan[i].MinWorkers = run.FirstWorkers
		default:
			if causes[i], err = s.beyondMaximum(ctx, goal, i); err != nil {
				return nil, err
			}
		}
	}
	second, err := s.tryIfAccepted(ctx, goal, plan, causes)
	if err != nil {
		return nil, err
	}

	// Those that still miss get the minimum that would keep the promise with no scaling at all.
	var constant Result
	plan = slices.Clone(second.pools)
	for i, kept := range goal.kept(second.Total) {
		if kept || causes[i] != "" {
			continue
		}
		if constant.Total == nil {
			if constant, err = s.floors(ctx, goal, nil); err != nil {
				return nil, err
			}
		}
		plan[i].MinWorkers = min(max(constant.Total.Pools[i].FirstWorkers, plan[i].MinWorkers+1), plan[i].MaxWorkers)
	}
	_, err = s.tryIfAccepted(ctx, goal, plan, causes)
	return causes, err
}

func (s *search) floors(ctx context.Context, goal Options, earlier *Result) (Result, error) {
	return s.nextStep(goal).byGroup(ctx, func(r *runner, ctx context.Context) (Result, error) { return r.lowestFloors(ctx, earlier) })
}

// tryIfAccepted runs a plan with each minimum as high as the scaler accepts, and notes why it refuses more.
func (s *search) tryIfAccepted(ctx context.Context, goal Options, plan []Pool, causes map[int]string) (attempt, error) {
	accepted := slices.Clone(goal.Pools)
	for i, p := range plan {
		accepted[i] = p
		if err := accepts(accepted, startOf(s.loads[0])); err != nil {
			causes[i] = fmt.Sprintf("it needs min_workers: %d, which the configuration does not allow (%v)", p.MinWorkers, err)
			lowest := goal.Pools[i].MinWorkers
			accepted[i].MinWorkers = lowest + sort.Search(p.MinWorkers-lowest, func(more int) bool {
				accepted[i].MinWorkers = lowest + more + 1
				return accepts(accepted, startOf(s.loads[0])) != nil
			})
		}
	}
	return s.try(ctx, accepted)
}

// beyondMaximum says what would help a pool that misses the goal although it is always at its maximum.
func (s *search) beyondMaximum(ctx context.Context, goal Options, pool int) (string, error) {
	const timesTheMaximum = 16
	larger := goal.with(goal.Pools)
	for i := range larger.Pools {
		if p := &larger.Pools[i]; i == pool {
			p.MinWorkers, p.MaxWorkers = p.MaxWorkers, min(timesTheMaximum*p.MaxWorkers, maxWorkers, maxSlots/p.Concurrency)
		} else {
			p.MinWorkers, p.OnTime = p.MaxWorkers, 0
		}
	}
	result, err := s.floors(ctx, larger, nil)
	if err != nil {
		return "", err
	}
	run, most := result.Total.Pools[pool], goal.Pools[pool].MaxWorkers
	if !goal.Pools[pool].KeptBy(run) {
		return fmt.Sprintf("max_workers is %d, but even a constant pool of %d would miss", most, run.FirstWorkers), nil
	}
	return fmt.Sprintf("max_workers is %d, and it takes a pool of %d", most, run.FirstWorkers), nil
}
