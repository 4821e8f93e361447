package report

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/redisconn"
)

const maxReplicas = 2000

// Config holds the settings of a source of kind "overload".
type Config struct {
	// URL is the Redis that the replicas report to.
	URL string `yaml:"url"`
	// InsecureSkipVerify accepts any TLS certificate, such as Heroku's self-signed one.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify"`
}

// New returns a source that publishes the live replicas' series, each with a
// "replica" label. With no live replica it publishes none, which the rules
// take as no data.
func New(c Config) (exporter.Source, error) {
	client, err := redisconn.Open(c.URL, c.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	return &source{client}, nil
}

type source struct{ client *redis.Client }

func (s *source) Close() error { return s.client.Close() }

func (s *source) Read(ctx context.Context) (exporter.Snapshot, error) {
	reports, err := s.liveReports(ctx)
	if err != nil {
		return exporter.Snapshot{}, fmt.Errorf("read the replicas' reports: %w", redisconn.Explain(err))
	}
	p := publisher{first: map[string]*dto.MetricFamily{}}
	for replica, text := range reports {
		// The parser's error would quote whatever is stored.
		if p.add(replica, text) != nil {
			return exporter.Snapshot{}, fmt.Errorf("the report of the replica %.100q is not in Prometheus's text format", replica)
		}
	}
	return exporter.Snapshot{Metrics: p.metrics}, nil
}

func (s *source) liveReports(ctx context.Context) (map[string]string, error) {
	now, err := s.client.Time(ctx).Result()
	if err != nil {
		return nil, err
	}
	replicas, err := s.client.ZRangeByScore(ctx, seenKey, &redis.ZRangeBy{ //nolint:staticcheck // Its successor needs Redis 6.2.
		Min: "(" + strconv.FormatInt(now.Add(-lifetime).Unix(), 10), Max: "+inf", Count: maxReplicas + 1,
	}).Result()
	switch {
	case err != nil, len(replicas) == 0:
		return nil, err
	case len(replicas) > maxReplicas:
		return nil, fmt.Errorf("more than %d replicas report, which is the limit", maxReplicas)
	}
	texts, err := s.client.HMGet(ctx, reportsKey, replicas...).Result()
	reports := map[string]string{}
	for i, text := range texts {
		if text, ok := text.(string); ok { // Otherwise it has just withdrawn.
			reports[replicas[i]] = text
		}
	}
	return reports, err
}

// A publisher turns reports into metrics.
type publisher struct {
	// first holds the first family seen of each name. In a deploy, replicas can
	// differ in its help text, and a scrape allows only one.
	first   map[string]*dto.MetricFamily
	metrics []prometheus.Metric
}

func (p *publisher) add(replica, text string) error {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return err
	}
	for name, family := range families {
		if !strings.HasPrefix(name, "spillway_overload_") {
			continue
		}
		if p.first[name] == nil {
			p.first[name] = family
		}
		kind := prometheus.GaugeValue
		if p.first[name].GetType() == dto.MetricType_COUNTER {
			kind = prometheus.CounterValue
		}
		for _, m := range family.GetMetric() {
			labels := prometheus.Labels{}
			for _, l := range m.GetLabel() {
				labels[l.GetName()] = l.GetValue()
			}
			labels["replica"] = replica
			desc := prometheus.NewDesc(name, p.first[name].GetHelp(), nil, labels)
			metric, err := prometheus.NewConstMetric(desc, kind, m.GetGauge().GetValue()+m.GetCounter().GetValue())
			if err != nil {
				return err
			}
			p.metrics = append(p.metrics, metric)
		}
	}
	return nil
}
