package status

import (
	"slices"
	"time"
)

const (
	// rateWindow is the time that a limiter's rates are taken over, if there is a reading of
	// about that age. Replicas report every second, so less than minRateWindow shows nothing.
	rateWindow    = 5 * time.Second
	minRateWindow = 1500 * time.Millisecond
)

type requestSeries struct{ limiter, source, replica, priority, outcome string }

// requestCounts are the limiters' counters at one moment.
type requestCounts struct {
	at       time.Time
	requests map[requestSeries]float64
}

// recentCounts holds the counters of the latest readings, oldest first.
type recentCounts []requestCounts

// rate gives a reading's limiters their rates, and remembers its counters.
func (recent *recentCounts) rate(r *Reading) {
	offWindow := func(c requestCounts) time.Duration { return (r.at.Sub(c.at) - rateWindow).Abs() }
	best := -1
	for i, c := range *recent {
		if r.at.Sub(c.at) >= minRateWindow && (best < 0 || offWindow(c) < offWindow((*recent)[best])) {
			best = i
		}
	}
	if best >= 0 {
		r.rateSince((*recent)[best])
		*recent = slices.Delete(*recent, 0, best) // Older ones can never be better again.
	}
	if n := len(*recent); n == 0 || r.at.Sub((*recent)[n-1].at) >= time.Second {
		*recent = append(*recent, requestCounts{r.at, r.requests})
	}
}

func (r *Reading) rateSince(before requestCounts) {
	window := r.at.Sub(before.at).Seconds()
	for series, count := range r.requests {
		l := r.limiters[series.limiter]
		was, known := before.requests[series]
		if l == nil || !known || count < was {
			continue // A replica that is new, or has restarted.
		}
		admitted, rejected := value(l.AdmittedPerSecond), value(l.RejectedPerSecond)
		if rate := (count - was) / window; series.outcome == "rejected" {
			rejected += rate
		} else {
			admitted += rate
		}
		l.AdmittedPerSecond, l.RejectedPerSecond, l.RateWindowSeconds = &admitted, &rejected, &window
	}
}
