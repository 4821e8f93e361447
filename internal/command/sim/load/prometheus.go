package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/spillway/spillway/internal/base/secret"
)

// A Range is a stretch of a Prometheus's history.
type Range struct {
	URL string
	// Query gives one series: the jobs that arrive in a second.
	Query        string
	End          time.Time
	Length, Step time.Duration
}

// ArrivalsQuery returns a Query for a target that Spillway has been measuring:
// what arrived was either run or is still waiting.
func ArrivalsQuery(target string, step time.Duration) string {
	return fmt.Sprintf("max(rate(spillway_target_processed_jobs_total{target=%[1]q}[%[2]s])) + max(deriv(spillway_target_jobs{target=%[1]q}[%[2]s]))",
		target, model.Duration(max(step, time.Minute)))
}

// RequestsQuery is ArrivalsQuery for a target that a limiter drives.
func RequestsQuery(limiter string, step time.Duration) string {
	// Several exporters may publish a replica that reports through Redis.
	rate := func(replica string) string {
		return fmt.Sprintf("rate(spillway_overload_requests_total{limiter=%q,replica%s}[%s])", limiter, replica, model.Duration(max(step, time.Minute)))
	}
	return fmt.Sprintf("sum(max by (replica, priority, outcome) (%s)) or sum(%s)", rate(`!=""`), rate(`=""`))
}

// stepsPerQuery is below the 11,000 that Prometheus allows.
const stepsPerQuery = 10_000

// Fetch reads the range. It leaves out all time that has no value, so that an outage
// does not pass for idle time.
func (r Range) Fetch(ctx context.Context) (Load, error) {
	switch {
	case r.Step < time.Second || r.Length < r.Step:
		return Load{}, fmt.Errorf("the step is %s; it must be from 1s to the range, %s", r.Step, r.Length)
	case r.Length > MaxLength || r.Length/r.Step > MaxSteps:
		return Load{}, fmt.Errorf("the range may be at most %s and %d steps", model.Duration(MaxLength), MaxSteps)
	}
	u, err := secret.ParseURL(r.URL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return Load{}, errors.New("the URL of Prometheus must look like http://localhost:9090")
	}
	// A query string would be dropped by the client, but shown in its errors.
	u.RawQuery = ""
	client, err := api.NewClient(api.Config{Address: u.String()})
	if err != nil {
		return Load{}, err
	}
	l := Load{Name: "Prometheus at " + u.Host}
	var b builder
	var gaps time.Duration
	var owed float64
	end := r.End.Truncate(time.Second)
	for from := end.Add(r.Step - r.Length); !from.After(end); from = from.Add(stepsPerQuery * r.Step) {
		to := from.Add(min((stepsPerQuery-1)*r.Step, end.Sub(from)))
		samples, err := r.query(ctx, v1.NewAPI(client), v1.Range{Start: from, End: to, Step: r.Step})
		if err != nil {
			return Load{}, fmt.Errorf("%s: %w", l.Name, err)
		}
		for _, s := range samples {
			if math.IsNaN(float64(s.Value)) || math.IsInf(float64(s.Value), 0) {
				continue
			}
			// A rate describes the step that ends at its time.
			began := s.Timestamp.Time().Add(-r.Step).UTC()
			if l.Start.IsZero() {
				l.Start = began
			}
			covered := Load{Spans: b.spans}.Length()
			gaps = began.Sub(l.Start) - covered
			// The counter lags the queue, so their sum can dip below zero. The
			// next step makes up for that, and no later one.
			jobs := float64(s.Value) * r.Step.Seconds()
			if err := b.add(covered+r.Step, max(jobs+owed, 0)); err != nil {
				return Load{}, fmt.Errorf("%s: %w", l.Name, err)
			}
			owed = min(jobs, 0)
		}
	}
	if l.Spans = b.spans; len(l.Spans) == 0 {
		return Load{}, fmt.Errorf("%s has no values in that range for the query %s", l.Name, r.Query)
	}
	if gaps > 0 {
		l.Note = fmt.Sprintf("The query has no value for %s of the range. That time is cut out of the replay, so what follows comes earlier. "+
			`If no value means no jobs, end the query with "or vector(0)".`, gaps)
	}
	return l, nil
}

func (r Range) query(ctx context.Context, prom v1.API, span v1.Range) ([]model.SamplePair, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	value, _, _, err := prom.QueryRange(ctx, r.Query, span)
	if err != nil {
		return nil, err
	}
	switch series, _ := value.(model.Matrix); len(series) {
	case 0:
		return nil, nil
	case 1:
		return series[0].Values, nil
	default:
		return nil, fmt.Errorf("the query gives %d series; put sum(...) around it", len(series))
	}
}
