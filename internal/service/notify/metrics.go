package notify

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/internal/base/metric"
)

type metrics struct{ up, attempts metric.Family }

func newMetrics() metrics {
	return metrics{
		up:       metric.Gauge("spillway_notification_receiver_up", "0 if the last attempt at a message to the receiver failed, on any replica.", "receiver"),
		attempts: metric.Counter("spillway_notification_attempts_total", "This replica's attempts at a message, by outcome: sent, retried or dropped.", "receiver", "outcome"),
	}
}

// Describe sends nothing, since the series depend on the configuration.
func (n *Notifier) Describe(chan<- *prometheus.Desc) {}

// Collect calls neither the store nor a receiver.
func (n *Notifier) Collect(ch chan<- prometheus.Metric) {
	senders, _ := n.current()
	for _, s := range senders {
		name := s.configured.Load().Name
		if err := s.err.Load(); err != nil { // Until the record has been read, it is not known.
			ch <- n.metrics.up.Of(metric.Bool(*err == ""), name)
		}
		ch <- n.metrics.attempts.Of(float64(s.sent.Load()), name, "sent")
		ch <- n.metrics.attempts.Of(float64(s.retried.Load()), name, "retried")
		ch <- n.metrics.attempts.Of(float64(s.dropped.Load()), name, "dropped")
	}
}
