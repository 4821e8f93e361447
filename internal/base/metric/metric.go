// Package metric builds the constant metrics that a collector emits on scrape.
package metric

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A Family makes the series of one metric name.
type Family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// Gauge describes a gauge.
func Gauge(name, help string, labels ...string) Family {
	return Family{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue}
}

// Counter describes a counter.
func Counter(name, help string, labels ...string) Family {
	return Family{prometheus.NewDesc(name, help, labels, nil), prometheus.CounterValue}
}

// Of returns one series. The label values must be valid UTF-8.
func (f Family) Of(value float64, labelValues ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(f.desc, f.kind, value, labelValues...)
}

// Bool is 1 for true and 0 for false.
func Bool(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// Timestamp is t in Unix seconds, or 0 for the zero time.
func Timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
