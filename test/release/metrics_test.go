package release_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/internal/testenv"
)

const metricsConfig = `
sources:
  jobs: {kind: sidekiq}
  limiters: {kind: overload, url: "${REDIS_URL}"}
targets:
  worker:
    provider: {kind: heroku}
    policy: {no_data_workers: 3, long_job: 5m}
  web: {limiter: default}
`

// metrics brings about all that a metric needs in order to be published.
func metrics(t *testing.T, p product) {
	s := newSite(t, p)
	s.busySidekiq()
	testenv.WriteFile(t, s.dir, "count", "1")
	proxy := s.startProxy("--report.redis-url=" + s.redis.URL)
	v := s.start("run", "--evaluator=external", s.config(metricsConfig+
		`  removed: {provider: {kind: command, workers: [cat, count], scale_up: [sh, -c, "echo 2 >count"], scale_down: ["true"]}}`))
	v.post("/webhook", decision("removed", "scale_up", ""))
	s.config(metricsConfig)
	v.post("/-/reload", "")
	v.post("/api/v1/targets/worker/pause", "")
	v.post("/webhook", heartbeat())
	v.awaitMetrics("spillway_abandoned_workers", "spillway_overload_tokens")

	present := append(published(t, "run", v), published(t, "proxy", proxy)...)
	if p.recording {
		recordList(t, "metrics.txt", "The command that publishes a metric, and its name, type and labels.", present)
	}
	expectKept(t, readList(t, "metrics.txt"), present,
		"run spillway_gone gauge", "run spillway_source_up counter source", "run spillway_source_up gauge queue", "proxy spillway_source_up gauge source")
}

// busySidekiq writes a late job, an overdue one, and a worker that runs a third.
func (s *site) busySidekiq() {
	s.enqueue("", "default")
	ctx, now := s.t.Context(), time.Now().Unix()
	_, err := s.redis.Client.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.ZAdd(ctx, "schedule", redis.Z{Score: float64(now - 600), Member: `{"queue":"default"}`})
		p.Set(ctx, "stat:processed", 7, 0)
		p.SAdd(ctx, "processes", "worker.1:2:abc")
		// The beat is ahead, so that the worker is still alive on a slow machine.
		p.HSet(ctx, "worker.1:2:abc", "beat", now+60, "busy", 1, "quiet", "false", "info", `{"hostname":"worker.1","concurrency":5,"queues":["default"]}`)
		p.HSet(ctx, "worker.1:2:abc:work", "thread", fmt.Sprintf(`{"queue":"default","run_at":%d}`, now-5))
		return nil
	})
	must(s.t, err)
}

// published returns a line for each series of Spillway's own.
func published(t *testing.T, command string, v server) []string {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(v.get("/metrics")))
	must(t, err)
	var lines []string
	for name, family := range families {
		if !strings.HasPrefix(name, "spillway_") {
			continue
		}
		for _, series := range family.GetMetric() {
			words := []string{command, name, strings.ToLower(family.GetType().String())}
			for _, label := range series.GetLabel() {
				words = append(words, label.GetName())
			}
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}
