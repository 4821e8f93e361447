package journal

// A resolution is one of the series in which a target's numbers are kept.
type resolution struct{ step, keep int64 }

// resolutions has the finest first. Each gives the charts of an hour, a day, a week or a
// month some hundreds of points.
func resolutions() [4]resolution {
	return [...]resolution{{10 * second, hour + minute}, {2 * minute, 2 * day}, {15 * minute, 8 * day}, {hour, Retention.Milliseconds()}}
}

// A bucket sums up one step of a resolution.
type bucket struct {
	Start int64 `json:"t"`

	// Counted is the time for which the count was known, and WorkerTime its integral.
	Counted    int64 `json:"c,omitzero"`
	WorkerTime int64 `json:"w,omitzero"`
	AtMaximum  int64 `json:"x,omitzero"`
	// Measured is the time for which it was known whether the target was late.
	Measured int64 `json:"m,omitzero"`
	Late     int64 `json:"l,omitzero"`

	PeakWorkers int      `json:"pw,omitzero"`
	PeakLatency *float64 `json:"pl,omitzero"`
	PeakRatio   *float64 `json:"pr,omitzero"`
	PeakNeeded  *float64 `json:"pn,omitzero"`
}

func (b bucket) time() int64 { return b.Start }

// addToBuckets spreads the time for which an observation held over the buckets that it touches.
func addToBuckets(buckets []bucket, step, from, to int64, o *Observation) []bucket {
	for from < to {
		start := from - from%step
		if n := len(buckets); n == 0 || buckets[n-1].Start != start {
			buckets = append(buckets, bucket{Start: start})
		}
		end := min(to, start+step)
		buckets[len(buckets)-1].add(end-from, o)
		from = end
	}
	return buckets
}

func (b *bucket) add(length int64, o *Observation) {
	if o.Workers != nil {
		b.Counted += length
		b.WorkerTime += length * int64(*o.Workers)
		b.PeakWorkers = max(b.PeakWorkers, *o.Workers)
		if o.AtMaximum {
			b.AtMaximum += length
		}
	}
	if o.Late != nil {
		b.Measured += length
		if *o.Late {
			b.Late += length
		}
	}
	b.PeakLatency = higher(b.PeakLatency, o.Load.LatencySeconds)
	b.PeakRatio = higher(b.PeakRatio, o.LatencyRatio)
	b.PeakNeeded = higher(b.PeakNeeded, o.Load.NeededWorkers)
}

func higher(peak, v *float64) *float64 {
	if v == nil || peak != nil && *peak >= *v {
		return peak
	}
	return new(round(*v, 4))
}
