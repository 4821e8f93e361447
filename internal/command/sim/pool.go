package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/scaler"
)

const (
	maxWorkers = 10_000
	// maxSlots bounds the threads of a full pool, and so the world's memory.
	maxSlots = 100_000
)

// A Pool is one target's workers, and what a policy is asked to do with them.
type Pool struct {
	Name string
	// Source, Queues and ExcludeQueues choose its queues, as a target's do, from a load that names some.
	Source                string
	Queues, ExcludeQueues []string

	Concurrency int
	Boot        time.Duration
	// Price is that of one worker for an hour, in any currency.
	Price float64

	MinWorkers, MaxWorkers int
	LatencyThreshold       time.Duration
	// OnTime is the promise: the share of the jobs that are to start within their threshold.
	OnTime setting.Share
	// DrainTimeout and Budgets are for Spillway's policies. The baselines know neither.
	DrainTimeout time.Duration
	Budgets      []scaler.Budget
	// Target gives the queues' thresholds and, if its kind is simulated, that policy's other settings.
	Target scaler.Policy
}

func (p Pool) validate(web bool) error {
	switch {
	case web && p.DrainTimeout > 0:
		return errors.New("--drain-timeout: a web pool has no jobs to wait for")
	case web && p.LatencyThreshold > time.Hour:
		return within("latency-threshold", p.LatencyThreshold, time.Millisecond, time.Hour)
	case p.MaxWorkers < 1 || p.MaxWorkers > maxWorkers:
		return fmt.Errorf("--max-workers is %d: want 1 to %d", p.MaxWorkers, maxWorkers)
	case p.MinWorkers < 0 || p.MinWorkers > p.MaxWorkers:
		return fmt.Errorf("--min-workers is %d: want 0 to --max-workers, which is %d", p.MinWorkers, p.MaxWorkers)
	case p.Concurrency < 1 || p.Concurrency > maxSlots/p.MaxWorkers:
		return fmt.Errorf("--concurrency is %d: want 1 or more, and at most %d threads in the largest pool", p.Concurrency, maxSlots)
	case p.Price < 0 || p.Price > 1e12:
		return setting.Invalid("--price", p.Price, "0 to 1e12")
	}
	return cmp.Or(
		within("boot", p.Boot, 0, 24*time.Hour),
		within("drain-timeout", p.DrainTimeout, 0, load.MaxLength),
		within("latency-threshold", p.LatencyThreshold, time.Millisecond, load.MaxLength),
	)
}

func (p Pool) bounds() bounds { return bounds{p.MinWorkers, p.MaxWorkers, p.LatencyThreshold} }

// Policy returns the settings with which one of Spillway's policies sizes the pool.
func (p Pool) Policy(kind string) scaler.Policy {
	if kind == Configured {
		kind = cmp.Or(p.Target.Kind, Rate)
	}
	policy := p.Target
	if policy.Kind != kind {
		policy = scaler.DefaultPolicy(kind)
	}
	policy.LatencyThreshold, policy.QueueThresholds, policy.MaxWorkers = p.LatencyThreshold, p.Target.QueueThresholds, p.MaxWorkers
	if kind == Rate {
		policy.MinWorkers, policy.OnTime = p.MinWorkers, p.OnTime
		policy.Schedules = slices.Clone(policy.Schedules)
		for i, s := range policy.Schedules {
			if s.MinWorkers != nil && *s.MinWorkers < p.MinWorkers { // A schedule may only raise the minimum.
				policy.Schedules[i].MinWorkers = &p.MinWorkers
			}
		}
	} else {
		policy.MaxAdditionalWorkers = p.MaxWorkers - p.MinWorkers
	}
	return policy
}

// asRate returns a rate policy to replace the target's, with the settings that both kinds have.
func (p Pool) asRate() scaler.Policy {
	rate, old := p.Policy(Rate), p.Target
	if old.Kind == Step {
		rate.LongJob, rate.LongJobMaxHold, rate.QueueTimeThreshold = old.LongJob, old.LongJobMaxHold, old.QueueTimeThreshold
		rate.NoDataWorkers = min(old.NoDataWorkers, rate.MaxWorkers)
	}
	rate.LatencyThreshold = old.LatencyThreshold
	return rate
}

// policyFor holds the one queue of a load that names none to the threshold that lateness is scored by.
func (p Pool) policyFor(kind string, l load.Load) scaler.Policy {
	policy := p.Policy(kind)
	if l.Queues() == nil {
		policy.QueueThresholds = nil
	}
	return policy
}

func (p Pool) lateAllowed(run *world.Outcome) float64 {
	// The last term keeps 1 late job in 1,000 within 99.9%, whatever the rounding.
	return float64(run.Jobs)*(1-float64(p.OnTime)) + 1e-6
}

// CountError is the factor by which an estimate of a queue's number of jobs may be too high or too low.
const CountError = 4

// KeptBy says whether the pool's part of a run kept its promise. Where numbers of jobs are estimates, it takes
// the worst: more jobs in the queues that miss the promise, and fewer in those that make up for them.
func (p Pool) KeptBy(run *world.Outcome) bool {
	excess := p.tooManyLate(run)
	for _, q := range run.Estimated {
		own := p.tooManyLate(q)
		excess += max(own*CountError, own/CountError) - own
	}
	return excess <= 0
}

// InDoubt says whether a run would have kept the promise, if its estimated numbers of jobs were right.
func (p Pool) InDoubt(run *world.Outcome) bool { return p.tooManyLate(run) <= 0 && !p.KeptBy(run) }

func (p Pool) tooManyLate(run *world.Outcome) float64 { return float64(run.Late) - p.lateAllowed(run) }

func (o Options) world(p Pool, workers int) world.Config {
	return world.Config{
		Name: p.Name, Seed: o.Seed, Workers: workers, Concurrency: p.Concurrency, Boot: p.Boot, Heartbeat: o.Heartbeat, Price: p.Price,
		JobTime: world.LogNormal(o.JobDuration, o.JobSpread), JobSpread: o.JobSpread, Late: p.LatencyThreshold, WarmUp: o.WarmUp,
	}
}
