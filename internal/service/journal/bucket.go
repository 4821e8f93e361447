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
	Start int64

	// Counted is the time for which the count was known, and WorkerTime its integral.
	Counted    int64
	WorkerTime int64
	AtMaximum  int64
	// Measured is the time for which it was known whether the target was late.
	Measured int64
	Late     int64

	PeakWorkers int
	PeakLatency number
	PeakRatio   number
	PeakNeeded  number
}

func (b bucket) time() int64 { return b.Start }

// addToBuckets spreads the time for which an observation held over the buckets that it touches.
func addToBuckets(buckets []bucket, step, from, to int64, o *Observation) []bucket {
	for from < to {
		start := from - from%step
		if n := len(buckets); n == 0 || buckets[n-1].Start != start {
			buckets = append(buckets, bucket{Start: start, PeakLatency: unknown(), PeakRatio: unknown(), PeakNeeded: unknown()})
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
	b.PeakLatency = b.PeakLatency.orHigher(o.Load.LatencySeconds)
	b.PeakRatio = b.PeakRatio.orHigher(o.LatencyRatio)
	b.PeakNeeded = b.PeakNeeded.orHigher(o.Load.NeededWorkers)
}
