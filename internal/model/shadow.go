package model

import "math"

// The terms are what a pool has to work with, and what it has promised.
type terms struct {
	// lateShare of the jobs may wait longer than threshold.
	lateShare, threshold float64
	jobSeconds, boot     float64
	slotsPerWorker       float64
	maxWorkers           float64
}

// A replay runs shadow pools on a history, to see what each would have cost, and how
// late its jobs would have been. A shadow pool is a sketch of the real one, in which
// work is a fluid: it grows for a backlog, shrinks to its load, and keeps to a floor.
type replay struct {
	terms
	spans []span
	// weights make the recent past count for more. lateWeights are the same, but 0 for a span that is forgiven.
	weights, lateWeights []float64
	// kept is the count that the pool would shrink to in each span, if it had no floor.
	kept []float64
	// work is the weighted sum of the spans' loads.
	work float64
}

// historyMemory is the age at which a span counts for about a third of a new one.
const historyMemory = 3600

func newReplay(spans []span, t terms) replay {
	r := replay{terms: t, spans: spans, weights: make([]float64, len(spans)), kept: make([]float64, len(spans))}
	means := smooth(spans, meanBuckets*bucketSeconds/2)
	weight, fading := 1.0, math.Exp(-float64(spanSeconds)/historyMemory)
	for i := len(spans) - 1; i >= 0; i-- {
		r.weights[i], weight = weight, weight*fading
		r.work += spans[i].Slots * r.weights[i]
		// As in group.keep, only a large fall is believed at once.
		load := max(means[i], means[max(i-2, 0)])
		if earlier := max(load, means[max(i-4, 0)]); load > earlier-1.5*math.Sqrt(earlier) {
			load = earlier
		}
		r.kept[i] = r.workers(slotsToKeep(load, t.jobSeconds, t.threshold))
	}
	r.lateWeights = r.weights
	return r
}

func (t terms) workers(slots float64) float64 {
	return min(max(math.Ceil(slots/t.slotsPerWorker-1e-6), 1), t.maxWorkers)
}

// smooth returns the mean load after each span, with the given memory.
func smooth(spans []span, memory float64) []float64 {
	means, share := make([]float64, len(spans)), 1-math.Exp(-spanSeconds/memory)
	var mean float64
	for i, s := range spans {
		mean += (s.Slots - mean) * max(share, 1/float64(i+1))
		means[i] = mean
	}
	return means
}

// An outcome is how a shadow pool did.
type outcome struct {
	// cost is its slots over those that the work kept busy, and late the share of the work that was.
	cost, late     float64
	changesPerHour float64
}

// run takes the means for the plan's memory, if it has one. It fills lateWork, unless that is nil.
func (r replay) run(p plan, means, lateWork []float64) outcome {
	wishAfter := func(i int) float64 {
		slots := p.Margin
		if means != nil {
			slots = p.slots(means[max(i, 0)])
		}
		return min(slots/r.slotsPerWorker, r.maxWorkers)
	}
	var o outcome
	var time float64
	floor := steadyCount{}.follow(wishAfter(0))
	count := min(max(r.kept[0], floor.Workers), r.maxWorkers)
	pool := shadowPool{terms: &r.terms, count: count, ready: count, lingering: math.Exp(-spanSeconds / r.jobSeconds)}
	for i, s := range r.spans {
		late := pool.serve(s)
		if lateWork != nil {
			lateWork[i] = late
		}
		weight := r.weights[i]
		o.late, o.cost, time = o.late+late*r.lateWeights[i], o.cost+pool.count*weight, time+weight
		floor = floor.follow(wishAfter(i - 1)) // A span is known only after the workers' reports.
		if pool.resize(s, floor.Workers, r.kept[i]) {
			o.changesPerHour += weight
		}
	}
	time = max(time, youngSpans) // A few changes in a few minutes are not yet a rate.
	return outcome{o.cost * r.slotsPerWorker / r.work, o.late / spanSeconds / r.work, o.changesPerHour / time * 3600 / spanSeconds}
}

type shadowPool struct {
	*terms
	// Of the count, ready workers are up. The others will be in bootLeft.
	count, ready, bootLeft float64
	// unchanged is the time since the count changed.
	unchanged float64
	// slots were up in the last span, on average.
	slots float64
	// backlog is the work that waits, and lingering the least share of it that outlasts a span,
	// since a job takes its time. crowding is that of long jobs which have found every slot taken.
	backlog, lingering, crowding float64
}

// serve runs a span's work, and returns the part that was late.
func (p *shadowPool) serve(s span) (late float64) {
	up, booting := p.ready*p.slotsPerWorker, (p.count-p.ready)*p.slotsPerWorker
	p.slots = up + booting*max(1-p.bootLeft/spanSeconds, 0)
	batch := min(s.Batch, s.Slots*spanSeconds) // The reports put the rest in the spans around it.
	flowing := s.Slots*spanSeconds - batch
	start := p.backlog + batch
	end := start + flowing - p.slots*spanSeconds
	p.backlog = max(end, start*p.lingering)
	if p.jobSeconds > shortJobSeconds {
		p.crowding = (flowing/spanSeconds - p.slots) * p.jobSeconds
	}

	// A job is late if the work before it is more than the slots start within the threshold.
	first := start + p.crowding - up*p.threshold - booting*max(p.threshold-p.bootLeft, 0)
	p.bootLeft = max(p.bootLeft-spanSeconds, 0)
	last := end + p.crowding - up*p.threshold - booting*max(p.threshold-p.bootLeft, 0)
	if p.bootLeft == 0 {
		p.ready = p.count
	}
	if first <= 0 && last <= 0 {
		return 0
	}
	return min(max(first, 0), batch) + flowing*positiveShare(first, last)
}

// resize does after a span what group.size and the rules would, and reports a change.
func (p *shadowPool) resize(s span, floor, kept float64) bool {
	want := min(kept, p.count)
	if waiting := p.backlog + p.crowding; waiting > 0.4*p.threshold*p.slots {
		want = p.count
		if s.Slots/0.95+waiting/120 > p.count*p.slotsPerWorker {
			want = max(want, p.workers(max(s.Slots-s.Batch/spanSeconds, 0)/0.85+waiting/clearSeconds))
		}
	}
	p.unchanged += spanSeconds
	switch want = max(want, floor); {
	case want > p.count:
		// The real pool sees a backlog grow, and does not wait for the end of the span.
		p.bootLeft = (p.bootLeft*(p.count-p.ready) + max(p.boot-spanSeconds/2, 0)*(want-p.count)) / (want - p.ready)
	case want <= 0.9*p.count && p.unchanged >= min(max(5*p.jobSeconds, 30), 150):
		p.ready = min(p.ready, want)
	default:
		return false
	}
	p.count, p.unchanged = want, 0
	return true
}

// positiveShare returns how much of a straight line from a to b is above 0, if any is.
func positiveShare(a, b float64) float64 {
	if a >= 0 && b >= 0 {
		return 1
	}
	return max(a, b) / math.Abs(a-b)
}
