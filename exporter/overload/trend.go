package overload

import "time"

const (
	// A batch has at least batchAnswers answers, and lasts at least twice the target.
	batchAnswers = 10
	// riseFactor is how far above the mean so far every answer of a batch must be, to count as a rise.
	// Once latency is climbing, furtherRiseFactor is enough.
	riseFactor, furtherRiseFactor = 1.25, 1.1
	// levelBatches is how many batches after a rise can show that latency has levelled off.
	levelBatches = 8
)

// A trend tells whether a route's latency is climbing. A queue makes even the
// quickest answers slower, again and again, while ever more requests are running.
// A route that is merely slow, however much it varies, does not.
type trend struct {
	// The batch under way.
	count      int
	opened     time.Duration
	sum, least time.Duration

	// level is the mean latency of the batches since the last rise or fall.
	level   time.Duration
	batches int
	// climbing holds from a rise until latency falls or levels off. running is the number of requests at that rise.
	climbing bool
	running  int
}

// A queue is what a trend knows of one that keeps growing.
type queue struct {
	latency time.Duration
	rate    float64 // answers a second
}

// observe takes an answer, and reports whether it completes the evidence of a growing queue.
func (t *trend) observe(now, latency, target time.Duration, running int) (q queue, growing bool) {
	if t.count == 0 {
		t.opened, t.sum, t.least = now, 0, latency
	}
	t.count++
	t.sum += latency
	t.least = min(t.least, latency)
	if t.count < batchAnswers || now-t.opened < 2*target {
		return queue{}, false
	}
	q = queue{latency: t.sum / time.Duration(t.count), rate: float64(t.count-1) / (now - t.opened).Seconds()}
	t.count = 0

	factor := riseFactor
	if t.climbing {
		factor = furtherRiseFactor
	}
	switch {
	case t.batches > 0 && t.least > target && float64(t.least) > factor*float64(t.level):
		// One rise may be a step to a new latency, with no queue.
		growing = t.climbing && running > t.running
		t.climbing, t.running, t.batches = true, running, 0
	case t.climbing && riseFactor*float64(q.latency) < float64(t.level):
		t.climbing, t.batches = false, 0
	case t.batches >= levelBatches && q.latency <= t.level:
		t.climbing = false
	}
	t.batches = min(t.batches+1, 1000)
	t.level += (q.latency - t.level) / time.Duration(t.batches)
	return q, growing
}
