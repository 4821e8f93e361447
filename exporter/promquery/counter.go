package promquery

// A counter follows the query processed for one queue. That is often a sum over workers, which
// falls when one misses a scrape, and leaps by all that it has ever done when it is back.
type counter struct {
	// total starts at 0, and rises by what the sum does while it has the same number of series.
	total, last, series float64
	begun               bool
	// steady says that last is a sum of so many series. They are counted a moment
	// after it is taken, so after a change that only holds from the next read.
	steady bool
}

func (c counter) step(value, series float64) counter {
	next := counter{total: c.total, last: value, series: series, begun: true, steady: series == c.series || !c.begun}
	if c.steady && next.steady {
		next.total += max(value-c.last, 0)
	}
	return next
}
