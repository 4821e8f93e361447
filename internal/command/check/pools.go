package check

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/status"
)

// A pool is a target, with the queues that it watches and the workers that are its own.
type pool struct {
	config.Target
	// commanded are the queues that its command line names, if the platform shows that.
	commanded []string
	watched   queueSet
	workers   []exporter.Worker
	// byName says that the workers were told by their names, and so whatever the file says
	// about queues. ambiguous says that some of them fit another target as well.
	byName, ambiguous bool
	// served are the queues that the workers name, unless one of them servesAll.
	served    queueSet
	servesAll bool
}

func (p *pool) add(w exporter.Worker) {
	p.workers = append(p.workers, w)
	p.servesAll = p.servesAll || len(w.Queues) == 0
	for _, queue := range w.Queues {
		p.served[queue] = true
	}
}

// serves counts quiet workers too: in a deploy, the file may be right for the old or the new.
func (p *pool) serves(queue string) bool { return p.servesAll || p.served[queue] }

// settled says that its workers show what it serves: they are not all on their way out.
func (p *pool) settled() bool {
	return slices.ContainsFunc(p.workers, func(w exporter.Worker) bool { return !w.Quiet })
}

type queueSet map[string]bool

func (s queueSet) sorted() []string { return slices.Sorted(maps.Keys(s)) }

// where returns the sorted queues that pass the test.
func (s queueSet) where(test func(queue string) bool) []string {
	return slices.DeleteFunc(s.sorted(), func(queue string) bool { return !test(queue) })
}

// someQueues lists the first few, in quotes.
func someQueues(queues []string) string {
	quoted := make([]string, len(queues))
	for i, queue := range queues {
		quoted[i] = fmt.Sprintf("%.80q", queue)
	}
	return status.Some(quoted)
}

// matcher tests a queue against globs. None match nothing.
func matcher(globs []string) func(queue string) bool {
	var selector glob.Selector
	selector.Add(globs, nil)
	return func(queue string) bool { return len(globs) > 0 && len(selector.Watchers(queue)) > 0 }
}

func (c *checker) findPools() []*pool {
	var all []*pool
	for _, source := range c.Config.Sources {
		snapshot, read := c.Snapshots[source.Name]
		if !read {
			continue
		}
		var pools []*pool
		byName := map[string]*pool{}
		for _, t := range c.Config.Targets {
			if t.Source == source.Name && t.Limiter == "" {
				byName[t.Name] = &pool{Target: t, commanded: source.Search.QueuesIn(c.Providers[t.Name].Listed.Command), watched: queueSet{}, served: queueSet{}}
				pools = append(pools, byName[t.Name])
			}
		}
		deadLetters := queueSet{}
		for _, q := range snapshot.Queues {
			deadLetters[q.Name] = q.DeadLetter
		}
		for queue := range queueNames(snapshot) {
			for _, target := range c.Watchers.Of(source.Name, queue) {
				if p := byName[target]; p != nil && (!deadLetters[queue] || slices.Contains(p.Queues, queue)) {
					p.watched[queue] = true
				}
			}
		}
		c.assignWorkers(snapshot.Workers, pools)
		all = append(all, pools...)
	}
	return all
}

// assignWorkers gives each worker to the pool that knows it by name. The others go by their
// queues to the pools that have none. Unlike the exporter it also gives a pool at 0 those
// of its name, since finding them there is the point.
func (c *checker) assignWorkers(workers []exporter.Worker, pools []*pool) {
	// The log provider knows no names, but a dyno or a pod may still have the target's.
	namedAfter := map[*pool]*regexp.Regexp{}
	for _, p := range pools {
		namedAfter[p] = kind.DynosOrPodsOf(p.Name)
	}
	claim := func(p *pool, w exporter.Worker) sizing.Claim {
		if slices.Contains(c.Providers[p.Name].Listed.WorkerNames, w.Name) {
			return sizing.Own
		} else if claims := c.Pools[p.Name].Claims; claims != nil && w.Name != "" {
			return claims(w.Name, w.PID)
		} else if p.Provider.LogsOnly && namedAfter[p].MatchString(w.Name) {
			return sizing.Own
		}
		return sizing.Unknown
	}
	var unnamed []exporter.Worker
	for _, w := range workers {
		named := false
		for _, p := range pools {
			if claim(p, w) == sizing.Own {
				p.byName, named = true, true
				p.add(w)
			}
		}
		if !named {
			unnamed = append(unnamed, w)
		}
	}
	for _, w := range unnamed {
		var best []*pool
		var bestLikeness float64
		for _, p := range pools {
			count, counted := c.Providers[p.Name]
			if p.byName || counted && count.Workers == 0 || claim(p, w) == sizing.Foreign {
				continue
			}
			if l := likeness(w, p); l > bestLikeness {
				best, bestLikeness = []*pool{p}, l
			} else if l > 0 && l == bestLikeness {
				best = append(best, p)
			}
		}
		for _, p := range best {
			p.ambiguous = p.ambiguous || len(best) > 1
			p.add(w)
		}
	}
}

// likeness is 1 if the worker serves just the queues that the pool watches, and 0 if none.
func likeness(w exporter.Worker, p *pool) float64 {
	if len(w.Queues) == 0 {
		return 1
	}
	shared, extra := queueSet{}, queueSet{}
	for _, queue := range w.Queues {
		if p.watched[queue] {
			shared[queue] = true
		} else if !kind.IsPrivateQueue(queue, w.Name) {
			extra[queue] = true
		}
	}
	return float64(len(shared)) / float64(max(len(p.watched)+len(extra), 1))
}

// privateQueues returns the queues of a source that are named after one worker.
func (c *checker) privateQueues(source string) queueSet {
	private := queueSet{}
	for _, w := range c.Snapshots[source].Workers {
		for _, queue := range w.Queues {
			if kind.IsPrivateQueue(queue, w.Name) {
				private[queue] = true
			}
		}
	}
	return private
}

func poolNames(pools []*pool) string {
	names := make([]string, len(pools))
	for i, p := range pools {
		names[i] = p.Name
	}
	return strings.Join(names, ", ")
}
