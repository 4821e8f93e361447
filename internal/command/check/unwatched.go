package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spillway/spillway/internal/service/status"
)

// unwatchedQueues warns of jobs for which no pool would grow. A source without targets is only measured.
func (c *checker) unwatchedQueues(all []*pool) {
	for _, source := range c.Config.Sources {
		if pools := ofSource(all, source.Name); len(pools) > 0 {
			c.unwatchedIn(source.Name, pools)
		}
	}
}

func (c *checker) unwatchedIn(source string, pools []*pool) {
	snapshot, private := c.Snapshots[source], c.privateQueues(source)
	excludes := map[*pool]func(queue string) bool{}
	for _, p := range pools {
		excludes[p] = matcher(p.ExcludeQueues)
	}
	// A target often excludes a queue to leave it to another, which must then watch or exclude it too.
	forgets := func(p *pool, queue string) bool { return p.served[queue] && !excludes[p](queue) }
	ignored := func(queue string) bool {
		return private[queue] || len(c.Watchers.Of(source, queue)) > 0 ||
			slices.ContainsFunc(pools, func(p *pool) bool { return excludes[p](queue) }) && !slices.ContainsFunc(pools, func(p *pool) bool { return forgets(p, queue) })
	}
	const otherwise = "; to leave one unscaled, list it under that target's exclude_queues"

	byFix, notIdle := map[string][]string{}, queueSet{}
	for _, q := range snapshot.Queues {
		jobs := q.Jobs + q.OverdueJobs + q.RunningJobs
		notIdle[q.Name] = jobs > 0 || q.Paused || q.DeadLetter
		if jobs == 0 || q.Paused || q.DeadLetter || ignored(q.Name) {
			continue
		}
		fix := "add each to the queues of the target whose workers serve it"
		if i := slices.IndexFunc(pools, func(p *pool) bool { return p.serves(q.Name) && !excludes[p](q.Name) }); i >= 0 {
			fix = fmt.Sprintf("the workers of %s serve each: add it to %s", pools[i].Name, c.where("targets."+pools[i].Name+".queues", ""))
		} else if snapshot.WorkersKnown && !c.anyWorkerServes(source, q.Name) {
			fix = "start a worker for each, as none serves it now, and add it to the queues of that worker's target"
		}
		byFix[fix] = append(byFix[fix], fmt.Sprintf("%.80q (%s)", q.Name, status.Count(int(jobs), "job")))
	}
	for _, fix := range slices.Sorted(maps.Keys(byFix)) {
		c.warn("source "+source, "no target watches "+status.Some(byFix[fix]), fix+otherwise)
	}
	// A queue that is served in time is empty at most moments.
	for _, p := range pools {
		if idle := p.served.where(func(queue string) bool { return !notIdle[queue] && forgets(p, queue) && !ignored(queue) }); len(idle) > 0 {
			c.note("target "+p.Name, fmt.Sprintf("its workers serve %s, which no target watches, though no job is there now", someQueues(idle)),
				"add each to "+c.where("targets."+p.Name+".queues", "")+otherwise)
		}
	}
}

func (c *checker) anyWorkerServes(source, queue string) bool {
	for _, w := range c.Snapshots[source].Workers {
		if len(w.Queues) == 0 || slices.Contains(w.Queues, queue) {
			return true
		}
	}
	return false
}
