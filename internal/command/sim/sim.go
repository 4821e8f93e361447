// Package sim replays a load through Spillway's own rules and scaler, and
// through other autoscalers' algorithms, over modelled queues or a web pool.
package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/scaler"
)

// The policies. The first three are Spillway's, and the others are baselines.
const (
	// Configured gives each pool the kind of policy that its target has.
	Configured  = "configured"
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
func Policies() []string { return append([]string{Rate, Step, Configured}, Baselines()...) }

// Baselines returns the names of the policies that are not Spillway's.
func Baselines() []string { return []string{WebhookDB, HPA, LatencyBand, Fixed, HPABusy, HPABusy70} }

// IsSpillway says whether a policy runs through Spillway's loop.
func IsSpillway(policy string) bool { return policy == Rate || policy == Step || policy == Configured }

// Options describe the workers, their jobs, and what the policies are asked for.
type Options struct {
	// Web says that the jobs are requests, and the workers web processes behind limiters,
	// whose target latency is LatencyThreshold.
	Web  bool
	Seed uint64
	// JobDuration is the mean time of the jobs whose time the load does not give.
	JobDuration time.Duration
	// JobSpread is the sigma of the log-normal job durations.
	JobSpread float64
	Heartbeat time.Duration
	// Tick is the interval of the rules.
	Tick time.Duration
	// WarmUp is the start of each load that is left out of the figures.
	WarmUp time.Duration

	// Pool is the only one, unless there are Pools. Several need a load that names its queues.
	Pool
	Pools []Pool
	// Sources names those of the configuration, so that a load can name a queue as SOURCE/QUEUE.
	Sources []string
}

// DefaultOptions returns a pool whose workers each finish five jobs a second.
func DefaultOptions() Options {
	return Options{
		Seed: 1, JobDuration: time.Second, JobSpread: 0.5, Heartbeat: 10 * time.Second, Tick: 2 * time.Second,
		Pool: Pool{
			Name: "worker", Concurrency: 5, Boot: 20 * time.Second, Price: 0.07,
			MinWorkers: 1, MaxWorkers: 20, LatencyThreshold: 10 * time.Second, OnTime: scaler.DefaultPolicy(Rate).OnTime,
		},
	}
}

// AllPools returns the one pool or the several, in the order of an outcome's Pools.
func (o Options) AllPools() []Pool {
	if len(o.Pools) == 0 {
		return []Pool{o.Pool}
	}
	return o.Pools
}

// Validate returns an error that names the first wrong option by its flag.
func (o Options) Validate() error {
	if !(o.JobSpread >= 0 && o.JobSpread <= 3) {
		return fmt.Errorf("--job-spread is %v: want 0 to 3", o.JobSpread)
	}
	for _, p := range o.AllPools() {
		if err := p.validate(o.Web); err != nil && len(o.Pools) > 1 {
			return fmt.Errorf("target %s: %w", p.Name, err)
		} else if err != nil {
			return err
		}
	}
	return cmp.Or(
		within("job-duration", o.JobDuration, time.Microsecond, 24*time.Hour),
		within("warm-up", o.WarmUp, 0, load.MaxLength),
		within("heartbeat", o.Heartbeat, time.Second, time.Minute),
		within("poll-interval", o.Tick, 100*time.Millisecond, time.Hour),
	)
}

func within(flag string, d, low, high time.Duration) error {
	if d < low || d > high {
		return fmt.Errorf("--%s is %s: want %s to %s", flag, d, low, high)
	}
	return nil
}
