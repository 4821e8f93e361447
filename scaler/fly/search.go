package fly

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// listGroups returns the app's process groups. Fly gives each Machine the variable FLY_APP_NAME.
func listGroups(ctx context.Context, s setting.Section, env setting.Env) ([]kind.FoundPool, error) {
	var cfg Config
	token := env.First("FLY_API_TOKEN", "FLY_ACCESS_TOKEN")
	s = s.WithDefault("app", env.First("FLY_APP_NAME", "FLY_APP")).WithDefault("token", token)
	if err := setting.Decode(s, &cfg); err != nil || cfg.App == "" {
		return nil, err
	} else if cfg.Token == "" {
		return nil, errors.New("there is an app, but no token: set FLY_API_TOKEN, which `fly tokens create deploy` makes")
	}
	made, err := New(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, s.Wrap(err)
	}
	machines, err := made.(*provider).machines(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the Machines of the Fly app %s: %w", cfg.App, err)
	}

	var pools []kind.FoundPool
	slices.SortStableFunc(machines, func(a, b machine) int { return strings.Compare(a.processGroup(), b.processGroup()) })
	for _, m := range machines {
		group, init := m.processGroup(), m.config().Init
		if group == "" || m.gone() || !m.scalable() {
			continue
		}
		if len(pools) == 0 || pools[len(pools)-1].Name != group {
			pools = append(pools, kind.FoundPool{
				Name: group, Command: strings.Join(slices.Concat(init.Exec, init.Entrypoint, init.Cmd), " "), Web: len(m.config().Services) > 0,
				Settings: []kind.Setting{kind.Literal("app", cfg.App), kind.Literal("process_group", group), kind.Variable("token", token.From)},
				Notes:    []string{`Spillway starts only Machines that exist. Before you raise max_workers, make more with "fly scale count", and stop them.`},
			})
		}
		p := &pools[len(pools)-1]
		p.MaxWorkers, p.WorkerNames = p.MaxWorkers+1, append(p.WorkerNames, m.ID)
		if m.counts() {
			p.Workers++
		}
	}
	return pools, nil
}
