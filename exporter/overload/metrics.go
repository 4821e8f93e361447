package overload

import (
	"github.com/prometheus/client_golang/prometheus"
)

type descs struct {
	tokens, rate, size, p90, target, inFlight, capacity, degraded, requests, queueTime, wouldReject *prometheus.Desc
}

func newDescs(limiter string) descs {
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("spillway_overload_"+name, help, labels, prometheus.Labels{"limiter": limiter})
	}
	return descs{
		tokens:   desc("tokens", "Tokens in the bucket: the requests of normal priority that could be admitted at once."),
		rate:     desc("refill_tokens_per_second", "Rate at which the bucket refills while it is in full use."),
		size:     desc("bucket_size_tokens", "Most tokens that the bucket holds."),
		p90:      desc("latency_p90_seconds", "Recent 90th-percentile latency of admitted requests; 0 with no traffic. A 503 from the app counts as twice the target."),
		target:   desc("latency_target_seconds", "Target for the 90th-percentile latency."),
		inFlight: desc("in_flight_requests", "Admitted requests that have no answer yet."),
		capacity: desc("capacity_requests_per_second", "Traffic that this process is known to serve within the target. A lower bound until it has had to shed."),
		degraded: desc("degraded", "1 while handlers are told to serve cheaper answers."),
		requests: desc("requests_total", "Requests that were admitted or rejected. Exempt requests are not counted.", "priority", "outcome"),

		queueTime:   desc("queue_time_p90_seconds", "Recent 90th-percentile wait between the router and this process, from X-Request-Start or X-Queue-Start; 0 with no such requests."),
		wouldReject: desc("would_reject_requests_total", "Admitted requests that the limiter would have rejected, were it not only observing.", "priority"),
	}
}

// Describe implements prometheus.Collector.
func (l *Limiter) Describe(ch chan<- *prometheus.Desc) { prometheus.DescribeByCollect(l, ch) }

// Collect implements prometheus.Collector.
func (l *Limiter) Collect(ch chan<- prometheus.Metric) {
	s := l.control.state(l.lock())
	p90, capacity, inFlight, requests := l.meter.latency(s.p90), l.meter.capacity(), l.inFlight, l.requests
	queueTime := l.meter.queueP90
	l.mu.Unlock()

	degraded := 0.0
	if s.degraded && !l.observe {
		degraded = 1
	}
	gauge := func(d *prometheus.Desc, value float64) {
		ch <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value)
	}
	gauge(l.descs.tokens, max(s.tokens, 0))
	gauge(l.descs.rate, s.rate)
	gauge(l.descs.size, s.size)
	gauge(l.descs.p90, p90.Seconds())
	gauge(l.descs.queueTime, queueTime.Seconds())
	gauge(l.descs.target, l.target.Seconds())
	gauge(l.descs.inFlight, float64(inFlight))
	gauge(l.descs.capacity, capacity)
	gauge(l.descs.degraded, degraded)
	for i, n := range requests {
		priority := (Low + Priority(i)).String()
		ch <- prometheus.MustNewConstMetric(l.descs.requests, prometheus.CounterValue, float64(n.admitted), priority, "admitted")
		ch <- prometheus.MustNewConstMetric(l.descs.requests, prometheus.CounterValue, float64(n.rejected), priority, "rejected")
		if l.observe {
			ch <- prometheus.MustNewConstMetric(l.descs.wouldReject, prometheus.CounterValue, float64(n.wouldReject), priority)
		}
	}
}
