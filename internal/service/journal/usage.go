package journal

import (
	"math"
	"time"
)

// Usage sums a target up over a period. What was never known in it is nil.
type Usage struct {
	WorkerHours *float64 `json:"worker_hours"`
	Cost        *float64 `json:"cost"`
	// The saving is against a pool of PeakWorkers, over the time that was observed.
	PeakWorkers      *int     `json:"peak_workers"`
	SavedWorkerHours *float64 `json:"saved_worker_hours"`
	Saving           *float64 `json:"saving"`
	SavingRatio      *float64 `json:"saving_ratio"`

	LateSeconds      *float64 `json:"late_seconds"`
	AtMaximumSeconds *float64 `json:"at_maximum_seconds"`
	// UnobservedSeconds is the time for which the count is not known, and UnmeasuredSeconds
	// that for which lateness is not.
	UnobservedSeconds float64 `json:"unobserved_seconds"`
	UnmeasuredSeconds float64 `json:"unmeasured_seconds"`
}

// A Point is one step of a chart, with the highest of each number in it.
type Point struct {
	At             time.Time `json:"at"`
	Workers        *int      `json:"workers"`
	NeededWorkers  *float64  `json:"needed_workers"`
	LatencySeconds *float64  `json:"latency_seconds"`
	LatencyRatio   *float64  `json:"latency_ratio"`
	LateSeconds    *float64  `json:"late_seconds"`
}

type totals struct {
	counted, workerTime, atMaximum, measured, late float64
	peak                                           int
}

// sum adds up buckets, of which the newest ends at until. One that the period cuts through
// counts in proportion.
func sum(buckets []bucket, step, from, to, until int64) (t totals) {
	for _, b := range buckets {
		end := min(b.Start+step, until)
		share := float64(min(end, to)-max(b.Start, from)) / float64(max(end-b.Start, 1))
		t.counted += share * float64(b.Counted)
		t.workerTime += share * float64(b.WorkerTime)
		t.atMaximum += share * float64(b.AtMaximum)
		t.measured += share * float64(b.Measured)
		t.late += share * float64(b.Late)
		t.peak = max(t.peak, b.PeakWorkers)
	}
	return t
}

func (t totals) usage(period int64, price *float64) Usage {
	u := Usage{UnobservedSeconds: seconds(float64(period) - t.counted), UnmeasuredSeconds: seconds(float64(period) - t.measured)}
	if t.measured > 0 {
		u.LateSeconds = new(seconds(t.late))
	}
	if t.counted == 0 {
		return u
	}
	// Seven figures hide the error of the arithmetic.
	tidy := func(v float64) *float64 { return new(round(v, 7)) }
	fixed := float64(t.peak) * t.counted
	used, saved := t.workerTime/float64(hour), max(math.Round(fixed-t.workerTime), 0)/float64(hour)
	u.WorkerHours, u.SavedWorkerHours, u.SavingRatio = tidy(used), tidy(saved), tidy(saved*float64(hour)/max(fixed, 1))
	u.PeakWorkers, u.AtMaximumSeconds = &t.peak, new(seconds(t.atMaximum))
	if price != nil {
		u.Cost, u.Saving = tidy(*price*used), tidy(*price*saved)
	}
	return u
}

func points(buckets []bucket) []Point {
	all := make([]Point, len(buckets))
	for i, b := range buckets {
		all[i] = Point{At: time.UnixMilli(b.Start).UTC(), NeededWorkers: b.PeakNeeded.float(), LatencySeconds: b.PeakLatency.float(), LatencyRatio: b.PeakRatio.float()}
		if b.Counted > 0 {
			all[i].Workers = new(b.PeakWorkers)
		}
		if b.Measured > 0 {
			all[i].LateSeconds = new(seconds(float64(b.Late)))
		}
	}
	return all
}

func seconds(ms float64) float64 { return max(math.Round(ms), 0) / float64(second) }
