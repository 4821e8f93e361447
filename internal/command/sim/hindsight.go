package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/command/sim/world"
)

// The baselines that have settings are run with many, and shown with those that
// turn out best on this very load. No user could choose as well beforehand.

// errBeaten ends a run that can no longer be the best.
var errBeaten = errors.New("another run is better")

// bestHPA returns the run of the HPA on queue length that has the fewest late jobs.
func (r *runner) bestHPA(ctx context.Context) (Result, error) {
	var best Result
	lengths := []int{5, 10, 25, 50, 100}
	for i, length := range lengths {
		c := contender{
			policy: HPA, tuning: fmt.Sprintf("%d jobs a worker", length),
			control: steer(func(p Pool) controller { return newHPA(p.bounds(), length, 0, hpaWindow) }),
		}
		if i > 0 {
			c.beaten = func(late int64, _ float64) bool { return late > best.Total.Late }
		}
		result, err := r.part(i, len(lengths)).replay(ctx, c)
		if errors.Is(err, errBeaten) {
			continue
		} else if err != nil {
			return Result{}, err
		}
		if i == 0 || fewerLate(result.Total, best.Total) {
			best = result
		}
	}
	return best, nil
}

func busyHPA(policy string, percent, length int, window time.Duration) contender {
	return contender{
		policy: policy, tuning: fmt.Sprintf("%d%% busy, %d jobs a worker, %.0f min", percent, length, window.Minutes()),
		control: steer(func(p Pool) controller { return newHPA(p.bounds(), length, float64(percent)/100, window) }),
	}
}

// bestBusyHPA returns the cheapest run that keeps the promise or, if none does, the
// one with the fewest late jobs.
func (r *runner) bestBusyHPA(ctx context.Context) (Result, error) {
	var contenders []contender
	for _, window := range []time.Duration{5 * time.Minute, time.Minute, 15 * time.Minute, time.Hour} {
		for percent := 90; percent >= 30; percent -= 10 {
			for _, length := range []int{100, 25, 10} {
				contenders = append(contenders, busyHPA(HPABusy, percent, length, window))
			}
		}
	}
	var best Result
	for i, c := range contenders {
		// Late jobs and worker-hours only rise in the course of a run, so most can be ended early.
		switch {
		case i == 0:
		case r.Keeps(best.Total):
			allowed := r.lateAllowed(best.Total)
			c.beaten = func(late int64, hours float64) bool { return hours > best.Total.WorkerHours || float64(late) > allowed }
		default:
			c.beaten = func(late int64, _ float64) bool { return late > best.Total.Late }
		}
		result, err := r.part(i, len(contenders)).replay(ctx, c)
		if errors.Is(err, errBeaten) {
			continue
		} else if err != nil {
			return Result{}, err
		}
		if i == 0 || r.better(result.Total, best.Total) {
			best = result
		}
	}
	return best, nil
}

// bestFixed returns the smallest constant pools that keep the promise, or else the largest.
func (r *runner) bestFixed(ctx context.Context) (Result, error) {
	result, err := r.lowestFloors(ctx, nil)
	for i := range result.Tunings {
		result.Tunings[i] = fmt.Sprintf("a pool of %d", result.Total.Pools[i].FirstWorkers)
	}
	return result, err
}

// lowestFloors returns the run with the lowest count under each pool that keeps the
// promise, or else with its maximum. Those counts are its FirstWorkers. Above them the
// pools do as they did in an earlier run, if one is given.
func (r *runner) lowestFloors(ctx context.Context, earlier *Result) (Result, error) {
	pools := r.AllPools()
	floors, tries := map[string]int{}, 1
	for _, p := range pools {
		floors[p.Name] = p.MaxWorkers
		tries += bits.Len(uint(p.MaxWorkers - p.MinWorkers))
	}
	c := contender{policy: Fixed, workers: func(p Pool) int { return floors[p.Name] }, control: repeat(earlier, r.Tick)}
	best, err := r.part(0, tries).replay(ctx, c)
	if err != nil {
		return Result{}, err
	}
	// A pool that misses at its maximum stays there. No other may come to miss.
	kept := r.kept(best.Total)
	if allowed := r.lateAllowed(best.Total); r.Keeps(best.Total) {
		c.beaten = func(late int64, _ float64) bool { return float64(late) > allowed }
	}
	try := 1
	for i, p := range pools {
		for low, high := p.MinWorkers, p.MaxWorkers-1; kept[i] && low <= high; try++ {
			floors[p.Name] = (low + high) / 2
			result, err := r.part(try, tries).replay(ctx, c)
			switch {
			case err != nil && !errors.Is(err, errBeaten):
				return Result{}, err
			case err == nil && slices.Equal(r.kept(result.Total), kept):
				best, high = result, floors[p.Name]-1
			default:
				low = floors[p.Name] + 1
			}
			floors[p.Name] = high + 1
		}
	}
	return best, nil
}

// lateAllowed returns the most late jobs with which all pools could keep their promises.
func (o Options) lateAllowed(run *world.Outcome) (jobs float64) {
	for i, p := range o.AllPools() {
		jobs += p.lateAllowed(run.Pools[i])
	}
	return jobs
}

// kept says of each pool whether it kept its promise.
func (o Options) kept(run *world.Outcome) (kept []bool) {
	for i, p := range o.AllPools() {
		kept = append(kept, p.KeptBy(run.Pools[i]))
	}
	return kept
}

// Keeps says whether a run kept the promise of every pool.
func (o Options) Keeps(run *world.Outcome) bool { return !slices.Contains(o.kept(run), false) }

func (o Options) better(a, b *world.Outcome) bool {
	switch keepsA, keepsB := o.Keeps(a), o.Keeps(b); {
	case keepsA && keepsB:
		return a.WorkerHours < b.WorkerHours
	case keepsA != keepsB:
		return keepsA
	}
	return fewerLate(a, b)
}

func fewerLate(a, b *world.Outcome) bool {
	return cmp.Or(cmp.Compare(a.Late, b.Late), cmp.Compare(a.WorkerHours, b.WorkerHours)) < 0
}
