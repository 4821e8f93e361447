// Package sim replays a load through Spillway's own rules and scaler, and
// through other autoscalers' algorithms, over a modelled queue.
package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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
)

// Policies returns the names of all policies.
func Policies() []string { return []string{Rate, Step, WebhookDB, HPA, LatencyBand} }

// maxSlots bounds the threads of a full pool, and so the world's memory.
const maxSlots = 100_000

// Options describe the workers, their jobs, and what the policies are asked for.
type Options struct {
	Seed        uint64
	JobDuration time.Duration
	// JobSpread is the sigma of the log-normal job durations.
	JobSpread   float64
	Concurrency int
	Boot        time.Duration
	Heartbeat   time.Duration
	// Tick is the interval of the rules.
	Tick time.Duration

	MinWorkers, MaxWorkers int
	LatencyThreshold       time.Duration
	// Target, if its kind is simulated, gives that policy's other settings.
	Target scaler.Policy
}

// DefaultOptions returns a pool whose workers each finish five jobs a second.
func DefaultOptions() Options {
	return Options{
		Seed: 1, JobDuration: time.Second, JobSpread: 0.5, Concurrency: 5,
		Boot: 20 * time.Second, Heartbeat: 10 * time.Second, Tick: 2 * time.Second,
		MinWorkers: 1, MaxWorkers: 20, LatencyThreshold: 10 * time.Second,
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
		within("heartbeat", o.Heartbeat, time.Second, time.Minute),
		within("poll-interval", o.Tick, 100*time.Millisecond, time.Hour),
		within("latency-threshold", o.LatencyThreshold, time.Millisecond, load.MaxLength),
	)
}

// A Result is how one policy did.
type Result struct {
	Policy string
	// Tuning names the setting that was chosen for a baseline, if any.
	Tuning string
	// Total is the outcomes of all loads, laid end to end.
	Total  *world.Outcome
	ByLoad []*world.Outcome
}

// Run replays each load through a policy, from a fresh start. It calls progress
// with the share that is done.
func Run(ctx context.Context, policy string, loads []load.Load, o Options, progress func(done float64)) (Result, error) {
	if err := o.Validate(); err != nil {
		return Result{}, err
	}
	if !slices.Contains(Policies(), policy) {
		return Result{}, fmt.Errorf("there is no policy %q: choose from %s", policy, strings.Join(Policies(), ", "))
	}
	// The HPA's jobs for each worker are its user's choice. It gets the best of these.
	tunings := []int{0}
	if policy == HPA {
		tunings = []int{5, 10, 25, 50, 100}
	}
	var best Result
	for i, tuning := range tunings {
		r := Result{Policy: policy, Total: &world.Outcome{}}
		if tuning > 0 {
			r.Tuning = fmt.Sprintf("%d jobs a worker", tuning)
		}
		for j, l := range loads {
			outcome, err := o.replay(ctx, policy, tuning, l, func(done float64) {
				progress((float64(i*len(loads)+j) + done) / float64(len(tunings)*len(loads)))
			})
			if err != nil {
				return Result{}, fmt.Errorf("policy %s: %w", policy, err)
			}
			r.Total.Append(outcome)
			r.ByLoad = append(r.ByLoad, outcome)
		}
		if i == 0 || cmp.Or(cmp.Compare(r.Total.Late, best.Total.Late), cmp.Compare(r.Total.WorkerHours, best.Total.WorkerHours)) < 0 {
			best = r
		}
	}
	return best, nil
}

func (o Options) replay(ctx context.Context, policy string, tuning int, l load.Load, progress func(float64)) (*world.Outcome, error) {
	cfg := world.Config{
		Seed: o.Seed, Workers: o.MinWorkers, Concurrency: o.Concurrency, Boot: o.Boot, Heartbeat: o.Heartbeat,
		JobTime: world.LogNormal(o.JobDuration, o.JobSpread), Late: o.LatencyThreshold,
	}
	if policy == Step {
		cfg.Workers = max(cfg.Workers, 1) // It takes 0 for maintenance.
	}
	m := world.New(l, cfg)

	var c controller
	switch b := (bounds{o.MinWorkers, o.MaxWorkers, o.LatencyThreshold}); policy {
	case WebhookDB:
		c = &webhookDB{bounds: b}
	case HPA:
		c = &hpa{bounds: b, jobsPerWorker: tuning}
	case LatencyBand:
		c = &band{bounds: b, boot: o.Boot}
	default:
		start := l.Start
		if start.IsZero() {
			start = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC) // A Monday.
		}
		spillway, err := NewSpillway(Setup{
			Source: m, Provider: m, Policy: o.policy(policy), Every: o.Tick, Now: func() time.Time { return start.Add(m.Now()) },
		})
		if err != nil {
			return nil, err
		}
		c = spillway
	}

	// The world moves in short steps, so that the charts show the same detail
	// for every policy.
	const step = 2 * time.Second
	for next := time.Duration(0); m.Now() < l.Length(); {
		var err error
		if m.Now() == next {
			err = c.act(ctx, m)
			next += c.interval()
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		m.Advance(min(next, m.Now()+step, l.Length()))
		progress(float64(m.Now()) / float64(l.Length()))
	}
	return m.Finish(), nil
}

func (o Options) policy(kind string) scaler.Policy {
	p := o.Target
	if p.Kind != kind {
		p = scaler.DefaultPolicy(kind)
	}
	// The world has one queue, which is held to the threshold that lateness is scored by.
	p.LatencyThreshold, p.QueueThresholds, p.MaxWorkers = o.LatencyThreshold, nil, o.MaxWorkers
	if kind == Rate {
		p.MinWorkers = o.MinWorkers
	} else {
		p.MaxAdditionalWorkers = o.MaxWorkers - o.MinWorkers
	}
	return p
}
