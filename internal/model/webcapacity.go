package model

const (
	// A process is strained once its p90 has gone strainShare of the way from its unloaded one to the target.
	strainShare = 0.2
	// testedSeconds is how long strain is taken to have shown the limit, and unloadedMemory how
	// slowly the unloaded p90 follows an app that has become slower.
	testedSeconds  = 3600
	unloadedMemory = 3600
	// strainMemory is how quickly strain wears down a capacity that no running replica confirms.
	strainMemory = 60
	// overloadSeconds of overload disprove it outright, as in the rule file.
	overloadSeconds = 20
	// claimSeconds is the least time for which replicas must claim a capacity that they have not served.
	claimSeconds = 30
	// limiterPeriod is how long a limiter publishes one measurement, as a multiple of its target.
	limiterPeriod = 10
)

// A webCapacity remembers what one web process can serve. A replica knows only what it has
// served itself, so that a deploy would lose it.
type webCapacity struct {
	// PerProcess is in requests a second, or 0: the greater of Served and Claim. Tested is the
	// time for which it still counts as a process's limit, rather than as a lower bound.
	PerProcess float64 `json:"per_process"`
	Tested     float64 `json:"tested,omitzero"`
	// Served is the most that a process has really served in time, unless strain has lowered it.
	Served  float64 `json:"served"`
	Claim   claim   `json:"claim"`
	Setback setback `json:"setback,omitzero"`
	// P90 is a mean over rateMemory, of Seen seconds in all, and Unloaded the lowest of late.
	P90      float64 `json:"p90"`
	Seen     float64 `json:"seen"`
	Unloaded float64 `json:"unloaded"`
	// Overloaded is how long over 1% of the requests have been refused, or half the replicas have been above the target.
	Overloaded float64 `json:"overloaded,omitzero"`
}

// step takes the pool's requests a second.
func (c webCapacity) step(o WebObservation, rate, seconds float64) webCapacity {
	if seconds == 0 {
		return c
	}
	c.Tested = max(c.Tested-seconds, 0)
	c.Overloaded = lasting(c.Overloaded, seconds, o.Refused > o.Requests/100 || o.P90 > o.Target)
	if o.P90 > 0 {
		c.Seen += seconds
		c.P90 = runningMean(c.P90, min(o.P90, o.Target), seconds, c.Seen, rateMemory)
		if c.Seen <= 2*rateMemory {
			c.Unloaded = c.P90
		}
		c.Unloaded = min(approach(c.Unloaded, c.P90, seconds, unloadedMemory), c.P90)
	}
	if o.Capacity == 0 {
		return c // The replicas have only just started.
	}

	served := min((o.Requests-o.Late)/seconds/float64(o.Replicas), o.Capacity)
	c.Served = max(c.Served, served)
	c.Claim = c.Claim.step(o.Capacity, max(claimSeconds, limiterPeriod*o.Target), seconds)
	if limit, shown := c.limit(o, rate, seconds); shown {
		if c.Tested = testedSeconds; limit < c.Served {
			c.Setback, c.Served = c.Setback.begin(c.Served, c.Unloaded), limit
		}
	}
	c.Setback, c.Served = c.Setback.step(c, served, seconds)
	c.PerProcess = max(c.Served, c.Claim.lowest())
	return c
}

// limit returns the most that Served may stay at, if overload or strain shows that.
func (c webCapacity) limit(o WebObservation, rate, seconds float64) (limit float64, shown bool) {
	if c.Overloaded >= overloadSeconds {
		return o.Capacity, true
	}
	// Slow answers under a light load say nothing about capacity.
	loaded := rate >= min(c.PerProcess, o.Capacity)*float64(o.Replicas)/2
	// A target is at least twice the unloaded p90, which matters if the pool was first seen under strain.
	unloaded := min(c.Unloaded, o.Target/2)
	strained := c.Overloaded > 0 || c.P90 > unloaded+strainShare*(o.Target-unloaded)
	return approach(c.Served, o.Capacity, seconds, strainMemory), loaded && strained
}

// A claim is the capacity that the replicas keep reporting. They infer it from their latency,
// and a few cheap requests can make it many times too high, so it counts only while it lasts.
type claim struct {
	// Lows are the lowest reports in the last Age seconds, and in the window before. 0 is none.
	Lows [2]float64 `json:"lows"`
	Age  float64    `json:"age"`
}

func (c claim) step(reported, window, seconds float64) claim {
	if c.Lows[0] == 0 {
		return claim{Lows: [2]float64{reported, reported}}
	}
	c.Lows[0] = min(c.Lows[0], reported)
	if c.Age += seconds; c.Age >= window {
		return claim{Lows: [2]float64{reported, c.Lows[0]}}
	}
	return c
}

func (c claim) lowest() float64 { return min(c.Lows[0], c.Lows[1]) }
