package app

import (
	"context"

	"github.com/spillway/spillway/internal/service/platform"
	"github.com/spillway/spillway/scaler"
)

// reportingPools returns the targets whose providers can say which workers are alive.
func (p *parts) reportingPools() (pools []platform.Pool) {
	for _, t := range p.cfg.Targets {
		if provider := p.providers[t.Name]; provider != nil {
			if _, ok := provider.it.(scaler.HealthReporter); ok {
				pools = append(pools, platform.Pool{Target: t.Name, Reporter: healthReporter{provider}, Limit: t.Provider.Pool.HealthLimit, Local: t.Provider.Pool.Local})
			}
		}
	}
	return pools
}

// A healthReporter can be compared with another, which a provider of any type cannot.
type healthReporter struct{ provider *part[scaler.Provider] }

func (r healthReporter) Health(ctx context.Context) (scaler.Health, error) {
	return r.provider.it.(scaler.HealthReporter).Health(ctx)
}

func (a *App) askPlatforms(ctx context.Context) {
	if a.mode == scaler.WrongHost {
		return // The platform's rate limit is shared with the host that acts.
	}
	counts := map[string]int{}
	for _, s := range a.scaler.Status() {
		counts[s.Name] = s.Workers
	}
	if a.mode != scaler.Active {
		for _, t := range a.parts.Load().cfg.Targets {
			if t.Provider.Pool.Local {
				delete(counts, t.Name) // Only a process that acts starts such workers.
			}
		}
	}
	a.platforms.Poll(ctx, counts)
}
