package sim

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
)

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
	for _, l := range loads {
		if l.Length() <= o.WarmUp {
			return Result{}, fmt.Errorf("--warm-up is %s: want less than the load's length, which is %s", o.WarmUp, l.Length())
		}
	}
	r := &runner{o, loads, progress}
	c := contender{policy: policy, workers: o.MinWorkers}
	switch policy {
	case HPA:
		return r.bestHPA(ctx)
	case HPABusy:
		return r.bestBusyHPA(ctx)
	case Fixed:
		return r.bestFixed(ctx)
	case HPABusy70:
		c = r.busyHPA(policy, 70, 25, hpaWindow)
	case WebhookDB:
		c.control = steer(func() controller { return &webhookDB{bounds: o.bounds()} })
	case LatencyBand:
		c.control = steer(func() controller { return &band{bounds: o.bounds(), boot: o.Boot} })
	case Step:
		c.workers, c.control = max(c.workers, 1), o.spillway(policy) // It takes 0 for maintenance.
	case Rate:
		c.control = o.spillway(policy)
	default:
		return Result{}, fmt.Errorf("there is no policy %q: choose from %s", policy, strings.Join(Policies(), ", "))
	}
	return r.replay(ctx, c)
}

// A contender is a policy with one choice of its settings.
type contender struct {
	policy, tuning string
	// workers is the count to start with.
	workers int
	control controlFunc
	// beaten, if set, says from the figures so far whether the run can be given up.
	beaten func(late int64, workerHours float64) bool
}

// A controlFunc returns a new controller for a world, whose load begins at that time.
type controlFunc func(m *world.World, start time.Time) (controller, error)

// steer is the controlFunc of a baseline.
func steer(build func() controller) controlFunc {
	return func(*world.World, time.Time) (controller, error) { return build(), nil }
}

func (o Options) spillway(kind string) controlFunc {
	return func(m *world.World, start time.Time) (controller, error) {
		return NewSpillway(Setup{
			Source: m, Provider: m, Policy: o.policy(kind), Every: o.Tick, Now: func() time.Time { return start.Add(m.Now()) },
			Drain: drain.Config{Timeout: o.DrainTimeout, System: m},
		})
	}
}

// A runner replays the same loads through any number of contenders.
type runner struct {
	Options
	loads    []load.Load
	progress func(done float64)
}

// part returns a runner whose progress is the i-th of n equal parts of this one's.
func (r *runner) part(i, n int) *runner {
	return &runner{r.Options, r.loads, func(done float64) { r.progress((float64(i) + done) / float64(n)) }}
}

func (r *runner) replay(ctx context.Context, c contender) (Result, error) {
	result := Result{Policy: c.policy, Tuning: c.tuning, Total: &world.Outcome{}}
	for i, l := range r.loads {
		outcome, err := r.part(i, len(r.loads)).replayOne(ctx, c, l, result.Total)
		if err != nil {
			return Result{}, fmt.Errorf("policy %s: %w", c.policy, err)
		}
		result.Total.Append(outcome)
		result.ByLoad = append(result.ByLoad, outcome)
	}
	return result, nil
}

// startOf returns when a load begins. One without dates begins on a Monday.
func startOf(l load.Load) time.Time {
	return cmp.Or(l.Start, time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC))
}

// replayOne takes the outcome of the loads before this one.
func (r *runner) replayOne(ctx context.Context, c contender, l load.Load, before *world.Outcome) (*world.Outcome, error) {
	if r.Web {
		return r.replayWeb(ctx, c, l)
	}
	m := world.New(l, r.world(c.workers))
	control, err := c.control(m, startOf(l))
	if err != nil {
		return nil, err
	}

	// The world moves in short steps, so that the charts show the same detail
	// for every policy.
	const step = 2 * time.Second
	for next := time.Duration(0); m.Now() < l.Length(); {
		if m.Now() == next {
			err = control.act(ctx, m)
			next += control.interval()
			if late, hours := m.SoFar(); c.beaten != nil && c.beaten(before.Late+late, before.WorkerHours+hours) {
				return nil, errBeaten
			}
		} else if s, ok := control.(*Spillway); ok {
			s.between(ctx)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		m.Advance(min(next, m.Now()+step, l.Length()))
		r.progress(float64(m.Now()) / float64(l.Length()))
	}
	return m.Finish(), nil
}
