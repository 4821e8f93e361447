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
)

// A Result is how one policy did.
type Result struct {
	Policy string
	// Tunings names the setting that was chosen for a baseline in each pool, if any.
	// Tuning is that setting if all pools have the same.
	Tuning  string
	Tunings []string
	// Total is the outcomes of all loads, laid end to end. Each has its Pools and Queues.
	Total  *world.Outcome
	ByLoad []*world.Outcome
}

// Run replays each load through a policy, from a fresh start. All loads must have the
// same queues. It calls progress with the share that is done.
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
	c := contender{policy: policy}
	switch policy {
	case HPA:
		return r.byGroup(ctx, (*runner).bestHPA)
	case HPABusy:
		return r.byGroup(ctx, (*runner).bestBusyHPA)
	case Fixed:
		return r.byGroup(ctx, (*runner).bestFixed)
	case HPABusy70:
		c = busyHPA(policy, 70, 25, hpaWindow)
	case WebhookDB:
		c.control = steer(func(p Pool) controller { return &webhookDB{bounds: p.bounds()} })
	case LatencyBand:
		c.control = steer(func(p Pool) controller { return &band{bounds: p.bounds(), boot: p.Boot} })
	case Rate, Step, Configured:
		c.control = o.spillway(policy)
		c.workers = func(p Pool) int {
			if p.Policy(policy).Kind == Step {
				return max(p.MinWorkers, 1) // It takes 0 for maintenance.
			}
			return p.MinWorkers
		}
	default:
		return Result{}, fmt.Errorf("there is no policy %q: choose from %s", policy, strings.Join(Policies(), ", "))
	}
	return r.replay(ctx, c)
}

// A contender is a policy with one choice of its settings.
type contender struct {
	policy, tuning string
	// workers, if set, gives the count to start with in place of the pool's minimum.
	workers func(Pool) int
	control controlFunc
	// beaten, if set, says from the figures so far whether the run can be given up.
	beaten func(late int64, workerHours float64) bool
}

func (c contender) firstWorkers(p Pool) int {
	if c.workers == nil {
		return p.MinWorkers
	}
	return c.workers(p)
}

// A driver sizes all pools of a site. It acts once an interval, and is given the shorter steps between.
type driver interface {
	interval() time.Duration
	act(ctx context.Context) error
	between(ctx context.Context)
}

// A controlFunc returns a new driver for a site.
type controlFunc func(*site) (driver, error)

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

// byGroup makes a search for each group of pools that share queues, and sums up what they find.
// So each group has its own best settings, and the time grows only with the number of groups.
func (r *runner) byGroup(ctx context.Context, search func(*runner, context.Context) (Result, error)) (Result, error) {
	pools := r.AllPools()
	layout, err := r.Layout(r.loads[0])
	if err != nil {
		return Result{}, err
	}
	result := Result{Tunings: make([]string, len(pools))}
	byLoad := make([][]*world.Outcome, len(r.loads))
	for g, group := range layout.groups {
		part := r.part(g, len(layout.groups))
		part.Pools = nil
		for _, i := range group {
			part.Pools = append(part.Pools, pools[i])
		}
		found, err := search(part, ctx)
		if err != nil {
			return Result{}, err
		}
		result.Policy = found.Policy
		for j, i := range group {
			result.Tunings[i] = found.Tunings[j]
		}
		for i, outcome := range found.ByLoad {
			byLoad[i] = append(byLoad[i], outcome)
		}
	}
	if len(slices.Compact(slices.Clone(result.Tunings))) == 1 {
		result.Tuning = result.Tunings[0]
	}
	result.Total = &world.Outcome{}
	for _, groups := range byLoad {
		result.add(r.total(groups))
	}
	return result, nil
}

func (r *Result) add(load *world.Outcome) {
	r.Total.Append(load)
	r.ByLoad = append(r.ByLoad, load)
}

func (r *runner) replay(ctx context.Context, c contender) (Result, error) {
	result := Result{Policy: c.policy, Tuning: c.tuning, Tunings: slices.Repeat([]string{c.tuning}, len(r.AllPools())), Total: &world.Outcome{}}
	for i := range r.loads {
		outcome, err := r.part(i, len(r.loads)).replayOne(ctx, c, i, result.Total)
		if err != nil {
			return Result{}, fmt.Errorf("policy %s: %w", c.policy, err)
		}
		result.add(outcome)
	}
	return result, nil
}

// startOf returns when a load begins. One without dates begins on a Monday.
func startOf(l load.Load) time.Time {
	return cmp.Or(l.Start, time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC))
}

// replayOne takes the index of a load, and the outcome of those before it.
func (r *runner) replayOne(ctx context.Context, c contender, index int, before *world.Outcome) (*world.Outcome, error) {
	if r.Web {
		return r.replayWeb(ctx, c, r.loads[index])
	}
	s, err := r.newSite(c, index)
	if err != nil {
		return nil, err
	}
	control, err := c.control(s)
	if err != nil {
		return nil, err
	}

	// The world moves in short steps, so that the charts show the same detail
	// for every policy.
	const step = 2 * time.Second
	for next, length := time.Duration(0), s.load.Length(); s.now() < length; {
		if s.now() == next {
			err = control.act(ctx)
			next += control.interval()
			if late, hours := s.soFar(); c.beaten != nil && c.beaten(before.Late+late, before.WorkerHours+hours) {
				return nil, errBeaten
			}
		} else {
			control.between(ctx)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		s.advance(min(next, s.now()+step, length))
		r.progress(float64(s.now()) / float64(length))
	}

	var groups []*world.Outcome
	for _, m := range s.worlds {
		groups = append(groups, m.Finish())
		if spillway, ok := control.(*Spillway); ok {
			for _, p := range groups[len(groups)-1].Pools {
				p.HeldByBudget = spillway.held[p.Name]
			}
		}
	}
	return r.total(groups), nil
}
