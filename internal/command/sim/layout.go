package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
)

// A Layout says which pools serve each queue of a load.
type Layout struct {
	// Queues is by the index of a pool. Its entries are nil if the load names no queues.
	Queues [][]world.Queue
	// Unwatched are the queues that no pool serves. Their jobs are not replayed.
	Unwatched []string
	// groups divides the pools' indexes, so that no two groups share a queue.
	groups [][]int
}

// Layout matches the load's queues with the pools, as the exporter does.
func (o Options) Layout(l load.Load) (Layout, error) {
	pools, names := o.AllPools(), l.Queues()
	layout := Layout{Queues: make([][]world.Queue, len(pools))}
	if names == nil || o.Web {
		if layout.groups = [][]int{{0}}; len(pools) > 1 {
			return layout, errors.New("the load does not say which queue each job is in")
		}
		return layout, nil
	}

	var selector glob.Selector
	thresholds, groupOf := make([]sizing.Thresholds, len(pools)), make([]int, len(pools))
	for i, p := range pools {
		selector.Add(p.Queues, p.ExcludeQueues)
		layout.Queues[i], thresholds[i], groupOf[i] = []world.Queue{}, sizing.NewThresholds(p.LatencyThreshold, p.Target.QueueThresholds), i
	}
	for _, inLoad := range names {
		name, watchers := inLoad, selector.Watchers(inLoad)
		if source, rest, ok := strings.Cut(inLoad, "/"); ok && slices.Contains(o.Sources, source) {
			name = rest
			watchers = slices.DeleteFunc(selector.Watchers(name), func(i int) bool { return pools[i].Source != source })
		}
		if len(watchers) == 0 {
			layout.Unwatched = append(layout.Unwatched, inLoad)
		}
		for _, i := range watchers {
			if a, b := pools[watchers[0]], pools[i]; a.Source != b.Source {
				return layout, fmt.Errorf("the queue %.80q could be that of %s in the source %s, or of %s in %s: name it as %.80q in the load",
					name, a.Name, a.Source, b.Name, b.Source, a.Source+"/"+name)
			}
			layout.Queues[i] = append(layout.Queues[i], world.Queue{Name: name, InLoad: inLoad, Late: thresholds[i].Of(name), Estimated: slices.Contains(l.Estimated, inLoad)})
			join(groupOf, watchers[0], i)
		}
	}
	layout.groups = make([][]int, len(pools))
	for i, group := range groupOf {
		layout.groups[group] = append(layout.groups[group], i)
	}
	layout.groups = slices.DeleteFunc(layout.groups, func(g []int) bool { return g == nil })
	return layout, nil
}

// join makes one group of those of two pools.
func join(groupOf []int, a, b int) {
	from, to := groupOf[b], groupOf[a]
	for i := 0; from != to && i < len(groupOf); i++ {
		if groupOf[i] == from {
			groupOf[i] = to
		}
	}
}
