package journal

import (
	"slices"
	"time"
)

// Within the package, times and durations are in milliseconds.
const (
	second = int64(time.Second / time.Millisecond)
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

const (
	// maxGap is the longest that an observation is taken to hold.
	maxGap = 15 * second
	// maxSpans bounds a target's memory while the store fails.
	maxSpans = 300
	// maxConditions is how many of a target's holds and alerts are followed at once.
	maxConditions = 20
	// lookBack is how long a stored span stays in memory, to explain an event that is noticed late.
	lookBack = 30 * second
)

// A span is an observation, and the time for which it held.
type span struct {
	Observation
	from, to int64
	// events are those of the scaler that this observation was the first to show.
	events []scalerEvent
}

type scalerEvent struct {
	record
	id eventID
}

// A buffer holds a target's latest spans, oldest first.
type buffer struct{ spans []span }

func (b *buffer) add(at int64, o Observation) {
	o.Conditions = o.Conditions[:min(len(o.Conditions), maxConditions)]
	next, last := span{Observation: o, from: at, to: at}, &span{}
	if n := len(b.spans); n > 0 {
		last = &b.spans[n-1]
	}
	if gap := at - last.to; gap >= 0 && gap <= maxGap {
		if last.sameAs(o) {
			last.to = at
			return
		}
		next.from = min(max(o.changedAt(last.Observation, at), last.to), at)
		last.to = next.from
	}
	known := last.History
	last.History = nil // Only the newest is compared with the next.

	b.spans = append(b.spans, next)
	added := &b.spans[len(b.spans)-1]
	for _, e := range o.History {
		if !slices.Contains(known, e) {
			event := newRecord(e.At.UnixMilli(), e.Kind, &e.From, &e.To, e.Reason, b.loadAt(e.At))
			added.events = append(added.events, scalerEvent{event, eventID{e.At.UnixNano(), e.Kind, e.To}})
		}
	}
	if len(b.spans) > maxSpans {
		b.dropOne()
	}
}

// changedAt returns when the count became what it is, if an event says so, and else now.
func (o Observation) changedAt(before Observation, now int64) int64 {
	for _, e := range slices.Backward(o.History) {
		if e.From != e.To && equal(&e.From, before.Workers) && equal(&e.To, o.Workers) && !slices.Contains(before.History, e) {
			return e.At.UnixMilli()
		}
	}
	return now
}

// sameAs lets one span stand for many readings that found the same.
func (o Observation) sameAs(other Observation) bool {
	return equal(o.Workers, other.Workers) && o.AtMaximum == other.AtMaximum && o.Changing == other.Changing &&
		equal(o.Late, other.Late) && equal(o.LatencyRatio, other.LatencyRatio) && o.Load.Queue == other.Load.Queue &&
		slices.EqualFunc(o.Load.numbers(), other.Load.numbers(), func(a, b **float64) bool { return equal(*a, *b) }) &&
		slices.Equal(o.History, other.History) && slices.EqualFunc(o.Conditions, other.Conditions, Condition.is)
}

// loadAt returns the load that led to an event. A change is dated when the provider has
// answered, so what was read during the call is passed over.
func (b *buffer) loadAt(at time.Time) Load {
	for i, s := range slices.Backward(b.spans) {
		// A span without a reading explains only what happened within it, or later.
		if s.MeasuredAt.After(at) || s.MeasuredAt.IsZero() && s.from > at.UnixMilli() || i > 0 && b.spans[i-1].Changing {
			continue
		}
		if at.UnixMilli()-s.to > maxGap {
			break // It happened while nobody looked.
		}
		return s.Load
	}
	return Load{}
}

// dropOne makes room. Spans that began with an event go last.
func (b *buffer) dropOne() {
	drop := 0
	for i := 1; i < len(b.spans)-1; i++ {
		if s := &b.spans[i]; len(s.events) == 0 && slices.EqualFunc(s.Conditions, b.spans[i-1].Conditions, Condition.is) {
			drop = i
			break
		}
	}
	b.spans = slices.Delete(b.spans, drop, drop+1)
}

// trim forgets what the store holds, up to a time. The newest span always stays.
func (b *buffer) trim(stored int64) {
	n := 0
	for n < len(b.spans)-1 && b.spans[n].to < stored-lookBack {
		n++
	}
	b.spans = slices.Delete(b.spans, 0, n)
}

func equal[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }
