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
)

// A webCapacity remembers what one web process can serve. A replica knows only what it has
// served itself, so that a deploy would lose it.
type webCapacity struct {
	// PerProcess is in requests a second, or 0. Tested is the time for which it still counts
	// as a process's limit, rather than as a lower bound.
	PerProcess float64 `json:"per_process"`
	Tested     float64 `json:"tested,omitzero"`
	// P90 is a mean over rateMemory, of Seen seconds in all, and Unloaded the lowest of late.
	P90      float64 `json:"p90"`
	Seen     float64 `json:"seen"`
	Unloaded float64 `json:"unloaded"`
	// Overloaded is how long over 1% of the requests have been refused, or p90 has been above the target.
	Overloaded float64 `json:"overloaded,omitzero"`
}

// step takes the pool's requests a second.
func (c webCapacity) step(o WebObservation, rate, seconds float64) webCapacity {
	c.PerProcess = max(c.PerProcess, o.Capacity)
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
		// A target is at least twice the unloaded p90, which matters if the pool was first seen under strain.
		c.Unloaded = min(approach(c.Unloaded, c.P90, seconds, unloadedMemory), c.P90, o.Target/2)
	}

	// Slow answers under a light load say nothing about capacity.
	loaded := rate >= c.PerProcess*float64(o.Replicas)/2
	switch {
	case o.Capacity == 0: // The replicas have only just started.
	case c.Overloaded >= overloadSeconds:
		c.PerProcess, c.Tested = o.Capacity, testedSeconds
	case loaded && (c.Overloaded > 0 || c.P90 > c.Unloaded+strainShare*(o.Target-c.Unloaded)):
		c.PerProcess, c.Tested = approach(c.PerProcess, o.Capacity, seconds, strainMemory), testedSeconds
	}
	return c
}
