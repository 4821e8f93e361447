package compose_test

import (
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/internal/testenv/grafanatest"
)

// patience is three rounds of the demo's load. One is enough on a quiet machine.
const patience = 150 * time.Second

func TestStackScalesShedsAndFillsEveryPanel(t *testing.T) {
	prometheus, alertmanager := testenv.Need(t, "prometheus"), testenv.Need(t, "alertmanager", "prometheus-alertmanager")
	s := newStack(t)
	s.addRateTarget(t)
	began := time.Now()
	s.start(t, "redis")
	s.start(t, "alertmanager", alertmanager)
	s.start(t, "spillway")
	s.start(t, "prometheus", prometheus)
	client, err := api.NewClient(api.Config{Address: "http://" + s.addrs["prometheus"]})
	if err != nil {
		t.Fatal(err)
	}
	prom := history{v1.NewAPI(client), began}
	prom.await(t, `spillway_pipeline_heartbeat_timestamp_seconds > 0`)
	s.start(t, "workload")

	prom.await(t, `spillway_target_processes > 1`)
	prom.await(t, `spillway_scaler_decisions_total{action="scale_down", outcome="applied"} > 0`)
	prom.await(t, `rate(spillway_overload_requests_total{outcome="rejected"}[4s]) > 50`)
	// The workload never brings about a hold.
	pause := "http://" + s.addrs["spillway"] + "/api/v1/targets/worker/pause"
	if status, body := testenv.Request(t, http.MethodPost, pause, s.Services["spillway"].Environment["SPILLWAY_WEBHOOK_TOKEN"], ""); status != http.StatusOK {
		t.Fatalf("a pause got %d %s", status, body)
	}
	// The last step of a range can be up to a second ago.
	prom.await(t, `spillway_target_held offset 2s == 1`)

	// Grafana writes a choice of several values in this way.
	chosen := map[string]string{"job": "spillway", "instance": s.addrs["spillway"], "target": "(worker|shadow)", "limiter": "web"}
	for _, d := range grafanatest.Load(t) {
		for _, q := range d.Queries() {
			// These need a rate target with workers of its own, and more time than the stack runs.
			// TestThePromiseIsExplained brings them about, and test/docs checks how the panels spell them.
			learned := []string{"on_time_ratio", "on_time_objective_ratio", "headroom_workers", "next_burst_workers", "next_burst_timestamp_seconds", "promise_needs_workers"}
			if slices.ContainsFunc(learned, func(name string) bool { return strings.Contains(q.Expr, "(spillway_target_"+name+"{") }) {
				continue
			}
			t.Run(d.UID+"/"+q.Name, func(t *testing.T) {
				prom.check(t, q, d.Expand(q.Expr, nil))
				prom.check(t, q, d.Expand(q.Expr, chosen))
			})
		}
	}
}

// addRateTarget gives Spillway a copy of its configuration with one more target, which
// only logs. Some panels have data only under the rate policy, or with queue_thresholds.
func (s stack) addRateTarget(t *testing.T) {
	t.Helper()
	config := &s.Services["spillway"].Volumes[0]
	text, err := os.ReadFile(config.Source)
	if err != nil {
		t.Fatal(err)
	}
	config.Source = testenv.WriteFile(t, t.TempDir(), "spillway.yml", string(text)+`
  shadow:
    source: jobs
    policy: {kind: rate, max_workers: 4, queue_thresholds: {default: 2s}}
`)
}

// A history is what a Prometheus has seen since the stack began.
type history struct {
	api   v1.API
	began time.Time
}

func (h history) await(t *testing.T, expr string) {
	t.Helper()
	testenv.Eventually(t, patience, expr, func() bool {
		time.Sleep(200 * time.Millisecond)
		result, _, _, _ := h.api.Query(t.Context(), expr, time.Time{}) // It refuses queries while it starts.
		vector, _ := result.(model.Vector)
		return len(vector) > 0
	})
}

// query returns the series that have a number: now, or at any time.
func (h history) query(t *testing.T, expr string, instant bool) model.Matrix {
	t.Helper()
	span := v1.Range{Start: h.began, End: time.Now(), Step: time.Second}
	if instant {
		span.Start = span.End
	}
	result, _, _, err := h.api.QueryRange(t.Context(), expr, span)
	if err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	matrix, _ := result.(model.Matrix)
	return slices.DeleteFunc(matrix, func(s *model.SampleStream) bool {
		return !slices.ContainsFunc(s.Values, func(p model.SamplePair) bool { return !math.IsNaN(float64(p.Value)) })
	})
}

func (h history) check(t *testing.T, q grafanatest.Query, expr string) {
	t.Helper()
	series := h.query(t, expr, q.Instant)
	if len(series) == 0 {
		t.Fatalf("no data for %s", expr)
	}
	// An "or" could hide a misspelt name. Alerts for people should not be firing.
	parsed, err := parser.NewParser(parser.Options{}).ParseExpr(expr)
	if err != nil {
		t.Fatal(err)
	}
	parser.Inspect(parsed, func(node parser.Node, _ []parser.Node) error {
		if s, ok := node.(*parser.VectorSelector); ok && s.Name != "ALERTS" && len(h.query(t, s.String(), false)) == 0 {
			t.Errorf("no data for the part %s", s)
		}
		return nil
	})

	for _, label := range q.Labels {
		// The heartbeat is about no target and no source.
		if q.Name != "Alerts" && !slices.ContainsFunc(series, func(s *model.SampleStream) bool { return s.Metric[model.LabelName(label)] != "" }) {
			t.Errorf("no series of %s has the label %s", expr, label)
		}
	}
	if q.Kind == "annotation" {
		for _, p := range series[0].Values {
			if at := time.UnixMilli(int64(p.Value)); at.Before(h.began) || at.After(time.Now()) {
				t.Errorf("%s puts an event at %s", expr, at)
			}
		}
	}
}
