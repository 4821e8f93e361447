package wait

import "slices"

// counterLagSeconds is how far a counter and the depth may be out of step.
const counterLagSeconds = 15

// A counter works out arrivals from a count of the jobs that left, which may lag.
type counter struct {
	// Ahead is the jobs that have left, and that the counter has yet to show. Unexplained is
	// the least that it has been Since a time. Those were deleted, or have expired.
	Ahead       float64 `json:"ahead"`
	Unexplained float64 `json:"unexplained"`
	Since       float64 `json:"since"`
}

// arrivals takes the rise of the jobs that are waiting, running or counted.
func (c counter) arrivals(rise, now float64) (next counter, jobs float64) {
	if now-c.Since >= counterLagSeconds {
		c.Ahead -= c.Unexplained
		c.Unexplained, c.Since = c.Ahead, now
	}
	jobs, c.Ahead = max(rise-c.Ahead, 0), max(c.Ahead-rise, 0)
	c.Unexplained = min(c.Unexplained, c.Ahead)
	return c, jobs
}

// falls finds a least throughput where nothing counts it. Jobs leave at least as fast as
// their number ever falls, and a busy queue's number goes up and down all the time.
type falls struct {
	// Rates are jobs a second at the last few changes, and negative for a rise.
	Rates []float32 `json:"rates"`
	// LastAt is the time of the last fall.
	LastAt float64 `json:"last_at"`
}

func (f falls) add(rate, now float64) falls {
	const remembered = 32
	if f.Rates = appendLast(f.Rates, float32(rate), remembered); rate > 0 {
		f.LastAt = now
	}
	return f
}

// rate returns the second fastest fall, as the fastest may have been a deletion. It is 0
// for a queue that only falls: no arrivals are known to hide any departures there.
func (f falls) rate() float64 {
	sorted := slices.Sorted(slices.Values(f.Rates))
	if len(sorted) < 2 || sorted[0] > 0 {
		return 0
	}
	return float64(max(sorted[len(sorted)-2], 0))
}

// appendLast returns a new slice of at most so many items, which ends with the given one.
func appendLast(items []float32, item float32, most int) []float32 {
	return slices.Concat(items[max(len(items)-most+1, 0):], []float32{item})
}
