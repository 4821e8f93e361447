package overload

import "time"

// A ceiling serves an app that answers 503 when its slots are full. It finds
// the number of requests in flight at which that begins, and stays just below.
// A limit on the rate would leave slots idle by chance. If the 503s go on
// under the ceiling, they have another cause, and the pacer takes over.
type ceiling struct {
	Adaptive
	limit int // 0 while there is none
	// safe is the limit before the last raise, and step the size of the next.
	safe, step int

	changed, nextRaise, nextTry, lastRefusal time.Duration

	// The window. Each request is placed by how many were in flight when it was admitted.
	opened         time.Duration
	served, failed int
	servedPlaces   int // their sum
	firstFailure   int // the lowest place
}

func (c *ceiling) observe(of admission, o Outcome) {
	switch {
	case o == Done:
		c.served++
		c.servedPlaces += of.ahead
	case o == Overloaded && of.at >= c.changed:
		if c.failed++; c.failed == 1 || of.ahead < c.firstFailure {
			c.firstFailure = of.ahead
		}
	}
}

func (c *ceiling) decide(now time.Duration) {
	answers := c.served + c.failed
	if answers < c.MinSamples && now-c.opened < patience*c.Interval {
		return
	}
	failing := c.failed >= c.MinSamples/4 && overATenth(c.failed, answers)
	switch {
	case c.limit == 0:
		onlyWhenFull := c.served > 0 && c.firstFailure > 0 && 4*c.firstFailure*c.served >= 3*c.servedPlaces
		if failing && onlyWhenFull && now >= c.nextTry {
			c.lower(now, c.firstFailure)
		}
	case failing && c.limit > c.safe:
		c.lower(now, c.safe)
	case failing:
		c.limit, c.nextTry = 0, now+holdIntervals*c.Interval
	case now-c.lastRefusal >= calmIntervals*c.Interval:
		c.limit = 0
	case now >= c.nextRaise && c.lastRefusal >= c.opened && c.failed*10 <= answers:
		// The app may have gained room.
		c.safe, c.limit, c.changed = c.limit, min(c.limit+c.step, int(c.MaxBucketSize)), now
		if c.failed == 0 {
			c.step = min(2*c.step, c.limit)
		}
	}
	c.opened, c.served, c.failed, c.servedPlaces = now, 0, 0, 0
}

func (c *ceiling) lower(now time.Duration, limit int) {
	c.limit, c.safe, c.step = limit, limit, 1
	c.changed, c.lastRefusal, c.nextRaise = now, now, now+patience*c.Interval
}
