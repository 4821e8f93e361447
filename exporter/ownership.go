package exporter

import (
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/sizing"
)

// claims is what a worker's name says about whose it is, as indexes of pools.
type claims struct {
	own, foreign []int
	// key is the same for equal claims.
	key string
}

type workerID struct {
	name string
	pid  int
}

// A claimCache asks each pool about each worker only once, for as long as that lives.
type claimCache struct {
	current, previous map[workerID]claims
}

func (c *claimCache) nextRound() {
	c.current, c.previous = make(map[workerID]claims, len(c.current)), c.current
}

func (c *claimCache) of(w Worker, pools []*pool) claims {
	if w.Name == "" {
		return claims{}
	}
	id := workerID{w.Name, w.PID}
	found, known := c.previous[id]
	if !known {
		found = askPools(w, pools)
	}
	c.current[id] = found
	return found
}

func askPools(w Worker, pools []*pool) (c claims) {
	for i, p := range pools {
		if p.sizing.Claims == nil {
			continue
		}
		switch p.sizing.Claims(w.Name, w.PID) {
		case sizing.Own:
			c.own = append(c.own, i)
		case sizing.Foreign:
			c.foreign = append(c.foreign, i)
		}
	}
	if len(c.own) > 0 {
		c.foreign = nil // It is no other pool's, whatever they say.
	}
	c.key = fmt.Sprint(c.own, c.foreign)
	return c
}

// A fit is how a crew's queues compare with those that a pool watches.
type fit struct {
	crew *crew
	// shared are served and watched. extra counts those that are only served.
	shared queueSet
	extra  int
}

// servesAll says that the crew names no queues, which says nothing about whose it is.
func (f fit) servesAll() bool { return len(f.crew.queues) == 0 }

// betterThan says that f serves all the watched queues that other does, and either
// more of them, or fewer besides.
func (f fit) betterThan(other fit) bool {
	if f.servesAll() || other.servesAll() || len(f.shared) < len(other.shared) || len(f.shared) == len(other.shared) && f.extra >= other.extra {
		return false
	}
	return !slices.ContainsFunc(other.shared, func(name string) bool { return !f.shared.has(name) })
}

// likeness is 1 if the crew serves just the queues that the pool watches.
func (f fit) likeness(p *pool) float64 {
	return float64(len(f.shared)) / float64(max(p.watches, len(f.shared), 1)+f.extra)
}

// assignCrews returns each pool's crews. A crew belongs to the pool that knows its
// workers by name. The other crews go to the other pools by their queues: a pool takes
// those that fit it best, and a crew that several take goes to the most alike.
func assignCrews(crews []*crew, pools []*pool, watchers func(queue string) []int, now time.Time) [][]*crew {
	named, unnamed := make([][]fit, len(pools)), make([][]fit, len(pools))
	for _, cr := range crews {
		fits := fitsOf(cr, len(pools), watchers)
		for _, i := range cr.claims.own {
			named[i] = append(named[i], fit{cr, fits[i].shared, fits[i].extra})
		}
		for i, f := range fits {
			if len(cr.claims.own) == 0 && !slices.Contains(cr.claims.foreign, i) {
				unnamed[i] = append(unnamed[i], f)
			}
		}
	}

	taken, best := make([][]fit, len(pools)), map[*crew]float64{}
	for i, p := range pools {
		taken[i] = p.choose(named[i], unnamed[i], now)
		for _, f := range taken[i] {
			best[f.crew] = max(best[f.crew], f.likeness(p))
		}
	}
	byPool := make([][]*crew, len(pools))
	for i, p := range pools {
		for _, f := range taken[i] {
			if p.byName || !p.sized || f.likeness(p) == best[f.crew] {
				f.crew.owners, byPool[i] = append(f.crew.owners, i), append(byPool[i], f.crew)
			}
		}
	}
	return byPool
}

// fitsOf returns how a crew fits each pool whose queues it serves.
func fitsOf(cr *crew, pools int, watchers func(queue string) []int) map[int]fit {
	fits := map[int]fit{}
	for i := 0; len(cr.queues) == 0 && i < pools; i++ {
		fits[i] = fit{crew: cr}
	}
	for _, name := range cr.queues {
		for _, i := range watchers(name) {
			shared := append(fits[i].shared, name) //nolint:gocritic // It replaces fits[i].shared.
			fits[i] = fit{cr, shared, len(cr.queues) - len(shared)}
		}
	}
	return fits
}

// choose returns the crews that the pool takes, of those that have its names and those
// that only serve its queues.
func (p *pool) choose(named, unnamed []fit, now time.Time) []fit {
	if !p.sized {
		return unnamed // Nothing is known of this pool, so all who serve its queues count.
	}
	if p.byName = false; p.asleep() {
		for _, f := range slices.Concat(named, unnamed) {
			if !f.servesAll() && len(f.shared) < p.watches && now.Sub(p.lastAwake) >= goneAfter {
				p.strangers.add(f.crew, now)
			}
		}
		return nil
	}
	stranger := func(f fit) bool { return p.strangers.has(f.crew) }
	if named = slices.DeleteFunc(named, stranger); len(named) > 0 {
		p.byName = true
		return named
	}
	var chosen []fit
	for _, f := range unnamed {
		if slices.ContainsFunc(unnamed, func(other fit) bool { return other.betterThan(f) }) {
			p.strangers.add(f.crew, now)
		} else if !stranger(f) {
			chosen = append(chosen, f)
		}
	}
	return chosen
}
