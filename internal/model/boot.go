package model

import "slices"

const (
	// AssumedBootSeconds stands in until a boot has been measured.
	AssumedBootSeconds = 20
	// A worker that takes longer than longestBootSeconds has failed, rather than booted slowly.
	longestBootSeconds = 600
	bootSamples        = 5
)

// A bootTime measures the time from a rise of the count to the first sign of life
// of a new worker.
type bootTime struct {
	Samples []float64 `json:"samples,omitzero"`
	// Alive is from the last observation.
	Alive int `json:"alive,omitzero"`
	// Timing says that a boot is being timed, which has taken Age so far. The sign of
	// life is that there are more workers than Before.
	Timing bool    `json:"timing,omitzero"`
	Before int     `json:"before,omitzero"`
	Age    float64 `json:"age,omitzero"`
}

// signsOfLife returns how many workers are seen to be up. Where the job system lists
// none, they show only by the jobs that they run, and so only while jobs wait for them.
func (m Model) signsOfLife(o Observation, r roster) (alive int, visible bool) {
	if o.ProcessesKnown {
		return r.workers(o.Processes), r.Quiet < quietSeconds
	}
	for _, observed := range o.Groups {
		g := m.Groups[observed.Name]
		if g.Size.Guessed || g.Size.Slots == 0 {
			continue
		}
		var running float64
		for _, q := range observed.Queues {
			running += q.Running
		}
		if g.Backlogged {
			alive, visible = max(alive, g.Size.workers(running)), true
		}
	}
	return alive, visible
}

// step takes the provider's count before and after an interval, and the signs of life.
func (b bootTime) step(before, count, alive int, visible bool, seconds float64) bootTime {
	wasAlive := b.Alive
	b.Alive = alive
	switch {
	case seconds == 0 || !visible:
		return bootTime{Alive: alive, Samples: b.Samples} // The moment may have been missed.
	case b.Timing:
		b.Age += seconds
	case count > before && wasAlive <= before && (alive <= before || alive == count):
		// Workers that were alive already, as when a drain is cancelled, do not boot. The change came
		// right after the last observation, and the sign of life comes on average half an interval
		// before the one that shows it.
		b = bootTime{Alive: alive, Samples: b.Samples, Timing: true, Before: before, Age: seconds / 2}
	default:
		return b
	}
	switch {
	case count <= b.Before || b.Age > longestBootSeconds:
		return bootTime{Alive: alive, Samples: b.Samples}
	case alive > b.Before:
		return bootTime{Alive: alive, Samples: appendLast(b.Samples, b.Age, bootSamples)}
	}
	return b
}

// measured returns the median of the last boots, or 0.
func (b bootTime) measured() float64 {
	if len(b.Samples) == 0 {
		return 0
	}
	var buffer [bootSamples]float64
	sorted := append(buffer[:0], b.Samples...)
	slices.Sort(sorted)
	return sorted[len(sorted)/2]
}

func (b bootTime) seconds() float64 {
	if len(b.Samples) == 0 {
		return AssumedBootSeconds
	}
	return b.measured()
}

// appendLast returns a new slice of at most so many items, which ends with the given one.
func appendLast[T any](items []T, item T, most int) []T {
	return slices.Concat(items[max(len(items)-most+1, 0):], []T{item})
}
