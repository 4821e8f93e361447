package check

import (
	"fmt"
	"maps"
	"slices"
)

// sharedQueues tells a queue that two targets watch by accident from one that they share.
// It is shared if each pool's workers serve it or, where those cannot be seen, if the
// target names it in full.
func (c *checker) sharedQueues() {
	for _, source := range c.Config.Sources {
		watchers, private := map[string][]*pool{}, c.privateQueues(source.Name)
		for _, p := range c.pools {
			for queue := range p.watched {
				if p.Source == source.Name && !private[queue] {
					watchers[queue] = append(watchers[queue], p)
				}
			}
		}
		// Both group the queues, so that a mistake takes one line however many it concerns.
		accidents, shares := map[[2]*pool][]string{}, map[string][]string{}
		for _, queue := range slices.Sorted(maps.Keys(watchers)) {
			pools := watchers[queue]
			meant := slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool { return !p.meansToWatch(queue) })
			if len(meant) > 1 {
				shares[poolNames(meant)] = append(shares[poolNames(meant)], queue)
			} else if len(meant) == 0 && slices.ContainsFunc(pools, (*pool).showsItsQueues) {
				continue // The warning that nobody serves it says more.
			}
			first := slices.Concat(meant, pools)[0]
			for _, p := range pools {
				if pair := [2]*pool{p, first}; p != first && !slices.Contains(meant, p) {
					accidents[pair] = append(accidents[pair], queue)
				}
			}
		}
		for _, p := range c.pools {
			for _, other := range c.pools {
				if queues := accidents[[2]*pool{p, other}]; len(queues) > 0 {
					c.watchedTwice(p, other, queues)
				}
			}
		}
		for _, names := range slices.Sorted(maps.Keys(shares)) {
			c.ok("source "+source.Name, fmt.Sprintf("the targets %s share %s", names, someQueues(shares[names])))
		}
	}
}

func (p *pool) showsItsQueues() bool { return p.settled() && !p.ambiguous }

func (p *pool) meansToWatch(queue string) bool {
	if p.showsItsQueues() {
		return p.serves(queue)
	}
	return slices.Contains(p.Queues, queue)
}

func (c *checker) watchedTwice(p, other *pool, queues []string) {
	why, fix := "its own workers do not serve that", "add each to "+c.where("targets."+p.Name+".exclude_queues", "")
	if !p.showsItsQueues() {
		why, fix = "only by a pattern or by default, and both pools would grow for the same jobs", fix+"; if they are to share it, name it under queues"
	} else if slices.Contains(p.Queues, queues[0]) {
		fix = "remove each from " + c.where("targets."+p.Name+".queues", "")
	}
	c.warn("target "+p.Name, fmt.Sprintf("it watches %s, as %s does, but %s", someQueues(queues), other.Name, why), fix)
}
