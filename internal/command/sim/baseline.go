package sim

import (
	"context"
	"time"

	"github.com/spillway/spillway/internal/command/sim/world"
)

// A controller sizes the modelled pool. It is asked once an interval.
type controller interface {
	interval() time.Duration
	act(m *world.Pool)
}

// baselines is a driver with a controller for each pool, all of one kind.
type baselines []steered

type steered struct {
	controller
	pool *world.Pool
}

// steer is the controlFunc of a baseline.
func steer(build func(Pool) controller) controlFunc {
	return func(s *site) (driver, error) {
		var d baselines
		for _, p := range s.pools {
			d = append(d, steered{build(p.Pool), p.model})
		}
		return d, nil
	}
}

func (d baselines) interval() time.Duration { return d[0].interval() }
func (baselines) between(context.Context)   {}

func (d baselines) act(context.Context) error {
	for _, c := range d {
		c.act(c.pool)
	}
	return nil
}

// bounds are what a baseline is told.
type bounds struct {
	MinWorkers, MaxWorkers int
	LatencyThreshold       time.Duration
}

func (b bounds) resize(m *world.Pool, workers int) {
	m.Resize(min(max(workers, b.MinWorkers), b.MaxWorkers))
}

// webhookDB is the autoscaler of WebhookDB, with MinWorkers as its baseline.
type webhookDB struct {
	bounds
	restUntil time.Duration
}

func (*webhookDB) interval() time.Duration { return 30 * time.Second }

func (c *webhookDB) act(m *world.Pool) {
	switch {
	case m.Now() < c.restUntil:
		return
	case m.Latency() > c.LatencyThreshold:
		c.resize(m, m.Size()+1)
	case m.Size() > c.MinWorkers:
		c.resize(m, c.MinWorkers)
	default:
		return
	}
	c.restUntil = m.Now() + 180*time.Second
}

// A script makes the changes of an earlier run again, but keeps the pool at or above
// the count that it began with. One without changes is a constant pool.
type script struct {
	floor   int
	actions []world.Action
	every   time.Duration
}

// repeat gives each pool the script of an earlier run, which may be nil.
func repeat(earlier *Result, tick time.Duration) controlFunc {
	return func(s *site) (driver, error) {
		var d baselines
		for _, p := range s.pools {
			c := &script{floor: p.model.Size(), every: time.Minute}
			if earlier != nil {
				c.actions, c.every = named(earlier.ByLoad[s.index].Pools, p.Name).Actions, tick
			}
			d = append(d, steered{c, p.model})
		}
		return d, nil
	}
}

func (c *script) interval() time.Duration { return c.every }

func (c *script) act(m *world.Pool) {
	for ; len(c.actions) > 0 && c.actions[0].At <= m.Now(); c.actions = c.actions[1:] {
		m.Resize(max(c.floor, c.actions[0].Workers))
	}
}

// band keeps latency between a fifth and a half of the threshold, one worker
// at a time.
type band struct {
	bounds
	boot                  time.Duration
	bootedAt, calmedSince time.Duration
}

func (*band) interval() time.Duration { return 10 * time.Second }

func (c *band) act(m *world.Pool) {
	now, latency := m.Now(), m.Latency()
	switch {
	case latency > c.LatencyThreshold/2 && now >= c.bootedAt:
		c.resize(m, m.Size()+1)
		c.bootedAt, c.calmedSince = now+c.boot, now
	case latency >= c.LatencyThreshold/5:
		c.calmedSince = now
	case now-c.calmedSince >= 10*time.Minute:
		c.resize(m, m.Size()-1)
		c.calmedSince = now
	}
}
