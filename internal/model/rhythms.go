package model

import (
	"cmp"
	"math"
	"slices"
)

const (
	mostRhythms = 16
	mostBursts  = 64
	// Bursts are a rhythm if chance would have lined them up so less often than mostChance.
	// Workers for a burst a day cost little, so there mostDailyChance is enough.
	mostChance      = 1.1e-4
	mostDailyChance = 0.05
	// leastChance is assumed for each burst, however rare others were. So it takes three.
	leastChance = 0.01
	// A period that is not one of cron's may be this long.
	longestFreePeriod = 3 * 3600
)

// cronPeriods returns the periods that divide an hour or a day, and a week, in seconds.
func cronPeriods() [20]float64 {
	const minute, hour = 60, 3600
	return [...]float64{
		minute, 2 * minute, 3 * minute, 4 * minute, 5 * minute, 6 * minute, 10 * minute, 12 * minute, 15 * minute, 20 * minute, 30 * minute,
		hour, 2 * hour, 3 * hour, 4 * hour, 6 * hour, 8 * hour, 12 * hour, daySeconds, weekSeconds,
	}
}

// rhythms finds the bursts that recur.
type rhythms struct {
	// Known has the shortest period first.
	Known []rhythm `json:"known,omitzero"`
	// Bursts, oldest first, belong to no rhythm of less than a day.
	Bursts []burst `json:"bursts,omitzero"`
}

// add takes a burst that is over. If a rhythm foretold it, it returns that one's last bursts.
func (rs rhythms) add(b burst) (next rhythms, foretold []burst) {
	rs.Known = slices.Clone(rs.Known)
	shortest := math.Inf(1)
	for i, r := range rs.Known {
		if !r.awaits(b.At) || b.Slots < r.least()/2 {
			continue
		}
		var explained bool
		if rs.Known[i], explained = r.hit(b); explained && foretold == nil {
			shortest, foretold = r.Period, rs.Known[i].Last
		}
	}
	if shortest < daySeconds {
		return rs, foretold
	}
	// A daily burst may be the first of a series, as with every quarter of an office hour.
	if r, found := rs.find(b, shortest); found {
		rs = rs.adopt(r)
		if r.Period < daySeconds {
			return rs, foretold
		}
	}
	rs.Bursts = remember(rs.Bursts, b)
	return rs, foretold
}

// remember makes room by forgetting the smallest of the older half.
func remember(bursts []burst, b burst) []burst {
	bursts = slices.DeleteFunc(slices.Clone(bursts), func(old burst) bool { return old.At < b.At-weekSeconds-daySeconds })
	if len(bursts) >= mostBursts {
		smallest := slices.Index(bursts, slices.MinFunc(bursts[:mostBursts/2], func(a, b burst) int { return cmp.Compare(a.Slots, b.Slots) }))
		bursts = slices.Delete(bursts, smallest, smallest+1)
	}
	return append(bursts, b)
}

// adopt makes room by forgetting the rhythm with the smallest bursts.
func (rs rhythms) adopt(r rhythm) rhythms {
	rs.Known = append(rs.Known, r)
	if len(rs.Known) > mostRhythms {
		slices.SortStableFunc(rs.Known, func(a, b rhythm) int { return cmp.Compare(b.slots(), a.slots()) })
		rs.Known = rs.Known[:mostRhythms]
	}
	slices.SortStableFunc(rs.Known, func(a, b rhythm) int { return cmp.Compare(a.Period, b.Period) })
	return rs
}

// find returns the shortest rhythm, below a period, that ends with a burst.
func (rs rhythms) find(b burst, below float64) (r rhythm, found bool) {
	like := slices.DeleteFunc(slices.Clone(rs.Bursts), func(other burst) bool { return !b.like(other) })
	for _, before := range slices.Backward(like) {
		r = rhythm{Period: b.At - before.At}
		for _, period := range cronPeriods() {
			if math.Abs(r.Period-period) <= tolerance(period) {
				r = rhythm{Period: period, Exact: true}
				break
			}
		}
		if r.Period >= below-tolerance(below) || r.Period < cronPeriods()[0] || !r.Exact && r.Period > longestFreePeriod {
			continue
		}
		if r, found = r.trace(b, like, rs.Bursts); found {
			return r, true
		}
	}
	return rhythm{}, false
}

// trace follows a period back from a burst, and says whether the run is too long for chance.
func (r rhythm) trace(b burst, like, all []burst) (traced rhythm, found bool) {
	run := []burst{b}
	for _, before := range slices.Backward(like) {
		if math.Abs(run[0].At-before.At-r.Period) <= tolerance(r.Period) {
			run = slices.Insert(run, 0, before)
		}
	}
	// Chance is judged by how often other bursts came in that time, or in the last hour.
	since := min(run[0].At-r.Period/2, max(b.At-3600, all[0].At))
	others := 1 - len(run)
	for _, other := range all {
		if other.At >= since && other.Slots >= b.Slots/3 {
			others++
		}
	}
	chance := float64(others) / (b.At - since) * 2 * tolerance(r.Period)
	matches, period := float64(len(run)-1), (b.At-run[0].At)/float64(max(len(run)-1, 1))
	// Three minutes and ten seconds is within the tolerance of three minutes, but drifts away.
	if r.Exact && r.Period <= longestFreePeriod && math.Abs(period-r.Period)*matches > tolerance(r.Period) {
		r.Exact = false
	}
	if !r.Exact {
		r.Period, matches = period, matches-1 // Any two bursts have a period.
	}
	r.Last, r.Due = run[max(len(run)-lastBursts, 0):], b.At+r.Period
	if r.Period >= daySeconds {
		return r, chance <= mostDailyChance
	}
	return r, matches > 0 && math.Pow(max(chance, leastChance), matches) <= mostChance
}

// pass is that of each rhythm, and forgets those that are over.
func (rs rhythms) pass(until, watchedSince float64) rhythms {
	if !slices.ContainsFunc(rs.Known, func(r rhythm) bool { return r.Due+tolerance(r.Period) < until }) {
		return rs
	}
	var known []rhythm
	for _, r := range rs.Known {
		if r = r.pass(until, watchedSince); !r.over() {
			known = append(known, r)
		}
	}
	rs.Known = known
	return rs
}

// expect takes the usual load. It returns the slots that are needed now, or 0, and the
// time and slots of the next burst.
func (rs rhythms) expect(now, lead, base float64) (slots, nextAt, nextSlots float64) {
	for _, r := range rs.Known {
		// A long burst raises the usual load, and must not be counted twice.
		need := r.slots()*(1+r.Margin) + min(base, 1.5*r.Last[len(r.Last)-1].Base+1)
		at, ready := r.expect(now, lead)
		if ready {
			slots = max(slots, need)
		}
		if nextAt == 0 || at < nextAt {
			nextAt, nextSlots = at, need
		}
	}
	return slots, nextAt, nextSlots
}

// await says whether some rhythm's burst is due at a time.
func (rs rhythms) await(at float64) bool {
	return slices.ContainsFunc(rs.Known, func(r rhythm) bool { return r.awaits(at) })
}
