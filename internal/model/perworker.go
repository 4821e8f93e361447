package model

// Another number of processes to a worker is believed only once it has lasted. In a
// deploy, new workers run beside the old ones for a while, or are not up yet. Too high a
// number would shrink the pool, so that takes longer, and a wrong first one is soon dropped.
const (
	raiseSeconds = 600
	lowerSeconds = 40
)

// A processesPerWorker learns how many processes one worker runs.
type processesPerWorker struct {
	// Ratio is 0 until a process has been seen, and Age the time for which some have.
	Ratio float64 `json:"ratio"`
	Age   float64 `json:"age"`
	// Higher and Lower are how long it has seemed so.
	Lower  float64 `json:"lower,omitzero"`
	Higher float64 `json:"higher,omitzero"`
}

func (p processesPerWorker) value() float64 { return max(p.Ratio, 1) }

// step takes an observation that has processes. settled says that no worker is likely
// to be booting or stopping.
func (p processesPerWorker) step(o Observation, settled bool, seconds float64) processesPerWorker {
	seen := 1.0
	switch {
	case o.HostsAreWorkers && o.Hosts > 0:
		seen, settled = float64(o.Processes)/float64(o.Hosts), true
	case o.CountKnown && o.Count > 0:
		// Workers that are booting make this too low.
		seen = max(float64(o.Processes)/float64(max(o.Count, o.Hosts)), 1)
	default:
		settled = false
	}
	p.Age += seconds
	p.Higher = lasting(p.Higher, seconds, seen > p.Ratio)
	p.Lower = lasting(p.Lower, seconds, seen < p.Ratio && settled)
	// The first worker's processes come up one by one.
	first := p.Age <= 2*heartbeatSeconds
	if seen > p.Ratio && first || p.Higher >= raiseSeconds || p.Lower >= lowerSeconds {
		p.Ratio, p.Higher, p.Lower = seen, 0, 0
	}
	return p
}
