package overload

import "time"

// A bucket is a token bucket that refills at a steady rate.
type bucket struct {
	tokens, size, rate float64
	at                 time.Duration
}

func (b *bucket) refill(now time.Duration) {
	b.tokens += b.rate * float64(now-b.at) * 1e-9
	if b.tokens > b.size {
		b.tokens = b.size
	}
	b.at = now
}

// take removes a whole token, if there is one for the priority. Low leaves a
// reserve untouched, and High may borrow as much from the coming refill.
func (b *bucket) take(now time.Duration, p Priority) bool {
	b.refill(now)
	need := 1.0
	if p != Normal {
		reserve := min(max(b.rate/10, 5), b.size-1)
		need -= float64(p) * reserve
	}
	if b.tokens < need {
		return false
	}
	b.tokens--
	return true
}
