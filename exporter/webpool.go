package exporter

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/model"
)

// A webPool is a target that a limiter drives, and whose replicas report to a source.
type webPool struct {
	name   string
	sizing sizing.Target
}

// A replicaReport is what one replica says of one limiter. requests and refused are counters.
type replicaReport struct{ requests, refused, p90, target, capacity float64 }

// replicaReports are by the replica's name.
type replicaReports map[string]*replicaReport

// readLimiters sorts a source's series by limiter.
func readLimiters(metrics []prometheus.Metric) map[string]replicaReports {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metricList(metrics))
	families, _ := registry.Gather() // It leaves out a faulty series, which the scrape reports.
	limiters := map[string]replicaReports{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			limiter, replica := labelOf(m, "limiter"), labelOf(m, "replica")
			if limiters[limiter] == nil {
				limiters[limiter] = replicaReports{}
			}
			if limiters[limiter][replica] == nil {
				limiters[limiter][replica] = &replicaReport{}
			}
			limiters[limiter][replica].take(family.GetName(), m)
		}
	}
	return limiters
}

func (r *replicaReport) take(name string, m *dto.Metric) {
	const most = 1e18 // NaN or infinity would stay in the model, and spoil the checkpoint of every target.
	v := m.GetGauge().GetValue() + m.GetCounter().GetValue()
	if valid := v >= 0 && v < most; !valid {
		return
	}
	switch name {
	case "spillway_overload_requests_total":
		if r.requests += v; labelOf(m, "outcome") == "rejected" {
			r.refused += v
		}
	case "spillway_overload_latency_p90_seconds":
		r.p90 = v
	case "spillway_overload_latency_target_seconds":
		r.target = v
	case "spillway_overload_capacity_requests_per_second":
		r.capacity = v
	}
}

// observe returns what the model is to be told of the reports, and of the requests since earlier ones.
// There must be a report.
func (reports replicaReports) observe(earlier replicaReports) model.WebObservation {
	o := model.WebObservation{Replicas: len(reports)}
	p90s, traffic := make([]float64, 0, len(reports)), map[string]float64{}
	for name, r := range reports {
		o.Target, p90s = max(o.Target, r.target), append(p90s, r.p90)
		was := earlier[name]
		if was == nil || r.requests < was.requests || r.refused < was.refused {
			continue // It is new, or has restarted.
		}
		requests, refused := r.requests-was.requests, r.refused-was.refused
		traffic[name] = requests
		o.Requests, o.Refused, o.Late, o.Counted = o.Requests+requests, o.Refused+refused, o.Late+refused, true
		if r.p90 > r.target {
			// A tenth are late when p90 is at the target, and the more the further it is beyond.
			o.Late += (requests - refused) * (1 - 0.9*r.target/r.p90)
		}
	}
	slices.Sort(p90s)
	o.P90 = p90s[len(p90s)/2]
	for name, r := range reports {
		// One that the router leaves out gets only health checks, which say nothing of real requests.
		if traffic[name] >= o.Requests/float64(len(reports))/2 {
			o.Capacity = max(o.Capacity, r.capacity)
		}
	}
	return o
}

func labelOf(m *dto.Metric, name string) string {
	for _, l := range m.GetLabel() {
		if l.GetName() == name {
			return l.GetValue()
		}
	}
	return ""
}

// A metricList is a collector of series that are made already.
type metricList []prometheus.Metric

func (metricList) Describe(chan<- *prometheus.Desc) {}

func (l metricList) Collect(ch chan<- prometheus.Metric) {
	for _, m := range l {
		ch <- m
	}
}
