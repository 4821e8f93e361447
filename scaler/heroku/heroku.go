// Package heroku scales one process type of a Heroku app.
package heroku

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	api "github.com/heroku/heroku-go/v5"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

// Config holds the settings of the kind "heroku".
type Config struct {
	// App is the name or id of the app.
	App string `yaml:"app"`
	// Formation is the name or id of the process type. The default is "worker".
	Formation string `yaml:"formation"`
	// Token is an OAuth token or API key.
	Token string `yaml:"token"`
	// TokenID is logged with each action, to say which token acted.
	TokenID string `yaml:"token_id"`
	// APIURL replaces the address of Heroku's API.
	APIURL string `yaml:"api_url"`
}

// heroku-go puts names into the path unescaped.
var pathSafe = regexp.MustCompile(`^[-\w]{1,128}$`)

type provider struct {
	service        *api.Service
	app, formation string
	identity       string
	log            *slog.Logger
	// formationName is learned if formation is an id.
	formationName atomic.Pointer[string]
}

// New checks cfg and returns its provider. It makes no call.
func New(cfg Config, log *slog.Logger) (scaler.Provider, error) {
	app, formation := strings.TrimSpace(cfg.App), cmp.Or(strings.TrimSpace(cfg.Formation), "worker")
	if !pathSafe.MatchString(app) {
		return nil, fmt.Errorf("app is %q: want the name or id of a Heroku app (letters, digits and dashes)", app)
	}
	if !pathSafe.MatchString(formation) {
		return nil, fmt.Errorf("formation is %q: want a process type from the Procfile, or its id (letters, digits, - and _)", formation)
	}
	token, err := remote.Token(cfg.Token)
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, errors.New("token is empty: want a Heroku API token, which `heroku authorizations:create` makes")
	}
	base, err := remote.URL("api_url", cmp.Or(strings.TrimSpace(cfg.APIURL), api.DefaultURL))
	if err != nil {
		return nil, err
	}

	log = log.With("app", app, "formation", formation)
	if id := strings.TrimSpace(cfg.TokenID); id != "" {
		log = log.With("token_id", remote.Excerpt(id, token))
	}
	service := api.NewService(&http.Client{Transport: &api.Transport{
		BearerToken: token,
		UserAgent:   "spillway " + api.DefaultUserAgent,
		Transport:   &transport{token: token, log: log},
	}})
	service.URL = strings.TrimRight(base.String(), "/")
	identity := strings.Join([]string{"heroku", remote.Address(base), app, formation}, " ")
	return &provider{service: service, app: app, formation: formation, identity: identity, log: log}, nil
}

// Identity tells the scaler which pool this is.
func (p *provider) Identity() string { return p.identity }

func (p *provider) Workers(ctx context.Context) (int, error) {
	// FormationInfo would read a reply without a quantity as 0.
	var reply struct {
		Quantity *int `json:"quantity"`
	}
	_, err := retry(ctx, func(ctx context.Context) error {
		return p.service.Get(ctx, &reply, "/apps/"+p.app+"/formation/"+p.formation, nil, nil)
	})
	if err == nil && (reply.Quantity == nil || *reply.Quantity < 0) {
		err = errors.New("the reply holds no dyno count: check api_url")
	}
	if err != nil {
		return 0, fmt.Errorf("read Heroku formation %s/%s: %w", p.app, p.formation, explain(err))
	}
	return *reply.Quantity, nil
}

func (p *provider) ScaleUp(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, change)
}

func (p *provider) ScaleDown(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, change)
}

func (p *provider) scale(ctx context.Context, change scaler.Change) error {
	log := p.log.With("from", change.Previous, "to", change.Workers)
	err := p.checkMaintenance(ctx)
	if err == nil {
		err = p.write(ctx, change)
	}
	if err != nil {
		log.Info("Heroku did not confirm the change", "err", err)
		return fmt.Errorf("set Heroku formation %s/%s to %d: %w", p.app, p.formation, change.Workers, err)
	}
	log.Info("Changed the Heroku formation")
	return nil
}

// checkMaintenance is needed because Heroku itself scales an app in maintenance mode.
func (p *provider) checkMaintenance(ctx context.Context) error {
	var app *api.App
	_, err := retry(ctx, func(ctx context.Context) (err error) {
		app, err = p.service.AppInfo(ctx, p.app)
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("%w: check for maintenance mode: %w", scaler.ErrNotApplied, explain(err))
	case app.Maintenance:
		return fmt.Errorf("the app is %w", scaler.ErrMaintenance)
	}
	return nil
}

func (p *provider) write(ctx context.Context, change scaler.Change) error {
	var reply *api.Formation
	mayHaveLanded, err := retry(ctx, func(ctx context.Context) (err error) {
		reply, err = p.service.FormationUpdate(ctx, p.app, p.formation, api.FormationUpdateOpts{Quantity: &change.Workers})
		return err
	})
	refusal, refused := errors.AsType[*apiError](err)
	switch {
	case err == nil && (reply.ID == "" || reply.Quantity != change.Workers):
		return errors.New("the reply does not confirm the new count")
	case err == nil:
		return nil
	case mayHaveLanded:
		// Whatever the last try was told, an earlier one may have been applied.
		return err
	case refused && refusal.status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %w", scaler.ErrNotApplied, refusal)
	case refused && refusal.overLimit() && change.Workers > change.Previous:
		return fmt.Errorf("%w: %w", &scaler.LimitError{Workers: p.ceiling(ctx, refusal, change)}, refusal)
	}
	return explain(err)
}

// ceiling returns the highest count that a refusal leaves open. Where that is
// unknown it is the present count, which Heroku evidently allows.
func (p *provider) ceiling(ctx context.Context, refusal *apiError, change scaler.Change) int {
	limit := refusal.Limit
	// A limit that the request itself does not pass must be one for the whole app.
	if limit > 0 && (refusal.ID == idAppLimit || limit >= change.Workers) {
		others, err := p.otherDynos(ctx, refusal.Size)
		if err != nil {
			p.log.Warn("Cannot count the app's other dynos", "err", err)
			return change.Previous
		}
		limit -= others
	}
	if limit >= change.Workers {
		return change.Previous
	}
	return max(limit, change.Previous)
}

// otherDynos counts the dynos of the app's other process types: those of one
// size, or all if none is given. A numbered size is that of this process type,
// since its change was refused.
func (p *provider) otherDynos(ctx context.Context, size dynoSize) (int, error) {
	formations, err := p.formations(ctx)
	isOwn := func(f api.Formation) bool { return f.Type == p.formation || f.ID == p.formation }
	if i := slices.IndexFunc(formations, isOwn); size.numbered && i >= 0 {
		size.name = formations[i].Size
	}
	total := 0
	for _, f := range formations {
		if !isOwn(f) && (size.name == "" || strings.EqualFold(f.Size, size.name)) {
			total += f.Quantity
		}
	}
	return total, err
}
