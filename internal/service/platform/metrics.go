package platform

import (
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/internal/base/metric"
)

type metrics struct{ alive, failing, reason metric.Family }

func newMetrics() metrics {
	return metrics{
		alive:   metric.Gauge("spillway_target_platform_alive_workers", "Workers that the platform says are running.", "target"),
		failing: metric.Gauge("spillway_target_platform_failing_workers", "Workers that the platform says crash, or cannot be started.", "target"),
		reason:  metric.Gauge("spillway_target_platform_reason_info", "The platform's word for why some workers are not alive.", "target", "reason"),
	}
}

// Describe sends nothing, since the series depend on the configuration.
func (m *Monitor) Describe(chan<- *prometheus.Desc) {}

// Collect sends the answers that still stand. It asks no provider.
func (m *Monitor) Collect(ch chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now()
	for name, p := range m.pools {
		if !p.believed(now) {
			continue
		}
		ch <- m.metrics.alive.Of(float64(p.health.Alive), name)
		ch <- m.metrics.failing.Of(float64(p.health.Failing), name)
		if p.health.Reason != "" {
			ch <- m.metrics.reason.Of(1, name, strings.ToValidUTF8(fmt.Sprintf("%.100s", p.health.Reason), ""))
		}
	}
}
