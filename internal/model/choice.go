package model

import (
	"math"
	"slices"
	"sort"
)

// A plan's score is its cost, in units of the work's own, and these prices.
const (
	// changePrice is for each change in an hour, and busyChangePrice on top for each above calmChanges.
	changePrice     = 0.002
	busyChangePrice = 0.02
	calmChanges     = 20
	// latePrice is for late jobs that the promise allows, and brokenPrice for those beyond it,
	// each time as many as it allows. If the largest pool cannot keep the promise, every
	// worker would seem worth it, so lostPrice applies instead.
	latePrice   = 0.02
	brokenPrice = 2
	lostPrice   = 0.15
	// planPrice makes no plan win a tie.
	planPrice = 0.01
)

const (
	// An episode of late jobs ends after episodeGapSpans without any. It is a one-off if it has
	// oneOffShare of all the late jobs.
	episodeGapSpans = 6
	oneOffShare     = 0.85
	bisections      = 6
)

// choose returns the plan with the best score.
func (r replay) choose() (best plan) {
	lateWork := make([]float64, len(r.spans))
	bare := r.run(plan{}, nil, lateWork)
	worst, episodes := findEpisodes(lateWork)
	if worst.share > oneOffShare {
		r = r.forgive(worst)
		bare = r.run(plan{}, nil, nil)
	}
	if bare.late <= r.lateShare/2 && bare.changesPerHour <= calmChanges {
		return plan{}
	}
	// The shadow pools are a sketch, so they aim lower when the real pool has been late.
	allowed := r.lateShare * min(max(1.3-0.5*r.reallyLate()/r.lateShare, 0.4), 1.2)
	most := min(r.maxWorkers*r.slotsPerWorker, 2*r.peak()+r.slotsPerWorker)
	if bare.late > r.lateShare {
		// The next burst may be the largest yet, the more so the less has been seen.
		r = r.stress((1 - 0.8*float64(len(r.spans))/historySpans) / math.Sqrt(episodes))
		bare = r.run(plan{}, nil, nil)
	}

	price := float64(brokenPrice)
	if r.run(plan{Margin: most}, nil, nil).late > 2*r.lateShare {
		price = lostPrice
	}
	score := func(o outcome) float64 {
		changes := changePrice*o.changesPerHour + busyChangePrice*max(o.changesPerHour-calmChanges, 0)
		return o.cost + changes + (latePrice*o.late+price*max(o.late-allowed, 0))/r.lateShare
	}
	bestScore := score(bare) - planPrice
	for _, memory := range [...]float64{40, 240, 0} {
		var means []float64
		widest := most
		if memory > 0 {
			means = smooth(r.spans, memory)
			widest /= math.Sqrt(max(means[len(means)-1], slices.Max(means)/4, 0.1))
		}
		// Squaring tries more of the narrow margins, where most pools end up.
		for i, low, high := 0, 0.0, 1.0; i < bisections; i++ {
			middle := (low + high) / 2
			p := plan{memory, widest * middle * middle}
			o := r.run(p, means, nil)
			if s := score(o); s < bestScore {
				best, bestScore = p, s
			}
			if o.late > allowed {
				low = middle
			} else {
				high = middle
			}
		}
	}
	return best
}

// fixedWorkers returns the smallest constant pool that would have kept the promise, or 0
// if the real pool kept it with ease.
func (r replay) fixedWorkers() float64 {
	if r.reallyLate() <= r.lateShare/2 {
		return 0
	}
	return float64(1 + sort.Search(int(min(r.peak()/r.slotsPerWorker, 1e6))+1, func(i int) bool {
		r.maxWorkers = float64(i + 1)
		return r.run(plan{Margin: r.maxWorkers * r.slotsPerWorker}, nil, nil).late <= r.lateShare
	}))
}

// reallyLate returns the share of the work that the real pool started late.
func (r replay) reallyLate() (share float64) {
	for i, s := range r.spans {
		share += s.Late * r.lateWeights[i]
	}
	return share / spanSeconds / r.work
}

// peak returns slots with which no job would have been late.
func (r replay) peak() (slots float64) {
	for _, s := range r.spans {
		slots = max(slots, s.Slots+s.Batch/r.threshold)
	}
	return slots
}

// An episode is a run of spans with late jobs, and its share of all of them.
type episode struct {
	first, last int
	share       float64
}

// findEpisodes returns the worst, and how many of equal size would be as uneven as these.
func findEpisodes(lateWork []float64) (worst episode, count float64) {
	var open episode
	var total, squares float64
	for i, late := range lateWork {
		if late == 0 {
			continue
		}
		if open.share == 0 || i-open.last > episodeGapSpans {
			open, squares = episode{first: i}, squares+open.share*open.share
		}
		open.last, open.share, total = i, open.share+late, total+late
		if open.share > worst.share {
			worst = open
		}
	}
	if total == 0 {
		return episode{}, 1
	}
	worst.share /= total
	return worst, total * total / (squares + open.share*open.share)
}

// forgive leaves an episode's jobs out. Workers kept for a thing that has happened once are mostly wasted.
func (r replay) forgive(e episode) replay {
	r.lateWeights = slices.Clone(r.weights)
	clear(r.lateWeights[max(e.first-1, 0):min(e.last+episodeGapSpans, len(r.spans))])
	var rest float64
	for i, s := range r.spans {
		rest += s.Slots * r.lateWeights[i]
	}
	r.work = max(rest, r.work/10)
	return r
}

// stress raises each rise above the usual load by a share of itself.
func (r replay) stress(share float64) replay {
	const usualMemory = 600
	means := smooth(r.spans, usualMemory)
	r.spans = slices.Clone(r.spans)
	for i := range r.spans {
		r.spans[i].Slots += share * max(r.spans[i].Slots-means[i], 0)
		r.spans[i].Batch *= 1 + share
	}
	return r
}
