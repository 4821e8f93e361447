package heroku

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	api "github.com/heroku/heroku-go/v5"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// listFormations returns the app's process types, but for those that only run once.
func listFormations(ctx context.Context, s setting.Section, _ setting.Env) ([]kind.FoundPool, error) {
	var cfg Config
	switch err := setting.Decode(s, &cfg); {
	case err != nil, cfg.App == "" && cfg.Token == "":
		return nil, err
	case cfg.App == "":
		return nil, errors.New("there is a token, but no app: set HEROKU_APP_NAME")
	case cfg.Token == "":
		return nil, errors.New("there is an app, but no token: set HEROKU_API_KEY, which `heroku authorizations:create` makes")
	}
	made, err := New(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, s.Wrap(err)
	}
	p := made.(*provider)
	formations, err := p.formations(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the process types of the Heroku app %s: %w", p.app, explain(err))
	}
	var pools []kind.FoundPool
	for _, f := range formations {
		if f.Type != "release" && f.Type != "console" && f.Type != "rake" {
			pools = append(pools, kind.FoundPool{Name: f.Type, Workers: f.Quantity, Command: f.Command, Settings: []kind.Setting{
				kind.Literal("app", p.app), kind.Literal("formation", f.Type), kind.Variable("token", s.Defaults()["token"].From),
			}})
		}
	}
	return pools, nil
}

func (p *provider) formations(ctx context.Context) (formations api.FormationListResult, err error) {
	_, err = retry(ctx, func(ctx context.Context) (err error) {
		formations, err = p.service.FormationList(ctx, p.app, nil)
		return err
	})
	return formations, err
}
