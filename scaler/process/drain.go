package process

import (
	"context"
	"slices"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler"
)

// Roster lists the wanted workers, any of which can be removed.
func (p *pool) Roster(context.Context, int) (roster drain.Roster, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.wanted {
		roster.Choice = append(roster.Choice, w.name)
	}
	return roster, nil
}

// RemoveWorkers stops the named workers first, and then the newest.
func (p *pool) RemoveWorkers(ctx context.Context, change scaler.Change, workers []string) error {
	return p.scale(ctx, change.Workers, workers)
}

// moveToEnd needs p.mu held.
func (p *pool) moveToEnd(names []string) {
	rank := func(w wantedWorker) int { return min(slices.Index(names, w.name)+1, 1) }
	slices.SortStableFunc(p.wanted, func(a, b wantedWorker) int { return rank(a) - rank(b) })
}
