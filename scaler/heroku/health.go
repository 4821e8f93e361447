package heroku

import (
	"context"
	"fmt"

	api "github.com/heroku/heroku-go/v5"

	"github.com/spillway/spillway/scaler"
)

// maxDynos is the largest page that Heroku gives, and more dynos than it allows an app.
const maxDynos = 1000

// Health counts the process type's dynos by their state, in one call.
func (p *provider) Health(ctx context.Context) (scaler.Health, error) {
	processType, err := p.processType(ctx)
	var dynos api.DynoListResult
	if err == nil {
		// No retry: it would spend the rate limit that scaling needs.
		dynos, err = p.service.DynoList(ctx, p.app, &api.ListRange{Field: "id", Max: maxDynos})
	}
	if err != nil {
		return scaler.Health{}, fmt.Errorf("list the dynos of the Heroku app %s: %w", p.app, explain(err))
	}

	// In a restart, the old dyno and the new have one name.
	alive, crashed := map[string]bool{}, map[string]bool{}
	var health scaler.Health
	for _, dyno := range dynos {
		switch {
		case dyno.Type != processType:
		case dyno.State == "up", dyno.State == "idle": // An idle Eco dyno wakes by itself.
			alive[dyno.Name] = true
		case dyno.State == "crashed":
			crashed[dyno.Name] = true
		case dyno.State == "starting", dyno.State == "down":
			health.Reason = dyno.State
		}
	}
	for name := range crashed {
		if !alive[name] {
			health.Failing++
			health.Reason = "crashed"
		}
	}
	health.Alive = len(alive)
	return health, nil
}

// processType returns the formation's name, which is all that a dyno has of it.
func (p *provider) processType(ctx context.Context) (string, error) {
	if !formationID.MatchString(p.formation) {
		return p.formation, nil
	}
	if name := p.formationName.Load(); name != nil {
		return *name, nil
	}
	formation, err := p.service.FormationInfo(ctx, p.app, p.formation)
	if err != nil {
		return "", err
	}
	p.formationName.Store(&formation.Type)
	return formation.Type, nil
}
