// Package fly scales one process group of a Fly.io app, by starting and stopping
// Machines that were made beforehand. It never creates or destroys one.
package fly

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

// Config holds the settings of the kind "fly".
type Config struct {
	// App is the name of the app.
	App string `yaml:"app"`
	// ProcessGroup is a name from [processes] in fly.toml. The default is "worker".
	ProcessGroup string `yaml:"process_group"`
	// Token is an access token, with or without "FlyV1" before it.
	Token string `yaml:"token"`
	// APIURL replaces the address of the Machines API.
	APIURL string `yaml:"api_url"`
}

const defaultURL = "https://api.machines.dev"

var (
	plainName = regexp.MustCompile(`^[-\w]{1,128}$`)
	// flyctl prints a token with its scheme.
	tokenScheme = regexp.MustCompile(`^(?i:\s*(FlyV1|Bearer)\s)+`)
	macaroon    = regexp.MustCompile(`(^|,)fm(1r|1a|2)_`)
)

type provider struct {
	api        *remote.API
	app, group string
	log        *slog.Logger
	now        func() time.Time
	last       atomic.Pointer[group]
	acts       atomic.Bool

	// The scaler's own calls never overlap, and only those use the fields below.

	// confirmed has the Machines that counted when there was last known to be no deploy.
	confirmed map[string]bool
	// failedStarts give the Machines their order in the line of spares.
	failedStarts map[string]failedStart
}

// New checks cfg and returns its provider. It makes no call.
func New(cfg Config, log *slog.Logger) (scaler.Provider, error) {
	app, group := strings.ToLower(strings.TrimSpace(cfg.App)), cmp.Or(strings.TrimSpace(cfg.ProcessGroup), "worker")
	if !plainName.MatchString(app) {
		return nil, fmt.Errorf("app is %q: want the name of a Fly app (letters, digits and dashes)", app)
	}
	if !plainName.MatchString(group) {
		return nil, fmt.Errorf("process_group is %q: want a name from [processes] in fly.toml (letters, digits, - and _)", group)
	}
	token, err := remote.Token(tokenScheme.ReplaceAllString(cfg.Token, ""))
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, errors.New("token is empty: want a Fly access token, which `fly tokens create deploy` makes")
	}
	base, err := remote.URL("api_url", cmp.Or(strings.TrimSpace(cfg.APIURL), defaultURL))
	if err != nil {
		return nil, err
	}
	api := &remote.API{Base: base, Scheme: "Bearer", Token: token, Pacer: &pace.Pacer{}, Fixes: map[int]string{
		http.StatusUnauthorized:    "the token is wrong, expired or revoked; make one with `fly tokens create deploy`",
		http.StatusPaymentRequired: "see the organization's billing page",
		http.StatusForbidden:       "the token is for another app, or may only read; make one with `fly tokens create deploy`",
	}}
	if macaroon.MatchString(token) {
		api.Scheme = "FlyV1"
	}
	return &provider{api: api, app: app, group: group, log: log.With("app", app, "process_group", group), now: time.Now}, nil
}

// Identity tells the scaler which pool this is. It leaves out api_url, since Fly has a
// public address and a private one, and no two apps have the same name.
func (p *provider) Identity() string { return "fly " + p.app + " " + p.group }

// Timeout leaves time to try other Machines in place of some that do not start.
func (p *provider) Timeout() time.Duration { return 30 * time.Second }

func (p *provider) WritesMayBePartial() {}

func (p *provider) SharePacer(pacer *pace.Pacer) { p.api.Pacer = pacer }

func (p *provider) Workers(ctx context.Context) (int, error) {
	g, err := p.settledGroup(ctx)
	if err != nil {
		return 0, fmt.Errorf("read the Fly process group %s/%s: %w", p.app, p.group, err)
	}
	p.noteCrashes(ctx, g)
	return len(g.workers()), nil
}

func (p *provider) ScaleUp(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, change, func(g group) ([]attempt, error) { return p.grow(ctx, g, change.Workers) })
}

func (p *provider) ScaleDown(ctx context.Context, change scaler.Change) error {
	return p.RemoveWorkers(ctx, change, nil)
}

func (p *provider) RemoveWorkers(ctx context.Context, change scaler.Change, workers []string) error {
	return p.scale(ctx, change, func(g group) ([]attempt, error) { return p.shrink(ctx, g, change.Workers, workers), nil })
}
