// Package render scales one service on Render.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

// Config holds the settings of the kind "render".
type Config struct {
	// Service is the id of a background worker, private service or web service.
	Service string `yaml:"service"`
	// Token is an API key.
	Token string `yaml:"token"`
	// APIURL replaces the address of Render's API, and ends in its version.
	APIURL string `yaml:"api_url"`
}

const defaultURL = "https://api.render.com/v1"

var serviceID = regexp.MustCompile(`^srv-[a-z0-9]{1,64}$`)

// Render allows a user 400 reads and 30 writes a minute. These leave some for the user's other tools.
func readLimit() pace.Limit {
	return pace.Limit{Scope: "render reads", Interval: 250 * time.Millisecond, Burst: 20}
}

func writeLimit() pace.Limit {
	return pace.Limit{Scope: "render writes", Interval: 3 * time.Second, Burst: 5}
}

type provider struct {
	api *remote.API
	id  string
	log *slog.Logger
	now func() time.Time
}

// New checks cfg and returns its provider. It makes no call.
func New(cfg Config, log *slog.Logger) (scaler.Provider, error) {
	id := strings.TrimSpace(cfg.Service)
	if !serviceID.MatchString(id) {
		return nil, fmt.Errorf("service is %.80q: want the service's id, which begins with srv- and is in the address of its dashboard page", id)
	}
	token, err := remote.Token(cfg.Token)
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, errors.New("token is empty: want a Render API key, from Account Settings in the dashboard")
	}
	base, err := remote.URL("api_url", cmp.Or(strings.TrimSpace(cfg.APIURL), defaultURL))
	if err != nil {
		return nil, err
	}
	api := &remote.API{Base: base, Scheme: "Bearer", Token: token, Pacer: &pace.Pacer{}, Fixes: map[int]string{
		http.StatusBadRequest:      "try the same count on the service's Scaling page",
		http.StatusUnauthorized:    "the API key is wrong or revoked; make one under Account Settings",
		http.StatusPaymentRequired: "see the workspace's billing page",
		http.StatusForbidden:       "the key's user may not change this service; check their role, and whether the environment is protected",
		http.StatusNotFound:        "no such service, or the key's user is not in its workspace; check service",
		http.StatusNotAcceptable:   "check api_url",
		http.StatusGone:            "the service has been deleted",
	}}
	return &provider{api: api, id: id, log: log.With("service", id), now: time.Now}, nil
}

// Identity tells the scaler which pool this is.
func (p *provider) Identity() string { return "render " + remote.Address(p.api.Base) + " " + p.id }

func (p *provider) SharePacer(pacer *pace.Pacer) { p.api.Pacer = pacer }

func (p *provider) Workers(ctx context.Context) (int, error) {
	s, err := p.scalableService(ctx)
	switch {
	case err != nil:
		return 0, fmt.Errorf("read the Render service %s: %w", p.id, err)
	case s.suspended():
		return 0, nil
	}
	return s.count(), nil
}

func (p *provider) ScaleUp(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, change)
}

func (p *provider) ScaleDown(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, change)
}

func (p *provider) scale(ctx context.Context, change scaler.Change) error {
	if err := p.write(ctx, change); err != nil {
		return fmt.Errorf("set the Render service %s to %d: %w", p.id, change.Workers, err)
	}
	p.log.Info("Scaled the Render service", "from", change.Previous, "to", change.Workers)
	return nil
}

func (p *provider) write(ctx context.Context, change scaler.Change) error {
	s, err := p.scalableService(ctx)
	if err != nil {
		return remote.NotApplied(err)
	}
	if err := s.allows(change); err != nil || s.count() == change.Workers {
		return err
	}
	body := map[string]int{"numInstances": change.Workers}
	err = p.api.Do(ctx, remote.Call{Method: http.MethodPost, Path: "services/" + p.id + "/scale", Body: body, Limit: writeLimit()}, nil)
	if remote.Refused(err) {
		return remote.NotApplied(err)
	} else if err != nil {
		return err
	}
	// The reply only says that the request was accepted.
	return remote.AwaitChange(ctx, func() (bool, error) {
		s, err := p.service(ctx)
		return err == nil && s.count() == change.Workers, err
	})
}
