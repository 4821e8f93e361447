package demo

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// A reading is what one scrape of Spillway says about the workload.
type reading struct {
	at                       time.Time
	latency, threshold, jobs float64
	workers                  int
	// requests and shed are counters.
	requests, shed, p90 float64
}

// watch scrapes url each second until ctx ends.
func watch(ctx context.Context, url string, show func(reading), log *slog.Logger) {
	// The limiter reports each second too. Half-way between, each scrape sees one new report.
	sleep(ctx, time.Second/2)
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if r, err := scrape(ctx, url); err == nil {
			show(r)
		} else if ctx.Err() == nil {
			log.Warn("Could not scrape Spillway", "err", err)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func scrape(ctx context.Context, url string) (reading, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return reading{}, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return reading{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(resp.Body)
	if err != nil {
		return reading{}, err
	}

	// There is one target and one limiter.
	gauge := func(name string) (value float64) {
		for _, m := range families[name].GetMetric() {
			value = m.GetGauge().GetValue()
		}
		return value
	}
	r := reading{
		at:        time.Now(),
		latency:   gauge("spillway_target_latency_seconds"),
		threshold: gauge("spillway_target_latency_threshold_seconds"),
		jobs:      gauge("spillway_target_jobs"),
		workers:   int(gauge("spillway_target_workers")),
		p90:       gauge("spillway_overload_latency_p90_seconds"),
	}
	for _, m := range families["spillway_overload_requests_total"].GetMetric() {
		r.requests += m.GetCounter().GetValue()
		for _, label := range m.GetLabel() {
			if label.GetName() == "outcome" && label.GetValue() == "rejected" {
				r.shed += m.GetCounter().GetValue()
			}
		}
	}
	return r, nil
}
