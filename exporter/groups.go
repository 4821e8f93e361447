package exporter

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/internal/model"
)

// A slotGroup is capsules that have watched queues in common, and those queues.
type slotGroup struct {
	model.Group
	queues queueSet
}

// groupCapsules divides a pool's slots into groups that share no watched queue, and
// returns them with a way to find a queue's. A worker without capsules is one.
func (v *poolView) groupCapsules(s *survey) (groups []model.Group, groupOf func(queue string) int) {
	watches := func(name string) bool { return name != "" && slices.Contains(s.watchers(name), s.index) }
	var merged []slotGroup
	for _, cr := range s.own() {
		for i, capsule := range cr.capsules {
			g := slotGroup{queues: slices.DeleteFunc(slices.Clone(capsule.queues), func(name string) bool { return !watches(name) })}
			if len(g.queues) == 0 && len(capsule.queues) > 0 {
				continue
			}
			g.Slots, g.FreeSlots, g.SlotsKnown = float64(capsule.slots), cr.freeSlots(i), capsule.slots > 0 || cr.processes == 0
			for queue, jobs := range cr.running {
				if !watches(queue) && cr.capsuleOf(queue) == i {
					g.UnwatchedSlots += jobs
				}
			}
			merged = slices.DeleteFunc(merged, g.absorb)
			merged = append(merged, g)
		}
	}
	if len(merged) == 0 {
		merged = []slotGroup{{Group: model.Group{SlotsKnown: true}}}
	}
	if len(merged) > 1 {
		for i := range merged {
			merged[i].Name = merged[i].queues[0]
		}
		slices.SortFunc(merged, func(a, b slotGroup) int { return cmp.Compare(a.Name, b.Name) })
	}
	for _, g := range merged {
		groups = append(groups, g.Group)
	}
	return groups, func(queue string) int {
		// A worker's private queue is in none, and is too small to matter.
		return max(slices.IndexFunc(merged, func(g slotGroup) bool { return g.queues.has(queue) }), 0)
	}
}

// absorb adds another group, if the two share a queue.
func (g *slotGroup) absorb(other slotGroup) bool {
	switch {
	case len(g.queues) == 0 || len(other.queues) == 0:
		g.queues = nil
	case slices.ContainsFunc(other.queues, g.queues.has):
		g.queues = slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.queues, other.queues))))
	default:
		return false
	}
	g.Slots += other.Slots
	g.FreeSlots += other.FreeSlots
	g.UnwatchedSlots += other.UnwatchedSlots
	g.SlotsKnown = g.SlotsKnown && other.SlotsKnown
	return true
}
