package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// The halves run apart, the exporter without credentials. The state is a file, so
// that it is the lack of data that holds the count while Redis is away.
func throughPrometheus(t *testing.T, r *rig) {
	config := r.config(`state: {url: "file:state.json"}`, "latency_threshold: 4s, alert_interval: 2s")
	exporter, scaler := r.start("WEBHOOKDB_HEROKU_OAUTH_TOKEN=", "exporter", config), r.start("scaler", config)
	prometheus := r.prometheus([]*testenv.Server{r.alertmanager(scaler)}, []*spillway{exporter, scaler}, "")
	wholeEvent(t, r, exporter, func(since time.Time) { exporter.awaitEvaluations(prometheus, since) })
	scaler.awaitMetric("spillway_pipeline_up", 1)
}

func webhookDB(more ...string) []string {
	return append([]string{
		"DYNO=web.1", "AUTOSCALER_ENABLED=true", "AUTOSCALER_PROVIDER=heroku", "AUTOSCALER_POLL_INTERVAL=1",
		"AUTOSCALER_LATENCY_THRESHOLD=4", "AUTOSCALER_ALERT_INTERVAL=2", "WEBHOOKDB_HEROKU_OAUTH_ID=token-7",
	}, more...)
}

func embedded(t *testing.T, r *rig) {
	s := r.start(webhookDB("SPILLWAY_WEBHOOK_TOKEN=", "run")...)
	wholeEvent(t, r, s, func(since time.Time) { s.awaitReads(since, 3) })
	s.awaitLog("token-7", 3)
}

// wholeEvent's awaitDecision returns once the rules have decided on a measurement
// from after the time given.
func wholeEvent(t *testing.T, r *rig, exporter *spillway, awaitDecision func(since time.Time)) {
	testenv.Sidekiq{URL: r.redis.URL}.Push(t, 5, 0)
	r.awaitWrites(2, 3)
	if w := r.heroku.Writes(); w[1].At.Sub(w[0].At) < 2*time.Second {
		t.Errorf("the steps were %s apart", w[1].At.Sub(w[0].At))
	}
	awaitDecision(r.stepDue(2 * time.Second))
	r.expectWrites(2, 3)

	r.whileLatencyIs(time.Second, func() { awaitDecision(time.Now()) }) // Between the thresholds.
	r.expectWrites(2, 3)

	r.redis.Kill()
	exporter.awaitMetric("spillway_source_up", 0)
	awaitDecision(time.Now())
	r.expectWrites(2, 3)

	r.redis.Restart(t)
	r.drain()
	r.awaitWrites(2, 3, 1)
}

func realWorkers(t *testing.T, r *rig) {
	app := testenv.Sidekiq{URL: r.redis.URL, WaitLog: r.dir + "/waits"}
	argv, env := app.Worker(t, 1)
	command, _ := json.Marshal(argv)
	s := r.start(append(env, "run", r.configFile(fmt.Sprintf(`
poll_interval: 1s
sources: {jobs: {kind: sidekiq, url: "${REDIS_URL}"}}
targets:
  worker:
    provider: {kind: process, command: %s, grace_period: 10s}
    policy: {latency_threshold: 2s, alert_interval: 2s}
`, command)))...)
	s.awaitMetric("spillway_target_processes", 1)
	// The queue is fed until all three are up, however slowly Ruby boots.
	pushed := 0
	testenv.Eventually(t, patience, "three live workers", func() bool {
		if r.redis.Client.LLen(t.Context(), "queue:default").Val() < 40 {
			app.Push(t, 40, 250*time.Millisecond)
			pushed += 40
		}
		time.Sleep(200 * time.Millisecond)
		return s.metric("spillway_target_processes") == 3
	})
	s.awaitMetric("spillway_target_workers", 1)
	s.awaitMetric("spillway_target_processes", 1)
	if ran := len(app.Waits(t)); ran != pushed {
		t.Errorf("%d of %d jobs ran", ran, pushed)
	}
	// A heartbeat that falls in Sidekiq's exit lists it again, so stop just after one.
	worker := r.redis.Client.SRandMember(t.Context(), "processes").Val()
	beat := r.redis.Client.HGet(t.Context(), worker, "beat").Val()
	testenv.Eventually(t, patience, "the worker's next heartbeat", func() bool {
		return r.redis.Client.HGet(t.Context(), worker, "beat").Val() != beat
	})
	s.Stop()
	if left := r.redis.Client.SCard(t.Context(), "processes").Val(); left != 0 {
		t.Errorf("%d workers outlived Spillway", left)
	}
}

// ownRecordingRule runs the rule that docs/prometheus.md shows.
func ownRecordingRule(t *testing.T, r *rig) {
	_, example, _ := strings.Cut(testenv.ReadFile(t, "docs/prometheus.md"), "```yaml\ngroups:\n")
	example, _, _ = strings.Cut(example, "```")
	theirExporter := r.start("AUTOSCALER_FORMATION_ID_OR_FORMATION_TYPE=unrelated", "exporter")
	s := r.start("scaler", r.configFile("targets: {worker: {source: external, provider: {kind: heroku}, policy: {alert_interval: 2s, max_additional_workers: 1}}}"))
	r.prometheus([]*testenv.Server{r.alertmanager(s)}, []*spillway{theirExporter, s},
		strings.ReplaceAll(example, "myapp_queue_latency_seconds", "spillway_queue_latency_seconds"))
	r.breach()
	r.awaitWrites(2)
	r.drain()
	r.awaitWrites(2, 1)
}

// BenchmarkBreachToCall measures from the moment that a job's age passes the
// threshold until the provider is called, with every interval at 1 s.
func BenchmarkBreachToCall(b *testing.B) {
	binary := testenv.Build(b, "./cmd/spillway")
	for _, evaluator := range []string{"external", "embedded"} {
		b.Run(evaluator, func(b *testing.B) {
			r := newRig(b, binary)
			s := r.start("run", "--evaluator="+evaluator, r.config("poll_interval: 1s", "alert_interval: 0s, max_additional_workers: 1"))
			if evaluator == "external" {
				r.pipeline(s)
				s.awaitMetric("spillway_pipeline_up", 1)
			}
			var delays []time.Duration
			var want []int
			phase := rand.New(rand.NewPCG(1, 2))
			for b.Loop() {
				breach := time.Now().Add(2*time.Second + time.Duration(phase.Int64N(int64(time.Second))))
				r.waitingSince(breach.Add(-10 * time.Second))
				want = append(want, 2)
				r.awaitWrites(want...)
				delays = append(delays, r.heroku.Writes()[len(want)-1].At.Sub(breach))
				r.drain()
				want = append(want, 1)
				r.awaitWrites(want...)
			}
			slices.Sort(delays)
			b.ReportMetric(delays[len(delays)/2].Seconds(), "median-s")
			b.ReportMetric(delays[len(delays)-1].Seconds(), "max-s")
		})
	}
}
