package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/glob"
)

// misplacedQueues finds queues that are listed under one target, but served by other workers than its own.
func (c *checker) misplacedQueues(all []*pool) {
	for _, source := range c.Config.Sources {
		pools := ofSource(all, source.Name)
		for _, p := range pools {
			if p.byName && p.settled() {
				c.misplacedIn(p, pools)
			}
		}
		if unknown := slices.DeleteFunc(pools, func(p *pool) bool { return p.byName }); len(unknown) > 1 {
			fix := "compare each target's queues with those that its workers are started with"
			if c.Snapshots[source.Name].WorkersKnown {
				fix = "check again while each pool runs; if it does, give its target worker_names"
			}
			c.note("source "+source.Name, "nothing shows whose workers are whose, so a swap of queues among "+poolNames(unknown)+" could go unnoticed", fix)
		}
	}
}

// misplacedIn takes all the pools of p's source, p included.
func (c *checker) misplacedIn(p *pool, pools []*pool) {
	subject := "target " + p.Name
	inPool := func(queue string) bool {
		return slices.ContainsFunc(pools, func(o *pool) bool { return o.serves(queue) })
	}
	private := c.privateQueues(p.Source)
	elsewhere := p.watched.where(func(queue string) bool {
		return !p.serves(queue) && !private[queue] && (inPool(queue) || c.anyWorkerServes(p.Source, queue))
	})
	inSwap := slices.ContainsFunc(pools, func(other *pool) bool { return p.swappedWith(other) || other.swappedWith(p) })
	if !inSwap && len(elsewhere) > 0 && !slices.ContainsFunc(p.watched.sorted(), p.serves) {
		c.fail(subject, fmt.Sprintf("it watches %s, but its workers serve only %s", someQueues(elsewhere), someQueues(p.served.sorted())),
			"correct "+c.where("targets."+p.Name+".queues", "the queues")+", or else the pool that its provider names")
		return
	}
	for i, other := range pools {
		switch theirs := p.watchedFor(other); {
		case p.swappedWith(other):
			if i > slices.Index(pools, p) || !other.swappedWith(p) { // One line for the pair.
				c.swapped(p, other)
			}
		case len(theirs) > 0 && !other.swappedWith(p):
			c.warn(subject, fmt.Sprintf("it watches %s, which only the workers of %s serve, so neither pool grows for those jobs", someQueues(theirs), other.Name),
				"move each from targets."+p.Name+" to "+c.where("targets."+other.Name, ""))
		}
	}
	if strays := slices.DeleteFunc(elsewhere, inPool); len(strays) > 0 {
		c.warn(subject, fmt.Sprintf("it watches %s, which only other workers than its own serve, so it would grow in vain", someQueues(strays)),
			"add each to "+c.where("targets."+p.Name+".exclude_queues", "exclude_queues in a configuration file")+", or give those workers a target of their own")
	}
}

func ofSource(pools []*pool, source string) []*pool {
	return slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool { return p.Source != source })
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
	if len(watches) == 0 { // They have had no job yet.
		watches = p.Queues
	}
	c.fail("target "+p.Name, fmt.Sprintf("its queues are swapped with those of %s: it watches %s, but its workers serve %s",
		other.Name, someQueues(watches), someQueues(p.servedFor(other))),
		c.exchange(p, other))
}

func (c *checker) exchange(p, other *pool) string {
	return "exchange the queues of targets." + p.Name + " and " + c.where("targets."+other.Name, "") + ", or else their providers"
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
