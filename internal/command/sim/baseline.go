package sim

import (
	"context"
	"math"
	"slices"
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

// hpa is Kubernetes' HorizontalPodAutoscaler on the length of the queue.
type hpa struct {
	bounds
	jobsPerWorker int
	wishes        [20]int // of the last 300 seconds
	asked         int
}

func (*hpa) interval() time.Duration { return 15 * time.Second }

func (c *hpa) act(_ context.Context, m *world.World) error {
	size, exact := m.Size(), float64(m.Jobs())/float64(c.jobsPerWorker)
	wish := int(math.Ceil(exact))
	if math.Abs(exact-float64(size)) <= 0.1*float64(size) {
		wish = size
	}
	c.wishes[c.asked%len(c.wishes)] = wish
	c.asked++
	if wish > size {
		c.resize(m, min(wish, size+max(4, size)))
	} else {
		c.resize(m, min(size, slices.Max(c.wishes[:])))
	}
	return nil
}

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
