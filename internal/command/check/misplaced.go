package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/glob"
)

// misplacedQueues finds queues that are listed under one target, but served by another's workers.
func (c *checker) misplacedQueues() {
	pools := c.withCommands()
	for i, p := range pools {
		for j, other := range pools {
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

// withCommands returns the pools, but goes by the command line of one whose workers cannot be
// told by name, as when it is at 0 or its job system lists none.
func (c *checker) withCommands() (pools []*pool) {
	for _, p := range c.pools {
		pools = append(pools, new(*p))
	}
	for _, p := range pools {
		if p.byName || len(p.commanded) == 0 || slices.ContainsFunc(p.commanded, glob.IsPattern) {
			continue
		}
		p.byName, p.workers, p.served, p.servesAll = true, nil, queueSet{}, false
		p.add(exporter.Worker{Queues: p.commanded})
	}
	// The source may not know a queue that has had no job yet.
	for _, p := range pools {
		p.watched = maps.Clone(p.watched)
		for _, other := range pools {
			for _, queue := range other.commanded {
				if other.Source == p.Source && !glob.IsPattern(queue) && slices.Contains(c.Watchers.Of(p.Source, queue), p.Name) {
					p.watched[queue] = true
				}
			}
		}
	}
	return pools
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
