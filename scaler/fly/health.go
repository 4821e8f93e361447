package fly

import (
	"context"
	"fmt"
	"slices"

	"github.com/spillway/spillway/scaler"
)

// Health counts the Machines that are meant to run by their state.
func (p *provider) Health(ctx context.Context) (health scaler.Health, err error) {
	g, err := p.recentList(ctx)
	if err != nil {
		return health, fmt.Errorf("list the Fly process group %s/%s: %w", p.app, p.group, err)
	}
	// Those that fail come last, so theirs is the reason that stays.
	for _, m := range g.workers() {
		switch failure := m.failure(g.at); {
		case m.alive() && failure == "", g.standbyRunsFor(m):
			health.Alive++
		case failure != "":
			health.Failing, health.Reason = health.Failing+1, failure
		default:
			health.Reason = m.State
		}
	}
	return health, nil
}

func (g group) standbyRunsFor(m machine) bool {
	return slices.ContainsFunc(g.others, func(other machine) bool {
		return other.alive() && slices.Contains(other.config().Standbys, m.ID)
	})
}
