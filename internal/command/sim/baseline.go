package sim

import (
	"context"
	"time"

	"github.com/spillway/spillway/internal/command/sim/world"
)

// A controller sizes the modelled pool. It is asked once an interval.
type controller interface {
	interval() time.Duration
	act(ctx context.Context, m *world.World) error
}

// bounds are what a baseline is told.
type bounds struct {
	MinWorkers, MaxWorkers int
	LatencyThreshold       time.Duration
}

func (b bounds) resize(m *world.World, workers int) {
	m.Resize(min(max(workers, b.MinWorkers), b.MaxWorkers))
}

// webhookDB is the autoscaler of WebhookDB, with MinWorkers as its baseline.
type webhookDB struct {
	bounds
	restUntil time.Duration
}

func (*webhookDB) interval() time.Duration { return 30 * time.Second }

func (c *webhookDB) act(_ context.Context, m *world.World) error {
	switch {
	case m.Now() < c.restUntil:
		return nil
	case m.Latency() > c.LatencyThreshold:
		c.resize(m, m.Size()+1)
	case m.Size() > c.MinWorkers:
		c.resize(m, c.MinWorkers)
	default:
		return nil
	}
	c.restUntil = m.Now() + 180*time.Second
	return nil
}

// fixed leaves the pool as it is.
type fixed struct{}

func (fixed) interval() time.Duration                 { return time.Minute }
func (fixed) act(context.Context, *world.World) error { return nil }

// band keeps latency between a fifth and a half of the threshold, one worker
// at a time.
type band struct {
	bounds
	boot                  time.Duration
	bootedAt, calmedSince time.Duration
}

func (*band) interval() time.Duration { return 10 * time.Second }

func (c *band) act(_ context.Context, m *world.World) error {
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
	return nil
}
