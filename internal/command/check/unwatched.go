package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spillway/spillway/internal/service/status"
)

// unwatchedQueues warns of jobs for which no pool would grow. A queue that a target
// excludes was left out on purpose, and a source without targets is only measured.
func (c *checker) unwatchedQueues() {
	for _, source := range c.Config.Sources {
		pools := slices.DeleteFunc(slices.Clone(c.pools), func(p *pool) bool { return p.Source != source.Name })
		var exclusions []string
		for _, p := range pools {
			exclusions = append(exclusions, p.ExcludeQueues...)
		}
		snapshot, excluded, private := c.Snapshots[source.Name], matcher(exclusions), c.privateQueues(source.Name)
		byFix := map[string][]string{}
		for _, q := range snapshot.Queues {
			jobs := q.Jobs + q.OverdueJobs + q.RunningJobs
			if len(pools) == 0 || jobs == 0 || q.Paused || q.DeadLetter || private[q.Name] || excluded(q.Name) || len(c.Watchers.Of(source.Name, q.Name)) > 0 {
				continue
			}
			fix := "add each to the queues of the target whose workers serve it"
			if i := slices.IndexFunc(pools, func(p *pool) bool { return p.serves(q.Name) }); i >= 0 {
				fix = fmt.Sprintf("the workers of %s serve each: add it to %s", pools[i].Name, c.where("targets."+pools[i].Name+".queues", ""))
			} else if snapshot.WorkersKnown && !c.anyWorkerServes(source.Name, q.Name) {
				fix = "start a worker for each, as none serves it now, and add it to the queues of that worker's target"
			}
			byFix[fix] = append(byFix[fix], fmt.Sprintf("%.80q (%s)", q.Name, status.Count(int(jobs), "job")))
		}
		for _, fix := range slices.Sorted(maps.Keys(byFix)) {
			c.warn("source "+source.Name, "no target watches "+status.Some(byFix[fix]), fix+"; to leave one unscaled, list it under a target's exclude_queues")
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
