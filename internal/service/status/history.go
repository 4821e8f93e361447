package status

import (
	"math"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/scaler"
)

const (
	// A target's charts hold at most one point for each sampleStep, and at most
	// maxSamples: a quarter of an hour or more, in 11 kB.
	sampleStep = 2 * time.Second
	maxSamples = 450
)

// A History keeps the latest reading, and each target's recent samples. Its zero
// value is ready.
type History struct {
	mu     sync.Mutex
	latest *Reading
	counts recentCounts
	rings  map[string]*ring
}

// A point holds NaN for what was not known.
type point struct {
	unixMilli               int64
	latency, workers, ratio float32
}

type ring struct {
	points []point
	newest int
}

// Record takes over a reading of the given targets, and forgets all other targets.
func (h *History) Record(r *Reading, targets []config.Target, statuses []scaler.Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest != nil && !r.at.After(h.latest.at) {
		return // A scrape that began later has ended sooner.
	}
	h.latest = r
	h.counts.rate(r)

	workers := make(map[string]*float64, len(statuses))
	for i := range statuses {
		if st := &statuses[i]; st.Known && !st.WorkersStale {
			workers[st.Name] = new(float64(st.Workers))
		}
	}
	rings := make(map[string]*ring, len(targets))
	for _, t := range targets {
		rings[t.Name] = h.rings[t.Name]
		m := value(r.targets[t.Name])
		entry(rings, t.Name).add(point{r.at.UnixMilli(), orNaN(r.latency(t)), orNaN(workers[t.Name]), orNaN(m.ratio)})
	}
	h.rings = rings
}

// latency is that of the target's queues, or the p90 of its limiter.
func (r *Reading) latency(t config.Target) *float64 {
	if t.Limiter != "" {
		return value(r.limiters[t.Limiter]).LatencyP90Seconds
	}
	return value(r.targets[t.Name]).latency
}

// Latest returns the newest reading, and when it began. Before the first, it
// returns an empty one.
func (h *History) Latest() (*Reading, time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest == nil {
		return &Reading{}, time.Time{}
	}
	return h.latest, h.latest.at
}

// Samples returns a target's samples, oldest first, or false if it has none.
func (h *History) Samples(target string) ([]Sample, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.rings[target]
	if r == nil {
		return nil, false
	}
	samples := make([]Sample, len(r.points))
	for i := range samples {
		p := r.points[(r.newest+1+i)%len(r.points)]
		samples[i] = Sample{time.UnixMilli(p.unixMilli).UTC(), orNil(p.latency), orNil(p.workers), orNil(p.ratio)}
	}
	return samples, true
}

func (r *ring) add(p point) {
	step := sampleStep.Milliseconds()
	switch {
	case len(r.points) > 0 && r.points[r.newest].unixMilli/step == p.unixMilli/step:
	case len(r.points) < maxSamples:
		r.newest, r.points = len(r.points), append(r.points, p)
	default:
		r.newest = (r.newest + 1) % maxSamples
	}
	r.points[r.newest] = p
}

func orNaN(v *float64) float32 {
	if v == nil {
		return float32(math.NaN())
	}
	return float32(min(*v, math.MaxFloat32))
}

func orNil(v float32) *float32 {
	if math.IsNaN(float64(v)) {
		return nil
	}
	return &v
}
