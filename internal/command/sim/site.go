package sim

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
)

// A site is all pools in one replay of one load. It has a world for each group of
// pools that share queues, and keeps those at the same time.
type site struct {
	load load.Load
	// index is that of the load, among those of the run.
	index  int
	pools  []sitePool
	worlds []*world.World
}

type sitePool struct {
	Pool
	model *world.Pool
}

func (r *runner) newSite(c contender, index int) (*site, error) {
	s, pools := &site{load: r.loads[index], index: index}, r.AllPools()
	layout, err := r.Layout(s.load)
	if err != nil {
		return nil, err
	}
	s.pools = make([]sitePool, len(pools))
	for _, group := range layout.groups {
		configs := make([]world.Config, len(group))
		for j, i := range group {
			configs[j] = r.world(pools[i], c.firstWorkers(pools[i]))
			configs[j].Queues = layout.Queues[i]
		}
		m := world.NewShared(s.load, configs)
		for j, i := range group {
			s.pools[i] = sitePool{pools[i], m.Pools()[j]}
		}
		s.worlds = append(s.worlds, m)
	}
	return s, nil
}

func (s *site) now() time.Duration { return s.worlds[0].Now() }

func (s *site) advance(to time.Duration) {
	for _, m := range s.worlds {
		m.Advance(to)
	}
}

func (s *site) soFar() (late int64, workerHours float64) {
	for _, m := range s.worlds {
		l, hours := m.SoFar()
		late, workerHours = late+l, workerHours+hours
	}
	return late, workerHours
}

// A source is the worlds that are in one job system.
type source []*world.World

func (s source) Read(context.Context) (exporter.Snapshot, error) { return world.Snapshot(s...), nil }

func (s *site) sources() map[string]source {
	byName := map[string]source{}
	for _, p := range s.pools {
		if name := p.sourceName(); !slices.Contains(byName[name], p.model.World) {
			byName[name] = append(byName[name], p.model.World)
		}
	}
	return byName
}

func (p Pool) sourceName() string { return cmp.Or(p.Source, onlySource) }

// total sums up groups of pools that share no queue. It has the pools in the options' order,
// and the queues in that of their names.
func (o Options) total(groups []*world.Outcome) *world.Outcome {
	var unordered, pools, queues []*world.Outcome
	for _, g := range groups {
		unordered, queues = append(unordered, g.Pools...), append(queues, g.Queues...)
	}
	for _, p := range o.AllPools() {
		pools = append(pools, named(unordered, p.Name))
	}
	slices.SortFunc(queues, func(a, b *world.Outcome) int { return cmp.Compare(a.Name, b.Name) })
	return world.Total(pools, queues)
}

func named(outcomes []*world.Outcome, name string) *world.Outcome {
	return outcomes[slices.IndexFunc(outcomes, func(o *world.Outcome) bool { return o.Name == name })]
}
