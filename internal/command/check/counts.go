package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/scaler"
)

// settling is how long after a change of the count workers may still be starting or stopping.
const settling = 3 * time.Minute

// counts compares each pool's live workers with the count that its provider gives.
func (c *checker) counts() {
	for i, p := range c.pools {
		provider, counted := c.reading(p)
		if !counted {
			continue
		}
		if j := slices.IndexFunc(c.pools, func(other *pool) bool { return c.hasWorkersOf(p, other) && c.hasWorkersOf(other, p) }); j >= 0 {
			if other := c.pools[j]; j > i { // One line for the pair.
				c.warn("target "+p.Name, fmt.Sprintf("its queues seem to be swapped with those of %s: each pool's count is that of the workers on the other's queues", other.Name), c.exchange(p, other))
			}
			continue
		}
		subject, count, health := "workers of "+p.Name, provider.Workers, provider.Health
		least, most := p.live(p.byName && c.Pools[p.Name].NamePerWorker)
		witness := "the source " + p.Source + " lists"
		if !c.Snapshots[p.Source].WorkersKnown || p.ambiguous {
			if health == nil {
				continue
			}
			least, most, witness = 0, health.Alive, "the platform runs"
		}
		if least <= count && count <= most {
			continue
		}

		live := min(max(count, least), most)
		text := fmt.Sprintf("the pool is set to %s, but %s %d", status.Count(count, "worker"), witness, live)
		if health != nil && health.Reason != "" {
			text += " (the platform says: " + health.Reason + ")"
		}
		provided := c.where("targets."+p.Name+".provider", "the app and the formation")
		switch {
		case health != nil && health.Failing > 0 && live < count:
			c.warn(subject, text, "read the logs of the workers that fail")
		case c.changing(p, live, count, health):
			c.ok(subject, text+", while workers start or stop")
		case live < count:
			c.warn(subject, text, "unless they are still booting, see that they run and use this job system, or correct "+provided)
		default:
			c.warn(subject, text, "unless they are stopping, stop the others, which may belong to another app that shares this job system; or correct worker_names or "+provided)
		}
	}
}

// reading returns the provider's answer, if there is one to compare. check starts no local workers.
func (c *checker) reading(p *pool) (provider app.ProviderReading, counted bool) {
	provider, exists := c.Providers[p.Name]
	return provider, exists && provider.Err == nil && !p.Provider.Pool.Local
}

// hasWorkersOf says that p got its workers by their queues alone, and that their number fits other's count and not its own.
func (c *checker) hasWorkersOf(p, other *pool) bool {
	least, most := p.live(false)
	fits := func(o *pool) bool {
		provider, counted := c.reading(o)
		return counted && least <= provider.Workers && provider.Workers <= most
	}
	return p.Source == other.Source && !p.byName && len(p.commanded) == 0 && p.showsItsQueues() && !fits(p) && fits(other)
}

// live returns how many workers its processes are at least, and at most. Several may share a worker.
func (p *pool) live(namePerWorker bool) (least, most int) {
	staying, all := map[string]bool{}, map[string]bool{}
	for _, w := range p.workers {
		if all[w.Name] = true; !w.Quiet {
			staying[w.Name] = true
		}
	}
	if namePerWorker {
		return len(staying), len(all)
	}
	return len(staying), len(p.workers)
}

// changing says whether a deploy or a recent change of the count explains the difference.
func (c *checker) changing(p *pool, live, count int, health *scaler.Health) bool {
	if health != nil {
		starting := slices.Contains([]string{"starting", "pending", "down"}, strings.ToLower(health.Reason))
		if surge := live > count && live <= health.Alive; surge || starting && live < count && live >= health.Alive {
			return true
		}
	}
	for _, t := range c.report.Targets {
		if t.Name == p.Name && slices.ContainsFunc(t.Events, func(e status.Event) bool { return e.From != e.To && c.Now.Sub(e.At) < settling }) {
			return true
		}
	}
	return slices.ContainsFunc(p.workers, func(w exporter.Worker) bool { return w.Quiet })
}
