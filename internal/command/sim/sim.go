// Package sim replays a load through Spillway's own rules and scaler, and
// through other autoscalers' algorithms, over a modelled queue or web pool.
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
	"github.com/spillway/spillway/scaler"
)

// The policies. Rate and Step are Spillway's, and the others are baselines.
const (
	Rate        = "rate"
	Step        = "step"
	WebhookDB   = "webhookdb"
	HPA         = "hpa"
	LatencyBand = "latency-band"
	Fixed       = "fixed"
	HPABusy     = "hpa-busy"
	HPABusy70   = "hpa-busy-70"
)

// Policies returns the names of all policies.
func Policies() []string { return append([]string{Rate, Step}, Baselines()...) }

// Baselines returns the names of the policies that are not Spillway's.
func Baselines() []string { return []string{WebhookDB, HPA, LatencyBand, Fixed, HPABusy, HPABusy70} }

// maxSlots bounds the threads of a full pool, and so the world's memory.
const maxSlots = 100_000

// Options describe the workers, their jobs, and what the policies are asked for.
type Options struct {
	// Web says that the jobs are requests, and the workers web processes behind limiters,
	// whose target latency is LatencyThreshold.
	Web         bool
	Seed        uint64
	JobDuration time.Duration
	// JobSpread is the sigma of the log-normal job durations.
	JobSpread   float64
	Concurrency int
	Boot        time.Duration
	Heartbeat   time.Duration
	// Tick is the interval of the rules.
	Tick time.Duration
	// WarmUp is the start of each load that is left out of the figures.
	WarmUp time.Duration

	MinWorkers, MaxWorkers int
	LatencyThreshold       time.Duration
	// OnTime is the promise: the share of the jobs that are to start within the threshold.
	OnTime setting.Share
	// DrainTimeout is for Spillway's policies. 0 means that they do not drain.
	DrainTimeout time.Duration
	// Target, if its kind is simulated, gives that policy's other settings.
	Target scaler.Policy
}

// DefaultOptions returns a pool whose workers each finish five jobs a second.
func DefaultOptions() Options {
	return Options{
		Seed: 1, JobDuration: time.Second, JobSpread: 0.5, Concurrency: 5,
		Boot: 20 * time.Second, Heartbeat: 10 * time.Second, Tick: 2 * time.Second,
		MinWorkers: 1, MaxWorkers: 20, LatencyThreshold: 10 * time.Second, OnTime: scaler.DefaultPolicy(Rate).OnTime,
	}
}

// Validate returns an error that names the first wrong option by its flag.
func (o Options) Validate() error {
	within := func(flag string, d, low, high time.Duration) error {
		if d < low || d > high {
			return fmt.Errorf("--%s is %s: want %s to %s", flag, d, low, high)
		}
		return nil
	}
	switch {
	case o.Web && o.DrainTimeout > 0:
		return errors.New("--drain-timeout: a web pool has no jobs to wait for")
	case o.Web && o.LatencyThreshold > time.Hour:
		return within("latency-threshold", o.LatencyThreshold, time.Millisecond, time.Hour)
	case !(o.JobSpread >= 0 && o.JobSpread <= 3):
		return fmt.Errorf("--job-spread is %v: want 0 to 3", o.JobSpread)
	case o.MaxWorkers < 1 || o.MaxWorkers > 10_000:
		return fmt.Errorf("--max-workers is %d: want 1 to 10000", o.MaxWorkers)
	case o.MinWorkers < 0 || o.MinWorkers > o.MaxWorkers:
		return fmt.Errorf("--min-workers is %d: want 0 to --max-workers, which is %d", o.MinWorkers, o.MaxWorkers)
	case o.Concurrency < 1 || o.Concurrency > maxSlots/o.MaxWorkers:
		return fmt.Errorf("--concurrency is %d: want 1 or more, and at most %d threads in the largest pool", o.Concurrency, maxSlots)
	}
	return cmp.Or(
		within("job-duration", o.JobDuration, time.Microsecond, 24*time.Hour),
		within("boot", o.Boot, 0, 24*time.Hour),
		within("drain-timeout", o.DrainTimeout, 0, load.MaxLength),
		within("warm-up", o.WarmUp, 0, load.MaxLength),
		within("heartbeat", o.Heartbeat, time.Second, time.Minute),
		within("poll-interval", o.Tick, 100*time.Millisecond, time.Hour),
		within("latency-threshold", o.LatencyThreshold, time.Millisecond, load.MaxLength),
	)
}

func (o Options) world(workers int) world.Config {
	return world.Config{
		Seed: o.Seed, Workers: workers, Concurrency: o.Concurrency, Boot: o.Boot, Heartbeat: o.Heartbeat,
		JobTime: world.LogNormal(o.JobDuration, o.JobSpread), Late: o.LatencyThreshold, WarmUp: o.WarmUp,
	}
}

func (o Options) bounds() bounds { return bounds{o.MinWorkers, o.MaxWorkers, o.LatencyThreshold} }

func (o Options) policy(kind string) scaler.Policy {
	p := o.Target
	if p.Kind != kind {
		p = scaler.DefaultPolicy(kind)
	}
	// The world has one queue, which is held to the threshold that lateness is scored by.
	p.LatencyThreshold, p.QueueThresholds, p.MaxWorkers = o.LatencyThreshold, nil, o.MaxWorkers
	if kind == Rate {
		p.MinWorkers, p.OnTime = o.MinWorkers, o.OnTime
	} else {
		p.MaxAdditionalWorkers = o.MaxWorkers - o.MinWorkers
	}
	return p
}
