package sim

import (
	"cmp"
	"context"
	"time"

	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
)

// WebPolicies returns the names of the policies that can size a web pool. The others need a queue.
func WebPolicies() []string { return []string{Rate, Step, Fixed} }

// ForWeb returns the options for a pool of web processes, which each serve 20 requests a second.
func (o Options) ForWeb() Options {
	o.Web, o.JobDuration, o.Concurrency, o.LatencyThreshold = true, 200*time.Millisecond, 4, time.Second
	return o
}

// replayWeb is replayOne for a web pool.
func (r *runner) replayWeb(ctx context.Context, c contender, l load.Load) (*world.Outcome, error) {
	p := r.AllPools()[0]
	web, err := world.NewWeb(l, r.world(p, max(c.firstWorkers(p), 1))) // No request could wake a pool at zero.
	if err != nil {
		return nil, err
	}
	var spillway *Spillway
	if c.policy != Fixed {
		spillway, err = NewSpillway(Setup{
			Source: web, Provider: web, Limiter: world.LimiterName, Policy: p.policyFor(c.policy, l), Budgets: p.Budgets, Every: r.Tick,
			Now: func() time.Time { return startOf(l).Add(web.Now()) },
		})
	}
	for err == nil && web.Now() < l.Length() {
		if spillway != nil {
			err = spillway.act(ctx)
		}
		web.Advance(min(web.Now()+r.Tick, l.Length()))
		r.progress(float64(web.Now()) / float64(l.Length()))
		err = cmp.Or(ctx.Err(), err)
	}
	if err != nil {
		return nil, err
	}
	pool := web.Finish()
	if spillway != nil {
		pool.HeldByBudget = spillway.held[onlyTarget]
	}
	return world.Total([]*world.Outcome{pool}, nil), nil
}
