package loop

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// gatherChecked returns the collectors' metrics as a scraper needs them: sorted, and
// without those that are inconsistent.
func gatherChecked(collectors []prometheus.Collector) ([]*dto.MetricFamily, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors...)
	return registry.Gather()
}

// maxKnownNames bounds the memory for a source that describes its series anew at each read.
const maxKnownNames = 1000

// A tickGatherer gathers for the rules, which need no order. Sorting and checking would
// take a third of a tick. It is not safe for concurrent use.
type tickGatherer struct {
	// names is needed because only a registry can tell the name in a description.
	names map[*prometheus.Desc]string
}

func (g *tickGatherer) gather(collectors []prometheus.Collector) ([]*dto.MetricFamily, error) {
	if g.names == nil || len(g.names) > maxKnownNames {
		g.names = map[*prometheus.Desc]string{}
	}
	metrics := make(chan prometheus.Metric, 128)
	go func() {
		defer close(metrics)
		for _, c := range collectors {
			c.Collect(metrics)
		}
	}()

	var families []*dto.MetricFamily
	var errs []error
	byName := make(map[string]*dto.MetricFamily, len(g.names))
	for m := range metrics {
		name, err := g.name(m)
		written := &dto.Metric{}
		if err == nil {
			err = m.Write(written)
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		family := byName[name]
		if family == nil {
			family = &dto.MetricFamily{Name: new(name)}
			byName[name], families = family, append(families, family)
		}
		family.Metric = append(family.Metric, written)
	}
	return families, errors.Join(errs...)
}

func (g *tickGatherer) name(m prometheus.Metric) (string, error) {
	if name, known := g.names[m.Desc()]; known {
		return name, nil
	}
	families, err := gatherChecked([]prometheus.Collector{single{m}})
	if err != nil {
		return "", err
	}
	g.names[m.Desc()] = families[0].GetName()
	return families[0].GetName(), nil
}

// single is a collector of one metric.
type single struct{ metric prometheus.Metric }

func (single) Describe(chan<- *prometheus.Desc)      {}
func (s single) Collect(ch chan<- prometheus.Metric) { ch <- s.metric }
