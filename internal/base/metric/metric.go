// Package metric builds the constant metrics that a collector emits on scrape.
package metric

import (
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// A Family makes the series of one metric name.
type Family struct{ *description }

type description struct {
	desc    *prometheus.Desc
	counter bool
	labels  []string
	// places gives each label's place in the order by name, which a series must have.
	places []int
}

// Gauge describes a gauge.
func Gauge(name, help string, labels ...string) Family { return describe(name, help, labels, false) }

// Counter describes a counter.
func Counter(name, help string, labels ...string) Family { return describe(name, help, labels, true) }

func describe(name, help string, labels []string, counter bool) Family {
	d := &description{desc: prometheus.NewDesc(name, help, labels, nil), counter: counter, labels: labels}
	sorted := slices.Sorted(slices.Values(labels))
	for _, label := range labels {
		d.places = append(d.places, slices.Index(sorted, label))
	}
	return Family{d}
}

// Of returns one series. The label values must be valid UTF-8.
func (f Family) Of(value float64, labelValues ...string) prometheus.Metric {
	if len(labelValues) != len(f.labels) {
		return prometheus.NewInvalidMetric(f.desc, fmt.Errorf("%d values for the labels %v", len(labelValues), f.labels))
	}
	s := &series{description: f.description, value: value}
	s.values = append(s.room[:0], labelValues...)
	return s
}

// A series does the job of prometheus.MustNewConstMetric in two allocations, not ten.
// Every tick makes dozens for each target.
type series struct {
	*description
	value  float64
	values []string
	// room holds the values if they are few.
	room [1]string
}

func (s *series) Desc() *prometheus.Desc { return s.desc }

func (s *series) Write(m *dto.Metric) error {
	if len(s.labels) == 1 { // As most have.
		block := &struct {
			gauge dto.Gauge
			pair  [1]dto.LabelPair
			list  [1]*dto.LabelPair
		}{}
		s.fill(m, &block.gauge, block.pair[:], block.list[:])
	} else {
		s.fill(m, &dto.Gauge{}, make([]dto.LabelPair, len(s.labels)), make([]*dto.LabelPair, len(s.labels)))
	}
	return nil
}

func (s *series) fill(m *dto.Metric, gauge *dto.Gauge, pairs []dto.LabelPair, list []*dto.LabelPair) {
	for i, place := range s.places {
		pairs[i].Name, pairs[i].Value, list[place] = &s.labels[i], &s.values[i], &pairs[i]
	}
	if m.Label, gauge.Value = list, &s.value; s.counter {
		m.Counter = &dto.Counter{Value: &s.value}
	} else {
		m.Gauge = gauge
	}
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
