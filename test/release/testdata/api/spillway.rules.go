// Code generated from the release by test/release. DO NOT EDIT.

package rules

import context "context"
import io_prometheus_client "github.com/prometheus/client_model/go"
import time "time"

type Alert struct {
	Labels      map[string]string
	Annotations map[string]string
}

func AlertmanagerConfig(webhookURL string, tokenFile string) string

type Evaluator struct {
	_ func()
}

func (*Evaluator) Tick(ctx context.Context, now time.Time, metrics []*io_prometheus_client.MetricFamily) ([]Alert, error)

func File() string

func NewEvaluator(opts Options) (*Evaluator, error)

type Options struct {
	Policies      []string
	DecisionsOnly bool
}
