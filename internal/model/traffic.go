package model

import "math"

const (
	rateMemory  = 10
	trendMemory = 40
	// mostRise bounds the forecast, as a share of the load. A sudden step looks like a rise that will go on.
	mostRise = 0.5
)

// traffic follows the requests that reach a web pool in a second.
type traffic struct {
	// Rate is their mean over rateMemory, and Earlier that over trendMemory. Seen is how long they have been counted.
	Rate    float64 `json:"rate"`
	Earlier float64 `json:"earlier"`
	Seen    float64 `json:"seen"`
	// Peaks are the most that was expected in the last Age seconds, and in the minute before.
	Peaks [2]float64 `json:"peaks"`
	Age   float64    `json:"age"`
}

func (t traffic) step(rate, lead, seconds float64) traffic {
	t.Seen += seconds
	t.Rate = runningMean(t.Rate, rate, seconds, t.Seen, rateMemory)
	t.Earlier = runningMean(t.Earlier, rate, seconds, t.Seen, trendMemory)
	if t.Age += seconds; t.Age >= watchSeconds {
		t.Peaks, t.Age = [2]float64{0, t.Peaks[0]}, 0
	}
	if t.Seen >= rateMemory {
		t.Peaks[0] = max(t.Peaks[0], t.expected(lead))
	}
	return t
}

// runningMean fades over the memory. It is a plain mean until so much has been seen.
func runningMean(mean, value, seconds, seen, memory float64) float64 {
	return mean + (value-mean)*max(1-math.Exp(-seconds/memory), seconds/seen)
}

// chance returns the standard deviation of Rate, for requests that come at random.
func (t traffic) chance() float64 { return math.Sqrt(t.Earlier / (2 * rateMemory)) }

// expected returns the rate in so many seconds, if a rise goes on. On a steady rise each
// mean lags by its memory, so the gap between them gives the slope.
func (t traffic) expected(lead float64) float64 {
	slope := max(t.Rate-t.Earlier-t.chance(), 0) / (trendMemory - rateMemory)
	return t.Rate + min(slope*(rateMemory+lead), mostRise*t.Rate)
}

// peak returns the most that was expected in the last one to two minutes.
func (t traffic) peak() float64 { return max(t.Peaks[0], t.Peaks[1]) }
