package model

import "math"

const (
	bucketSeconds = 5
	// The load is the mean of meanBuckets. The pool is kept for the highest of the last
	// few such means: shortPeak after a plain fall, and longPeak where it may be chance.
	meanBuckets = 7
	shortPeak   = 2
	// A steep fall shows in fewer buckets than a mean has.
	latestBuckets = 4
	longPeak      = 10
)

// A loadHistory holds the slots that arriving jobs have kept busy, for the last
// 80 seconds that were observed.
type loadHistory struct {
	// Buckets has the newest first. The first Filled are in use.
	Buckets [meanBuckets + longPeak - 1]float32 `json:"buckets"`
	Filled  int                                 `json:"filled"`
	// The bucket that is being filled.
	Seconds     float64 `json:"seconds"`
	SlotSeconds float64 `json:"slot_seconds"`
}

func (h loadHistory) add(slots, seconds float64) loadHistory {
	seconds = min(seconds, float64(len(h.Buckets)*bucketSeconds))
	for h.Seconds+seconds >= bucketSeconds {
		part := bucketSeconds - h.Seconds
		copy(h.Buckets[1:], h.Buckets[:])
		h.Buckets[0] = float32((h.SlotSeconds + slots*part) / bucketSeconds)
		h.Filled, h.Seconds, h.SlotSeconds = min(h.Filled+1, len(h.Buckets)), 0, 0
		seconds -= part
	}
	h.Seconds += seconds
	h.SlotSeconds += slots * seconds
	return h
}

// mean returns the load as it was so many buckets ago, or 0.
func (h *loadHistory) mean(ago int) float64 { return h.meanOf(ago, meanBuckets) }

func (h *loadHistory) meanOf(ago, n int) float64 {
	buckets := h.Buckets[min(ago, h.Filled):min(ago+n, h.Filled)]
	var sum float64
	for _, slots := range buckets {
		sum += float64(slots)
	}
	return sum / max(float64(len(buckets)), 1)
}

// recent returns the load of the last 40 seconds, or of the last 20 if it has fallen steeply.
func (h *loadHistory) recent() float64 {
	peak, latest := h.peak(shortPeak), h.meanOf(0, latestBuckets)
	if latest < peak-3*math.Sqrt(peak) {
		return latest
	}
	return peak
}

func (h *loadHistory) peak(means int) float64 {
	peak := h.mean(0)
	for ago := 1; ago < means && ago+meanBuckets <= h.Filled; ago++ {
		peak = max(peak, h.mean(ago))
	}
	return peak
}

// slotsToKeep returns the slots for a load, and spare ones for its random
// swings. Those grow with its square root, and matter more the longer a job takes
// next to the threshold.
func slotsToKeep(load, jobSeconds, threshold float64) float64 {
	slowness := 0.1
	if jobSeconds > 0 && threshold > 0 {
		slowness = min(jobSeconds/threshold, 2)
	}
	return load + math.Sqrt(load*slowness)
}

// approach moves a mean towards a value, with the given memory.
func approach(mean, value, seconds, memory float64) float64 {
	return mean + (value-mean)*(1-math.Exp(-seconds/memory))
}
