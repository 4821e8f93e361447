// Package share divides budgets among the pools that use them. It is a pure function,
// so replicas that know the same come to the same shares.
package share

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// lateEnough is how long a pool must have been late to take workers from one that
	// is less far behind. A short burst is not worth stopping a busy worker for.
	lateEnough = time.Minute
	// starvedAfter is how long it must have been late to take them from any pool.
	starvedAfter = 5 * time.Minute
)

// None stands for no budget, or no pool.
const None = -1

// A Budget is a limit that pools share.
type Budget struct {
	Limit float64
	// PerWorker is what one worker uses, for each pool. It is 0 for a pool that uses none.
	PerWorker []float64
	// Stopping is the use of workers that have been removed, but may still run.
	Stopping float64
	// Closed says that the use is not known, so that no pool may grow.
	Closed bool
}

// Fits says whether use is within limit. It forgives the rounding of sums such as 3 × 0.1.
func Fits(use, limit float64) bool { return use <= limit*(1+1e-12) }

// A Pool is what one pool has and asks for.
type Pool struct {
	// Workers is its count. Claimed is the highest count that it has or may be about to have.
	Workers, Claimed int
	// Min is the count that comes before all else, and Pinned the one that a person asked for.
	Min, Pinned int
	// Wanted is the count that its policy asks for, and Needed the same without headroom.
	Needed, Wanted int
	// Fixed says that it gives up no worker.
	Fixed bool
	// Behind is its latency over its threshold: above 1 it is late.
	Behind float64
	// LateFor is how long it has been late since it last shrank, and GrownFor how long ago it last grew.
	LateFor, GrownFor time.Duration
}

// A Share is what the budgets allow one pool.
type Share struct {
	// Allowed is the count that it may grow to now or, if that is below its own, must shrink to.
	Allowed int
	// Budget is the one that keeps it below what it asks for, or that it shrinks for. It may be None.
	Budget int
	// For is the pool that it shrinks for, or None.
	For int
}

// Divide returns each pool's share. A pool loses a worker only if that lets another have
// one, so use above a limit does not by itself shrink any.
func Divide(budgets []Budget, pools []Pool) []Share {
	d := newDivision(budgets, pools)
	for _, claim := range []func(pool int){d.minimum, d.starved, d.firstWorker, d.pin, d.need, d.equalShare, d.headroom} {
		for _, i := range d.order {
			claim(i)
		}
	}
	return d.shares
}

// A division is the work of one Divide.
type division struct {
	budgets []Budget
	pools   []Pool
	// order has the pool that is furthest behind first.
	order []int
	// planned holds the counts once every pool has grown or shrunk, and kept how many of
	// them no later claim may take.
	planned, kept []int
	// reached holds the counts if the growth came at once and nothing had shrunk.
	reached []int
	shares  []Share
}

func newDivision(budgets []Budget, pools []Pool) *division {
	d := &division{budgets: budgets, pools: pools}
	for i, p := range pools {
		kept := min(p.Workers, max(p.Min, p.Pinned))
		if p.Fixed {
			kept = p.Workers
		}
		d.order, d.planned, d.kept = append(d.order, i), append(d.planned, p.Workers), append(d.kept, kept)
		d.reached, d.shares = append(d.reached, max(p.Workers, p.Claimed)), append(d.shares, Share{p.Workers, None, None})
	}
	slices.SortStableFunc(d.order, func(a, b int) int { return cmp.Compare(pools[b].Behind, pools[a].Behind) })
	return d
}

// The claims, from the strongest to the weakest.

func (d *division) minimum(i int) {
	d.grow(i, d.pools[i].Min, d.keepNeeded, d.keepEqualShare, d.keepOne, keepNone)
}

// starved lets pools take turns where there is not even one worker for each.
func (d *division) starved(i int) {
	if p := d.pools[i]; p.LateFor >= starvedAfter {
		d.grow(i, min(p.Needed, d.equalShareOf(i)), d.keepNeeded, d.keepEqualShare)
		d.grow(i, min(p.Needed, 1), func(donor, budget int) int {
			if d.pools[donor].GrownFor >= starvedAfter {
				return 0
			}
			return d.keepOne(donor, budget)
		})
	}
}

func (d *division) firstWorker(i int) {
	if p := d.pools[i]; p.Behind > 1 {
		d.grow(i, min(p.Needed, 1), d.keepNeeded, d.keepEqualShare, d.keepOne)
	}
}

func (d *division) pin(i int) {
	d.grow(i, d.pools[i].Pinned, d.keepNeeded, d.keepEqualShare, d.keepOne)
}

func (d *division) need(i int) { d.grow(i, d.pools[i].Needed, d.keepNeeded) }

func (d *division) equalShare(i int) {
	if p := d.pools[i]; p.LateFor >= lateEnough {
		d.grow(i, min(p.Needed, d.equalShareOf(i)), d.keepNeeded, func(donor, budget int) int {
			if d.pools[donor].Behind >= p.Behind {
				return math.MaxInt
			}
			return d.keepEqualShare(donor, budget)
		})
	}
}

func (d *division) headroom(i int) {
	if d.planned[i] >= d.pools[i].Workers {
		d.grow(i, d.pools[i].Wanted)
	}
}

// A keepFunc says how many workers a donor keeps when a budget is short.
type keepFunc func(donor, budget int) int

func keepNone(_, _ int) int                     { return 0 }
func (d *division) keepNeeded(donor, _ int) int { return d.pools[donor].Needed }
func (d *division) keepOne(donor, _ int) int    { return min(d.pools[donor].Needed, 1) }

// keepEqualShare divides the budget equally among the pools that have work. It is at least 1.
func (d *division) keepEqualShare(pool, budget int) int {
	b, active := d.budgets[budget], 0
	for i, p := range d.pools {
		if b.PerWorker[i] > 0 && (i == pool || p.Needed > 0 || p.Min > 0) {
			active++
		}
	}
	return int(min(max(b.Limit/float64(active)/b.PerWorker[pool]+1e-9, 1), math.MaxInt32))
}

func (d *division) equalShareOf(pool int) int {
	workers := math.MaxInt
	for budget, b := range d.budgets {
		if b.PerWorker[pool] > 0 {
			workers = min(workers, d.keepEqualShare(pool, budget))
		}
	}
	return workers
}

// grow adds workers to a pool, up to a count, for as long as there is room or donors can
// make it. They give up what the first keepFunc allows before they give up more.
func (d *division) grow(pool, upTo int, keeps ...keepFunc) {
	for d.planned[pool] < upTo {
		planned, shares := slices.Clone(d.planned), slices.Clone(d.shares)
		d.planned[pool]++
		if short := d.makeRoom(pool, keeps); short != None {
			d.planned, d.shares = planned, shares
			if d.shares[pool].For == None {
				d.shares[pool].Budget = short
			}
			return
		}
		d.kept[pool] = d.planned[pool]
		d.grant(pool)
	}
}

// makeRoom shrinks donors, the least behind first. It returns a budget that is still short, or None.
func (d *division) makeRoom(pool int, keeps []keepFunc) int {
	for budget, b := range d.budgets {
		if b.PerWorker[pool] == 0 {
			continue
		}
		short := func() bool { return !Fits(b.use(d.planned), b.Limit) }
		for _, keep := range keeps {
			for _, donor := range slices.Backward(d.order) {
				for donor != pool && b.PerWorker[donor] > 0 && short() && d.planned[donor] > max(d.kept[donor], keep(donor, budget)) {
					d.planned[donor]--
					d.shares[donor] = Share{d.planned[donor], budget, pool}
				}
			}
		}
		if b.Closed || short() {
			return budget
		}
	}
	return None
}

// grant allows the worker just planned, if it need not wait for others to stop. One that
// must wait still takes up its room, so that no weaker claim gets there first.
func (d *division) grant(pool int) {
	planned, share := d.planned[pool], &d.shares[pool]
	if workers := d.pools[pool].Workers; planned <= workers {
		if share.Allowed = planned; planned == workers {
			share.Budget, share.For = None, None
		}
		return
	}
	d.reached[pool] = max(d.reached[pool], planned)
	for budget, b := range d.budgets {
		if b.PerWorker[pool] > 0 && !Fits(b.use(d.reached)+b.Stopping, b.Limit) {
			share.Budget = budget
			return
		}
	}
	*share = Share{planned, None, None}
}

func (b Budget) use(workers []int) (use float64) {
	for i, n := range workers {
		use += b.PerWorker[i] * float64(n)
	}
	return use
}
