package app

import (
	"context"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// addListedPools finds each provider's pool among those that its platform lists. One list
// serves all the pools that it has, to spare the platform's rate limit.
func (a *App) addListedPools(ctx context.Context, readings map[string]ProviderReading) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	lastList := map[string][]kind.FoundPool{}
	for _, t := range a.parts.Load().cfg.Targets {
		p, list := t.Provider, a.opts.Kinds.Providers[t.Provider.Kind].Search.List
		reading, exists := readings[t.Name]
		if !exists || reading.Err != nil || list == nil {
			continue
		}
		i := slices.IndexFunc(lastList[p.Kind], func(pool kind.FoundPool) bool { return describes(p.Settings, pool, true) })
		if i < 0 {
			lastList[p.Kind], _ = list(ctx, p.Settings, a.opts.Env) // Scaling does not need the right to list them.
			i = slices.IndexFunc(lastList[p.Kind], func(pool kind.FoundPool) bool { return describes(p.Settings, pool, false) })
		}
		if i >= 0 {
			reading.Listed = lastList[p.Kind][i]
			readings[t.Name] = reading
		}
	}
}

// describes says whether a provider's settings name the pool. Unless they must do so in
// full, those that say where it is may be left to their defaults.
func describes(settings setting.Section, pool kind.FoundPool, inFull bool) bool {
	named := false
	for _, s := range pool.Settings {
		own, variable := kind.Text(settings, s.Key), strings.Contains(s.Value, "${")
		if own != s.Value && !variable && (inFull || own != "") {
			return false
		}
		named = named || own == pool.Name
	}
	return named
}
