package check

import (
	"fmt"
	"slices"
)

// misplacedQueues finds queues that are listed under one target, but served by another's workers.
func (c *checker) misplacedQueues() {
	for i, p := range c.pools {
		for j, other := range c.pools {
			if i == j || p.Source != other.Source || !p.byName || !p.settled() {
				continue
			}
			theirs := p.watchedFor(other)
			switch {
			case p.swappedWith(other):
				if j > i || !other.swappedWith(p) { // One line for the pair.
					c.swapped(p, other)
				}
			case len(theirs) > 0 && !other.swappedWith(p):
				c.warn("target "+p.Name, fmt.Sprintf("it watches %s, which only the workers of %s serve, so neither pool grows for those jobs", someQueues(theirs), other.Name),
					"move each from targets."+p.Name+" to "+c.where("targets."+other.Name, ""))
			}
		}
	}
}

func (c *checker) swapped(p, other *pool) {
	watches := p.watched.where(func(queue string) bool { return !p.serves(queue) })
	c.fail("target "+p.Name, fmt.Sprintf("its queues are swapped with those of %s: it watches %s, but its workers serve %s",
		other.Name, someQueues(watches), someQueues(p.servedFor(other))),
		"exchange the queues of targets."+p.Name+" and "+c.where("targets."+other.Name, "")+", or else their providers")
}

// watchedFor returns the queues that p watches in other's place.
func (p *pool) watchedFor(other *pool) []string {
	return p.watched.where(func(queue string) bool {
		return other.settled() && other.serves(queue) && !p.serves(queue) && !other.watched[queue]
	})
}

// servedFor returns the queues that p's workers serve, and that other watches in its place.
func (p *pool) servedFor(other *pool) []string {
	return p.served.where(func(queue string) bool { return other.watched[queue] && !other.serves(queue) && !p.watched[queue] })
}

// swappedWith also holds if other has no workers to show it, provided that p's serve nothing that p watches.
func (p *pool) swappedWith(other *pool) bool {
	if !p.byName || !p.settled() || len(p.servedFor(other)) == 0 {
		return false
	}
	if other.byName && other.settled() {
		return len(p.watchedFor(other)) > 0
	}
	return !slices.ContainsFunc(p.watched.sorted(), p.serves)
}
