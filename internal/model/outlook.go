package model

// An Outlook says how the promise stands.
type Outlook struct {
	// OnTime is the share of the last hour's jobs that started within their threshold, if OnTimeKnown.
	OnTime      float64
	OnTimeKnown bool
	// Limit is what keeps the pool from its promise, if anything. A pool that never had
	// fewer than LimitWorkers would have kept it.
	Limit        Limit
	LimitWorkers int
	// NextBurst is the Unix time of the next burst that is expected, or 0. It will need BurstWorkers.
	NextBurst    float64
	BurstWorkers int
}

// A Limit is the label "limit" of spillway_target_promise_needs_workers.
type Limit string

// The values of Limit.
const (
	// MaxWorkers is too low, even if the pool were always that large.
	MaxWorkers Limit = "max_workers"
	// BootTime is too long for bursts that give no warning.
	BootTime Limit = "boot_time"
	// MinWorkers is 0, and jobs are late while the pool wakes.
	MinWorkers Limit = "min_workers"
)

// merge returns the outlook of two groups together: the worse record, and the sooner burst.
func (o Outlook) merge(other Outlook) Outlook {
	if other.OnTimeKnown && (!o.OnTimeKnown || other.OnTime < o.OnTime) {
		o.OnTime, o.OnTimeKnown = other.OnTime, true
	}
	if other.LimitWorkers > o.LimitWorkers {
		o.Limit, o.LimitWorkers = other.Limit, other.LimitWorkers
	}
	if other.NextBurst > 0 && (o.NextBurst == 0 || other.NextBurst < o.NextBurst) {
		o.NextBurst, o.BurstWorkers = other.NextBurst, other.BurstWorkers
	}
	return o
}

func (pr promise) outlook(p pool) Outlook {
	var o Outlook
	if o.OnTime, o.OnTimeKnown = pr.Record.onTime(); !o.OnTimeKnown || o.OnTime >= p.onTime {
		return o
	}
	needed := pr.Headroom.FixedWorkers
	if b := pr.TooLarge; p.now-b.At < historySpans*spanSeconds {
		needed = max(needed, float64(workerSize{Slots: pr.WorkerSlots}.workers(b.Base+b.Slots)))
	}
	switch {
	case needed > p.maxWorkers:
		o.Limit, o.LimitWorkers = MaxWorkers, int(needed)
	case pr.Record.LateWaking > pr.Record.Late/2:
		o.Limit, o.LimitWorkers = MinWorkers, int(max(needed, 1))
	case needed > max(pr.Headroom.Floor.Workers, 1):
		o.Limit, o.LimitWorkers = BootTime, int(needed)
	}
	return o
}
