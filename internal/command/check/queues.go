package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/status"
)

// queues warns of what a target watches in vain.
func (c *checker) queues() {
	known, unserved := map[string]map[string]bool{}, map[string][]string{}
	for source, snapshot := range c.Snapshots {
		known[source] = queueNames(snapshot)
		for _, q := range c.Reading.Queues(source) {
			if q.Processes != nil && *q.Processes == 0 && !q.Paused && known[source][q.Name] && !c.anyWorkerServes(source, q.Name) {
				for _, target := range c.Watchers.Of(source, q.Name) {
					unserved[target] = append(unserved[target], fmt.Sprintf("%.80q", q.Name))
				}
			}
		}
	}
	reported := map[string]status.Target{}
	for _, t := range c.report.Targets {
		reported[t.Name] = t
	}

	for _, t := range c.Config.Targets {
		if known[t.Source] == nil {
			continue
		}
		subject, now := "target "+t.Name, reported[t.Name]
		if t.Limiter != "" && now.State == status.NoData {
			c.warn(subject, fmt.Sprintf("no replica of the limiter %q reports to the source %s", t.Limiter, t.Source),
				"start the app, and give its limiter that name and that Redis")
		}
		if i := slices.IndexFunc(c.pools, func(p *pool) bool { return p.Name == t.Name }); i >= 0 {
			p, provider := c.pools[i], c.Providers[t.Name]
			c.missingQueues(p, known[t.Source])
			c.unusedThresholds(p)
			if len(p.workers) == 0 && c.changing(p, 0, provider.Workers, provider.Health) {
				delete(unserved, t.Name) // Its workers have yet to say what they serve.
			}
		}
		c.latencyCaveats(t, now)
		if t.Limiter == "" && t.Policy.Kind == "rate" && t.Policy.MinWorkers == 0 && now.BusySlots == nil {
			c.warn(subject, fmt.Sprintf("the source %s does not show running jobs, so the last worker will never go", t.Source),
				"make the source count running jobs, or set min_workers to 1")
		}
		// A pool at 0 is meant to have no workers.
		if names := unserved[t.Name]; len(names) > 0 && (now.Workers == nil || *now.Workers > 0) {
			c.warn(subject, fmt.Sprintf("no worker serves %s: a job there would never run", status.Some(names)),
				"start a worker for each, or list it under exclude_queues in a configuration file")
		}
	}
}

// latencyCaveats says where a target's latency is not simply the age of its oldest job.
func (c *checker) latencyCaveats(t config.Target, now status.Target) {
	subject := "target " + t.Name
	if slices.ContainsFunc(c.Snapshots[t.Source].Queues, func(q exporter.Queue) bool {
		return q.EstimateLatency && slices.Contains(c.Watchers.Of(t.Source, q.Name), t.Name)
	}) {
		c.ok(subject, "its jobs have no enqueue time, so their wait is an estimate, which takes more than one read")
	}
	if now.MaxUsefulWorkers != nil && t.Policy.Kind == "step" && t.Policy.RestoredThreshold == 0 {
		c.warn(subject, "a topic that is in use always has records that are not committed yet, so an event may never end",
			"set "+c.where("targets."+t.Name+".policy.restored_threshold", "")+" above the time between the consumers' commits")
	}
}

// unusedThresholds warns of a threshold that applies to none of the target's queues. A
// misspelt one would leave its queue with another.
func (c *checker) unusedThresholds(t *pool) {
	watched := t.watched.sorted()
	for _, name := range slices.Sorted(maps.Keys(t.Policy.QueueThresholds)) {
		if slices.ContainsFunc(watched, matcher([]string{name})) {
			continue
		}
		c.warn("target "+t.Name, fmt.Sprintf("the threshold for %.80q applies to no queue that it watches", name),
			correction(name, watched, c.where("targets."+t.Name+".policy.queue_thresholds", "")))
	}
}

// correction is the fix for a queue's name that is not among the known ones.
func correction(name string, known []string, where string) string {
	if len(known) <= maxGuesses {
		if guess := setting.Closest(name, known); guess != "" {
			return fmt.Sprintf("did you mean %q? Correct %s", guess, where)
		}
	}
	return "unless the queue is just idle, correct " + where
}

// queueNames returns the queues that a source lists, or that its workers name.
func queueNames(s exporter.Snapshot) map[string]bool {
	names := map[string]bool{}
	for _, q := range s.Queues {
		names[q.Name] = true
	}
	for _, w := range s.Workers {
		for _, name := range w.Queues {
			names[name] = true
		}
	}
	return names
}

// maxGuesses bounds the names that a missing queue's is compared with.
const maxGuesses = 200

func (c *checker) missingQueues(t *pool, known map[string]bool) {
	subject, where := "target "+t.Name, c.where("targets."+t.Name+".queues", "")
	for _, name := range t.Queues {
		if glob.IsPattern(name) || known[name] {
			continue
		}
		c.warn(subject, fmt.Sprintf("the source %s has no queue %q, so it reads as empty", t.Source, name), correction(name, slices.Sorted(maps.Keys(known)), where))
	}
	switch {
	case len(t.watched) > 0, slices.ContainsFunc(t.Queues, func(name string) bool { return !glob.IsPattern(name) }):
	case len(known) == 0:
		c.warn(subject, fmt.Sprintf("the source %s has no queue at all", t.Source),
			"unless it is just idle, see that the database and namespace are those of the workers, in "+c.where("sources."+t.Source, "REDIS_URL and SPILLWAY_REDIS_NAMESPACE"))
	default:
		c.warn(subject, fmt.Sprintf("it watches none of the queues of the source %s", t.Source), "unless its queues are just idle, correct "+where)
	}
}
