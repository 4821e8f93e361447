package status_test

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/internal/base/metric"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/status"
)

// A site is the replicas of a limiter, one for each worker, which answer in 50 ms.
type site struct {
	*world
	// version tells the replicas of one deploy from those of another.
	version             string
	capacity, queueTime float64
	served              map[string]float64
}

func newSite(w *world, policy string) *site {
	s := &site{world: w, capacity: 100, served: map[string]float64{}}
	s.begin(policy)
	return s
}

func (s *site) begin(policy string) {
	s.start(run(app.Embedded), "poll_interval: 5s\nsources: {web: {kind: overload}}\n"+
		"targets: {web: {limiter: api, provider: {kind: fake}, policy: {kind: rate, max_workers: 20, alert_interval: 1m, "+policy+"}}}")
}

// serve spreads so many requests a second over the replicas.
func (s *site) serve(seconds int, rate float64) {
	for range seconds {
		s.change(func() {
			var series []prometheus.Metric
			for i := range s.workers {
				replica := s.version + string(rune('a'+i))
				s.served[replica] += rate / float64(s.workers)
				for name, v := range map[string]float64{
					"latency_target_seconds": 0.25, "latency_p90_seconds": 0.05, "capacity_requests_per_second": s.capacity, "queue_time_p90_seconds": s.queueTime,
				} {
					series = append(series, metric.Gauge("spillway_overload_"+name, "Help.", "limiter", "replica").Of(v, "api", replica))
				}
				requests := metric.Counter("spillway_overload_requests_total", "Help.", "limiter", "replica", "priority", "outcome")
				series = append(series, requests.Of(s.served[replica], "api", replica, "normal", "admitted"), requests.Of(0, "api", replica, "normal", "rejected"))
			}
			s.snapshot.Metrics = series
		})
		pass(1)
	}
}

func (s *site) expect(workers int, health status.Health, says string) {
	s.t.Helper()
	count, _ := s.Workers(s.t.Context())
	if got := s.report().Targets[0]; count != workers || got.Health != health || !strings.Contains(got.Summary, says) {
		s.t.Errorf("at %d, the target is %s: %s\nwant %d, %s and %q", count, got.Health, got.Summary, workers, health, says)
	}
}

func TestAWebPoolsSentences(t *testing.T) {
	scenario(t, "capacity outlasts a deploy and a restart", func(t *testing.T, w *world) {
		s := newSite(w, "")
		s.serve(130, 280)
		s.expect(4, status.OK, "It needs 4 workers for 280.0 requests a second, and one is known to serve 100.0.")
		if p := w.report().Targets[0].Promise; p == nil || !strings.Contains(p.Summary, "About 100% of the last hour's requests were answered on time, and the promise is 99%.") {
			t.Errorf("the promise is %+v", p)
		}
		w.stop()
		s.version, s.capacity = "next", 30
		s.begin("")
		s.serve(200, 100)
		s.expect(2, status.OK, "It needs 2 workers for 100.0 requests a second, and one is known to serve 100.0.")
	})
	scenario(t, "a forged queue time at most doubles the pool", func(_ *testing.T, w *world) {
		s := newSite(w, "queue_time_threshold: 100ms")
		s.queueTime = 0.1
		s.serve(70, 20)
		s.expect(1, status.OK, "It needs 1 worker")
		s.queueTime = 30
		s.serve(200, 20)
		s.expect(2, status.Warning, "Requests wait 30 s before they reach the app, above the threshold of 100 ms. At this traffic, queue time grows it no further than 2")
		s.queueTime = 0
		s.serve(20, 20)
		s.expect(1, status.OK, "It needs 1 worker")
	})
	scenario(t, "the pool does not shrink back into a queue", func(_ *testing.T, w *world) {
		s := newSite(w, "queue_time_threshold: 100ms")
		s.queueTime = 0.5
		s.serve(30, 60)
		s.queueTime = 0
		s.serve(150, 60)
		s.expect(2, status.OK, "Requests queued at this traffic within the last hour, so it keeps 2.")
		s.serve(80, 40)
		s.expect(1, status.OK, "It needs 1 worker")
	})
	scenario(t, "queue time counts only with a threshold", func(_ *testing.T, w *world) {
		s := newSite(w, "")
		s.queueTime = 30
		s.serve(80, 20)
		s.expect(1, status.OK, "It needs 1 worker")
	})
}
