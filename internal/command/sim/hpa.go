package sim

import (
	"math"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/command/sim/world"
)

const (
	hpaInterval = 15 * time.Second
	// hpaWindow is Kubernetes' default for how long a wish holds off a scale-down.
	hpaWindow = 5 * time.Minute
)

// hpa is Kubernetes' HorizontalPodAutoscaler, on the length of the queue and, if it
// has a busyShare, on the share of the threads that is busy. The higher wish counts.
type hpa struct {
	bounds
	jobsPerWorker int
	busyShare     float64

	wishes []int // One for each interval of the window.
	asked  int
	usage  world.Usage
}

func newHPA(b bounds, jobsPerWorker int, busyShare float64, window time.Duration) *hpa {
	return &hpa{bounds: b, jobsPerWorker: jobsPerWorker, busyShare: busyShare, wishes: make([]int, window/hpaInterval)}
}

func (*hpa) interval() time.Duration { return hpaInterval }

func (c *hpa) act(m *world.Pool) {
	size := m.Size()
	wish := withTolerance(float64(m.Jobs())/float64(c.jobsPerWorker), size)
	if c.busyShare > 0 {
		wish = max(wish, c.wishByBusyShare(m))
	}
	c.wishes[c.asked%len(c.wishes)] = wish
	c.asked++
	if wish > size {
		c.resize(m, min(wish, size+max(4, size)))
	} else {
		c.resize(m, min(size, slices.Max(c.wishes)))
	}
}

// wishByBusyShare takes the exact mean since it was last asked, which is the best
// that a metric could give it.
func (c *hpa) wishByBusyShare(m *world.Pool) int {
	before := c.usage
	c.usage = m.Usage()
	size, ready := m.Size(), float64(m.Ready())
	threadSeconds := c.usage.ThreadSeconds - before.ThreadSeconds
	if ready == 0 || threadSeconds == 0 {
		return size
	}
	ratio := (c.usage.BusySeconds - before.BusySeconds) / threadSeconds / c.busyShare
	// Kubernetes takes a booting pod as idle when it would grow, and as on target when it would shrink.
	if ratio > 1 {
		return max(withTolerance(ratio*ready, size), size)
	}
	return withTolerance(ratio*ready+float64(size)-ready, size)
}

// withTolerance rounds a wish up, unless it is within a tenth of the present size.
func withTolerance(exact float64, size int) int {
	if math.Abs(exact-float64(size)) <= 0.1*float64(size) {
		return size
	}
	return int(math.Ceil(exact))
}
