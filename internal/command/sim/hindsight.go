package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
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
		result, err := r.part(i, len(lengths)).replay(ctx, contender{
			policy: HPA, tuning: fmt.Sprintf("%d jobs a worker", length), workers: r.MinWorkers,
			control: steer(func() controller { return newHPA(r.bounds(), length, 0, hpaWindow) }),
		})
		if err != nil {
			return Result{}, err
		}
		if i == 0 || fewerLate(result.Total, best.Total) {
			best = result
		}
	}
	return best, nil
}

func (r *runner) busyHPA(policy string, percent, length int, window time.Duration) contender {
	return contender{
		policy: policy, tuning: fmt.Sprintf("%d%% busy, %d jobs a worker, %.0f min", percent, length, window.Minutes()), workers: r.MinWorkers,
		control: steer(func() controller { return newHPA(r.bounds(), length, float64(percent)/100, window) }),
	}
}

// bestBusyHPA returns the cheapest run that keeps the promise or, if none does, the
// one with the fewest late jobs.
func (r *runner) bestBusyHPA(ctx context.Context) (Result, error) {
	var contenders []contender
	for _, window := range []time.Duration{5 * time.Minute, time.Minute, 15 * time.Minute, time.Hour} {
		for percent := 90; percent >= 30; percent -= 10 {
			for _, length := range []int{100, 25, 10} {
				contenders = append(contenders, r.busyHPA(HPABusy, percent, length, window))
			}
		}
	}
	var best Result
	for i, c := range contenders {
		// Late jobs and worker-hours only rise in the course of a run, so most can be ended early.
		switch {
		case i == 0:
		case r.keeps(best.Total):
			c.beaten = func(late int64, hours float64) bool {
				return hours > best.Total.WorkerHours || float64(late) > r.lateAllowed(best.Total)
			}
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

// bestFixed returns the smallest constant pool that keeps the promise, or else the largest.
func (r *runner) bestFixed(ctx context.Context) (Result, error) {
	var best Result
	tries := int(math.Log2(float64(r.MaxWorkers-r.MinWorkers+1))) + 2
	for try, low, high := 0, r.MinWorkers, r.MaxWorkers; low <= high; try++ {
		workers := (low + high) / 2
		if try == 0 {
			workers = high
		}
		result, err := r.part(try, tries).replay(ctx, contender{
			policy: Fixed, tuning: fmt.Sprintf("a pool of %d", workers), workers: workers,
			control: steer(func() controller { return fixed{} }),
		})
		switch {
		case err != nil:
			return Result{}, err
		case r.keeps(result.Total):
			best, high = result, workers-1
		case try == 0:
			return result, nil
		default:
			low = workers + 1
		}
	}
	return best, nil
}

func (o Options) lateAllowed(run *world.Outcome) float64 {
	return float64(run.Jobs) * (1 - float64(o.OnTime))
}

// keeps says whether a run kept the promise.
func (o Options) keeps(run *world.Outcome) bool { return float64(run.Late) <= o.lateAllowed(run) }

func (o Options) better(a, b *world.Outcome) bool {
	if o.keeps(a) && o.keeps(b) {
		return a.WorkerHours < b.WorkerHours
	}
	return fewerLate(a, b)
}

func fewerLate(a, b *world.Outcome) bool {
	return cmp.Or(cmp.Compare(a.Late, b.Late), cmp.Compare(a.WorkerHours, b.WorkerHours)) < 0
}
