package exporter

import (
	"fmt"
	"slices"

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

// betterThan says that f serves all the watched queues that other does, and either
// more of them, or fewer besides.
func (f fit) betterThan(other fit) bool {
	if len(f.shared) < len(other.shared) || len(f.shared) == len(other.shared) && f.extra >= other.extra {
		return false
	}
	return !slices.ContainsFunc(other.shared, func(name string) bool { return !f.shared.has(name) })
}

// likeness is 1 if the crew serves just the queues that the pool watches.
func (f fit) likeness(p *pool) float64 {
	return float64(len(f.shared)) / float64(max(p.watches, len(f.shared))+f.extra)
}

// assignCrews returns each pool's crews. A crew belongs to the pool that knows its
// workers by name. The other crews go to the other pools by their queues: a pool takes
// those that fit it best, and a crew that several take goes to the most alike.
func assignCrews(crews []*crew, pools []*pool, watchers func(queue string) []int) [][]*crew {
	byPool := make([][]*crew, len(pools))
	give := func(cr *crew, pool int) {
		cr.owners, byPool[pool] = append(cr.owners, pool), append(byPool[pool], cr)
	}
	for _, cr := range crews {
		for _, i := range cr.claims.own {
			give(cr, i)
		}
	}
	open := make([]bool, len(pools))
	for i, p := range pools {
		p.byName = len(byPool[i]) > 0
		open[i] = !p.byName && !p.asleep()
	}

	fits := make([][]fit, len(pools))
	for _, cr := range crews {
		if len(cr.claims.own) > 0 {
			continue
		}
		eligible := func(i int) bool { return open[i] && !slices.Contains(cr.claims.foreign, i) }
		for i := 0; len(cr.queues) == 0 && i < len(pools); i++ {
			if eligible(i) {
				give(cr, i) // Serving all queues says nothing about whose it is.
			}
		}
		shared := map[int]queueSet{}
		for _, name := range cr.queues {
			for _, i := range watchers(name) {
				if eligible(i) {
					shared[i] = append(shared[i], name)
				}
			}
		}
		for i, names := range shared {
			fits[i] = append(fits[i], fit{cr, names, len(cr.queues) - len(names)})
		}
	}

	best := map[*crew]float64{}
	for i, all := range fits {
		if !pools[i].sized {
			// Nothing is known of this pool, so all who serve its queues count.
			for _, f := range all {
				give(f.crew, i)
			}
			fits[i] = nil
			continue
		}
		fits[i] = slices.DeleteFunc(slices.Clone(all), func(f fit) bool {
			return slices.ContainsFunc(all, func(other fit) bool { return other.betterThan(f) })
		})
		for _, f := range fits[i] {
			best[f.crew] = max(best[f.crew], f.likeness(pools[i]))
		}
	}
	for i, taken := range fits {
		for _, f := range taken {
			if f.likeness(pools[i]) == best[f.crew] {
				give(f.crew, i)
			}
		}
	}
	return byPool
}
