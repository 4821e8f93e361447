package check

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/status"
)

const (
	prometheusTimeout = 30 * time.Second
	prometheusFlag    = "--prometheus-url"
)

type prometheus struct {
	Findings
	api promapi.API
}

// Prometheus checks that the server at address scrapes the targets, runs the
// rules of this version, and has somewhere to send its decisions.
func Prometheus(ctx context.Context, address string, targets []config.Target) Findings {
	ctx, cancel := context.WithTimeout(ctx, prometheusTimeout)
	defer cancel()
	p := &prometheus{}
	err := p.connect(address)
	if err == nil {
		err = p.scraped(ctx, targets)
	}
	if err == nil {
		err = p.rules(ctx)
	}
	if err == nil {
		err = p.alertmanagers(ctx)
	}

	fix := fixFor(err, prometheusFlag)
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // Its URL may hold a token.
	}
	if _, answered := errors.AsType[*promapi.Error](err); answered {
		fix = "give " + prometheusFlag + " the address of Prometheus itself, with its path prefix and any user:password@"
	}
	if err != nil {
		p.fail("prometheus", "cannot be asked: "+err.Error(), fix)
	}
	return p.Findings
}

func (p *prometheus) connect(address string) error {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := secret.ParseURL(address)
	if err != nil {
		return err
	} else if u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return setting.Invalid(prometheusFlag, secret.URL(address), "http://host:port, or https")
	}
	// An address from a browser's bar names a page, and not the server.
	u.Path, u.RawQuery, u.Fragment = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/graph"), "/query"), "", ""
	client, err := api.NewClient(api.Config{Address: u.String()})
	p.api = promapi.NewAPI(client)
	return err
}

// scraped looks for each target's series: the scaler's, and those that measure it.
func (p *prometheus) scraped(ctx context.Context, targets []config.Target) error {
	result, _, _, err := p.api.Query(ctx, `group by (__name__, target, limiter) (
		{__name__=~"spillway_target_(policy_info|latency_seconds)|spillway_overload_latency_target_seconds"})`, time.Time{})
	if err != nil {
		return err
	}
	has := map[[2]string]bool{}
	vector, _ := result.(model.Vector)
	for _, s := range vector {
		has[[2]string{string(s.Metric[model.MetricNameLabel]), string(s.Metric["target"])}] = true
		has[[2]string{"limiter", string(s.Metric["limiter"])}] = true
	}
	var noScaler, noLoad []string
	for _, t := range targets {
		if !has[[2]string{"spillway_target_policy_info", t.Name}] {
			noScaler = append(noScaler, t.Name)
		} else if t.Limiter != "" && !has[[2]string{"limiter", t.Limiter}] || t.Limiter == "" && !has[[2]string{"spillway_target_latency_seconds", t.Name}] {
			noLoad = append(noLoad, t.Name)
		}
	}

	if len(noScaler) > 0 {
		p.fail("prometheus scrape", "Prometheus has no spillway_target_policy_info for "+status.Some(noScaler)+p.failingScrapes(ctx),
			"run Spillway with this configuration, and add its address to scrape_configs, with SPILLWAY_READ_TOKEN as the credentials if that is set; no relabelling may set the label target")
	}
	if len(noLoad) > 0 {
		p.fail("prometheus scrape", "Prometheus has the scaler's series, but no latency, for "+status.Some(noLoad)+p.failingScrapes(ctx),
			"add the exporter, or the app with the limiter, to scrape_configs, and see that spillway_source_up is 1")
	}
	if len(noScaler)+len(noLoad) == 0 {
		p.ok("prometheus scrape", "Prometheus has the series of "+status.Count(len(targets), "target"))
	}
	return nil
}

// failingScrapes gives the errors of the scrapes that may be meant for Spillway.
// It is only a hint, so its own failure is none of the check's.
func (p *prometheus) failingScrapes(ctx context.Context) string {
	all, _ := p.api.Targets(ctx)
	down := slices.DeleteFunc(all.Active, func(t promapi.ActiveTarget) bool { return t.Health != promapi.HealthBad })
	others := func(t promapi.ActiveTarget) bool { return !strings.Contains(t.ScrapePool+t.ScrapeURL, "spillway") }
	if likely := slices.DeleteFunc(slices.Clone(down), others); len(likely) > 0 {
		down = likely
	}
	var hints []string
	for _, t := range down {
		// The error can repeat the URL, whose query may hold a token.
		hints = append(hints, fmt.Sprintf("%s (%s)", secret.URL(t.ScrapeURL), strings.ReplaceAll(t.LastError, t.ScrapeURL, secret.URL(t.ScrapeURL))))
	}
	if len(hints) == 0 {
		return ""
	}
	return ". Scrapes that fail: " + status.Some(hints)
}

func (p *prometheus) alertmanagers(ctx context.Context) error {
	found, err := p.api.AlertManagers(ctx)
	switch {
	case err != nil:
		return err
	case len(found.Active) == 0:
		p.fail("prometheus alerting", "Prometheus knows no Alertmanager, so no decision reaches the scaler",
			"add one under alerting.alertmanagers; spillway rules --alertmanager prints its configuration")
	default:
		p.ok("prometheus alerting", "Prometheus sends to "+status.Count(len(found.Active), "Alertmanager"))
	}
	return nil
}
