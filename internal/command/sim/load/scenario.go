package load

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// scenarioSeconds is the length of every built-in load.
const scenarioSeconds = 2 * 60 * 60

// A shape gives the jobs a second that are expected in each second, in order.
type shape func(second float64) float64

// Scenarios returns the names of the built-in loads.
func Scenarios() []string { return []string{"daily", "bursts", "batches", "wander"} }

// Scenario returns the built-in load of that name.
func Scenario(name string, seed uint64) (Load, error) {
	for i, build := range []func(*rand.Rand) shape{daily, bursts, batches, wander} {
		if Scenarios()[i] == name {
			rng := rand.New(rand.NewPCG(seed, uint64(100+i)))
			return draw(name, build(rng), rng), nil
		}
	}
	return Load{}, fmt.Errorf("there is no scenario %q: choose from %s", name, strings.Join(Scenarios(), ", "))
}

// draw makes Poisson arrivals at the rates of a shape.
func draw(name string, rate shape, rng *rand.Rand) Load {
	spans := make([]Span, scenarioSeconds)
	for i := range spans {
		spans[i].End = time.Duration(i+1) * time.Second
		for left := rate(float64(i)) - rng.ExpFloat64(); left > 0; left -= rng.ExpFloat64() {
			spans[i].Jobs++
		}
	}
	return Load{Name: name, Spans: spans}
}

// daily is one day's wave, from night to night, pressed into the two hours.
func daily(rng *rand.Rand) shape {
	night, noon := between(rng, 4, 8), between(rng, 65, 80)
	return func(second float64) float64 {
		return night + (noon-night)*(1-math.Cos(2*math.Pi*second/scenarioSeconds))/2
	}
}

// bursts jumps without warning to several times the usual rate, for minutes.
func bursts(rng *rand.Rand) shape {
	return spikes(rng, 12, func() (rate, seconds float64) {
		return between(rng, 40, 85), between(rng, 60, 360)
	})
}

// batches dumps a few thousand jobs within seconds on top of a light load.
func batches(rng *rand.Rand) shape {
	return spikes(rng, 12, func() (rate, seconds float64) {
		seconds = math.Round(between(rng, 1, 10))
		return 12 + between(rng, 1000, 4000)/seconds, seconds
	})
}

// spikes leaves 5 to 20 minutes at the usual rate between one spike and the next.
func spikes(rng *rand.Rand, usual float64, spike func() (rate, seconds float64)) shape {
	var rate, from, until float64
	return func(second float64) float64 {
		if second >= until {
			var seconds float64
			rate, seconds = spike()
			from = second + math.Round(between(rng, 300, 1200))
			until = from + seconds
		}
		if second >= from {
			return rate
		}
		return usual
	}
}

// wander drifts at random around 30 jobs a second, and forgets where it was
// in about ten minutes.
func wander(rng *rand.Rand) shape {
	const memory, spread = 600.0, 0.5
	var level float64
	return func(float64) float64 {
		level += -level/memory + spread*math.Sqrt(2/memory)*rng.NormFloat64()
		return min(30*math.Exp(level), 90)
	}
}

func between(rng *rand.Rand, low, high float64) float64 { return low + (high-low)*rng.Float64() }
