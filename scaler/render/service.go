package render

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

const maxInstances = 100

// A service is the part of one that bears on scaling.
type service struct {
	ID, Name        string
	Type, Suspended string
	// Suspenders say who or what has suspended it.
	Suspenders     []string
	ServiceDetails struct {
		NumInstances       *int
		Plan               string
		Autoscaling        struct{ Enabled bool }
		Disk               *struct{}
		EnvSpecificDetails struct{ StartCommand, DockerCommand string }
	}
}

func (s service) count() int { return *s.ServiceDetails.NumInstances }

func (s service) suspended() bool { return s.Suspended == "suspended" }

// suspendedByRender returns Render's own reason for a suspension, or "".
func (s service) suspendedByRender() string {
	if i := slices.IndexFunc(s.Suspenders, func(who string) bool { return who != "user" }); i >= 0 && s.suspended() {
		return fmt.Sprintf("%.32s", remote.Excerpt(s.Suspenders[i]))
	}
	return ""
}

// get reads the service, or what is at a path below it.
func (p *provider) get(ctx context.Context, path string, query url.Values, into any) error {
	return p.api.Do(ctx, remote.Call{Method: http.MethodGet, Path: "services/" + p.id + path, Query: query, Limit: readLimit()}, into)
}

func (p *provider) service(ctx context.Context) (s service, err error) {
	switch err := p.get(ctx, "", nil, &s); {
	case err != nil:
		return s, err
	case s.Type == "static_site", s.Type == "cron_job":
		return s, fmt.Errorf("%w: a %s has no instances to scale", scaler.ErrRejected, s.Type)
	case s.ServiceDetails.NumInstances == nil || s.count() < 0:
		return s, errors.New("the reply holds no instance count: check api_url")
	}
	return s, nil
}

// scalableService fails unless the service's count is what Render would run.
func (p *provider) scalableService(ctx context.Context) (service, error) {
	s, err := p.service(ctx)
	switch {
	case err != nil:
		return s, err
	case s.ServiceDetails.Autoscaling.Enabled:
		return s, fmt.Errorf("%w: Render's own autoscaling is on, and overrides any count; turn it off on the service's Scaling page", scaler.ErrRejected)
	case s.suspendedByRender() != "":
		// A count of 0 would pass for a person's wish, and raise no alert.
		return s, fmt.Errorf("%w: Render has suspended the service (%s); see its dashboard page", scaler.ErrRejected, s.suspendedByRender())
	}
	return s, nil
}

// allows returns why a change is not to be sent, or nil.
func (s service) allows(change scaler.Change) error {
	up := change.Workers > s.count()
	switch {
	case s.suspended():
		return fmt.Errorf("the service is suspended, and so %w", scaler.ErrMaintenance)
	case change.Workers < 1:
		return fmt.Errorf("%w: Render runs at least 1 instance of a service", scaler.ErrRejected)
	case up && s.ServiceDetails.Disk != nil:
		return fmt.Errorf("%w, as the service has a disk", &scaler.LimitError{Workers: 1})
	case up && s.ServiceDetails.Plan == "free":
		return fmt.Errorf("%w on the free instance type", &scaler.LimitError{Workers: 1})
	case up && change.Workers > maxInstances:
		return &scaler.LimitError{Workers: maxInstances}
	case s.count() != change.Previous && s.count() != change.Workers:
		return fmt.Errorf("%w: someone else has changed the count to %d", scaler.ErrNotApplied, s.count())
	}
	return nil
}
