package status_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/metric"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/scaler"
)

// scenario runs f on a virtual clock.
func scenario(t *testing.T, name string, f func(*testing.T, *world)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { f(t, newWorld(t)) }) })
}

func pass(seconds int) {
	time.Sleep(time.Duration(seconds) * time.Second)
	synctest.Wait()
}

// The real rules and scaler run here, so each promise is seen to come true on time.
func TestStepSentences(t *testing.T) {
	scenario(t, "a whole event", func(_ *testing.T, w *world) {
		w.start(run(app.Embedded), oneTarget("alert_interval: 60s, restored_threshold: 2s"))
		pass(1)
		w.expect(status.OK, status.Steady, "Steady at 1: no job is waiting.")
		w.setLatency(10 * time.Second)
		pass(1)
		w.expect(status.OK, status.Steady, "Steady at 1: latency is 10 s, within the threshold of 10 s.")
		w.setLatency(12500 * time.Millisecond)
		pass(19)
		w.expect(status.Warning, status.Late, "Holding at 2: next step in 42 s, as latency is 12.5 s, above the threshold of 10 s.")
		pass(41)
		w.expect(status.Warning, status.Late, "Holding at 2: next step in 1 s, as latency is 12.5 s, above the threshold of 10 s.")
		pass(1)
		w.expect(status.Critical, status.AtMaximum, "At 3, which is the maximum: latency is 12.5 s, above the threshold of 10 s.")
		w.setLatency(5 * time.Second)
		pass(1)
		w.expect(status.OK, status.ScaledUp, "Holding at 3: back to 1 once latency has fallen from 5 s to 2 s.")
		w.setLatency(2 * time.Second)
		pass(58)
		w.expect(status.OK, status.ScaledUp, "Holding at 3: back to 1 in 1 s, if latency stays down.")
		pass(1)
		w.expect(status.OK, status.Steady, "Steady at 1: latency is 2 s, within the threshold of 10 s.")
	})

	scenario(t, "between two ticks", func(_ *testing.T, w *world) {
		w.env["AUTOSCALER_POLL_INTERVAL"] = "30"
		w.start(run(app.Embedded), "sources: {jobs: {kind: fake}}\ntargets: {worker: {provider: {kind: fake}, policy: {alert_interval: 1s}}}")
		pass(5)
		w.setLatency(90 * time.Second)
		w.expect(status.Warning, status.Late, "At 1, with room to grow to 3: latency is 1 min 30 s, above the threshold of 10 s.")
		pass(30)
		w.setLatency(0)
		w.expect(status.OK, status.ScaledUp, "At 2, within 1 to 3: no job is waiting.")
		pass(30)
		w.expect(status.OK, status.Steady, "Steady at 1: no job is waiting.")
	})

	scenario(t, "guards on shrinking", func(_ *testing.T, w *world) {
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), oneTarget("alert_interval: 5s, restored_threshold: 2s, max_additional_workers: 1, long_job: 1m"))
		pass(1)
		w.setQueues(exporter.Queue{Name: "a", RunningJobs: 1, LongestRunning: 2 * time.Minute})
		pass(10)
		w.expect(status.OK, status.ScaledUp, "Holding at 2: a job has run for 2 min, which puts off a scale-down by up to 59 min 54 s.")
		w.setQueues(exporter.Queue{Name: "a", Jobs: 1, LatencyUnknown: true}, exporter.Queue{Name: "b", Jobs: 1, Latency: time.Second})
		pass(10)
		w.expect(status.OK, status.ScaledUp, "Holding at 2: a queue holds jobs of unknown age, so nothing shrinks.")
		w.setQueues(exporter.Queue{Name: "a", Jobs: 1, LatencyUnknown: true})
		pass(10)
		w.expect(status.Warning, status.NoData, "Holding at 2: the age of the waiting jobs is not known, so nothing shrinks.")
	})

	scenario(t, "no data", func(_ *testing.T, w *world) {
		w.readErr = errors.New("gone")
		w.start(run(app.Embedded), oneTarget("no_data_workers: 2"))
		pass(1)
		w.expect(status.Critical, status.NoData, "Holding at 1: the source jobs cannot be read, so nothing shrinks; it rises to its floor of 2 if that lasts.")
		pass(200)
		w.expect(status.Critical, status.NoData, "Holding at 2: the source jobs cannot be read, so nothing shrinks.")
	})
}

func TestHoldSentences(t *testing.T) {
	scenario(t, "paused", func(_ *testing.T, w *world) {
		w.start(run(app.Embedded), oneTarget(""))
		w.post("/api/v1/targets/worker/pause", "")
		w.expect(status.Warning, status.Paused, "Paused at 1 until someone resumes it.")
		w.post("/api/v1/targets/worker/pause?for=90m", "")
		w.expect(status.Warning, status.Paused, "Paused at 1: resumes in 1 h 30 min.")
	})
	scenario(t, "hands off", func(_ *testing.T, w *world) {
		w.workers = 0
		w.start(run(app.Embedded), oneTarget(""))
		w.expect(status.Warning, status.Held, "Hands off until someone raises the count: someone else set the count to 0, which means maintenance.")
	})
	scenario(t, "the count cannot be read", func(_ *testing.T, w *world) {
		w.getErr = errors.New("boom")
		w.start(run(app.Embedded), oneTarget(""))
		w.expect(status.Critical, status.Held, "Holding at an unknown count: the provider failed (boom).")
	})
	for name, c := range map[string]struct {
		err    error
		health status.Health
		want   string
	}{
		"maintenance": {fmt.Errorf("the app is %w", scaler.ErrMaintenance), status.Warning, "Holding at 1: the app is in maintenance mode; next try in 29 s."},
		"rejected":    {fmt.Errorf("%w: bad token", scaler.ErrRejected), status.Critical, "Holding at 1: the provider failed (rejected: bad token); next try in 3 s."},
		"failed":      {errors.New("boom"), status.Critical, "Holding at 1: the provider failed (boom); next try in 1 s."},
	} {
		scenario(t, name, func(_ *testing.T, w *world) {
			w.changeErr = c.err
			w.setLatency(time.Minute)
			w.start(run(app.Embedded), oneTarget(""))
			pass(1)
			w.expect(c.health, status.Held, c.want)
		})
	}
	scenario(t, "the store fails", func(_ *testing.T, w *world) {
		w.start(run(app.Embedded), oneTarget(""))
		path := w.write("state.json", "not JSON")
		pass(3)
		w.expect(status.Critical, status.Held, "Holding at 1: the stored state cannot be read, and is left as it is: "+path+" is not a state file of format 1. That count is the last known, from 3 s ago.")
	})
	scenario(t, "a change is under way", func(_ *testing.T, w *world) {
		w.changeTakes = 5 * time.Second
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), oneTarget(""))
		pass(1)
		w.expect(status.OK, status.Scaling, "At 1: a change to 2 is under way.")
		pass(5)
	})
}

func TestRateSentences(t *testing.T) {
	// Nothing decides with an external evaluator, so each count stays as it is set.
	for _, c := range []struct {
		workers, min int
		latency      time.Duration
		health       status.Health
		state        status.State
		want         string
	}{
		{0, 0, 0, status.OK, status.Steady, "Asleep at 0: no job is waiting."},
		{0, 0, time.Second, status.OK, status.Steady, "Asleep at 0: latency is 1 s, within the threshold of 10 s. It needs 1 worker for the load and the backlog."},
		{2, 2, 0, status.OK, status.Steady, "Steady at 2, which is the minimum: no job is waiting."},
		{1, 2, 0, status.OK, status.Scaling, "At 1, outside the present bounds of 2 to 8: no job is waiting. It needs 1 worker."},
		{9, 2, 0, status.OK, status.Scaling, "At 9, outside the present bounds of 2 to 8: no job is waiting. No worker goes until the load has been seen for a minute."},
		{5, 2, 0, status.OK, status.ScaledUp, "At 5, within 2 to 8: no job is waiting. No worker goes until the load has been seen for a minute."},
		{5, 2, time.Minute, status.Warning, status.Late, "At 5, with room to grow to 8: latency is 1 min, above the threshold of 10 s. It needs 10 workers, going by latency alone."},
		{8, 2, time.Minute, status.Critical, status.AtMaximum, "At 8, which is the maximum: latency is 1 min, above the threshold of 10 s. It needs 16 workers, going by latency alone."},
	} {
		scenario(t, c.want, func(_ *testing.T, w *world) {
			w.workers, w.snapshot.RunningKnown = c.workers, true
			w.setLatency(c.latency)
			w.start(run(app.External), oneTarget(fmt.Sprintf("kind: rate, min_workers: %d, max_workers: 8", c.min)))
			pass(0)
			w.expect(c.health, c.state, c.want)
		})
	}

	scenario(t, "what the rules found", func(_ *testing.T, w *world) {
		w.workers, w.snapshot.RunningKnown = 1, true
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), oneTarget("kind: rate, max_workers: 8"))
		pass(0)
		w.setLatency(0)
		pass(59)
		w.expect(status.OK, status.ScaledUp, "At 2, within 1 to 8: no job is waiting. No worker goes until the load has been seen for a minute.")
		pass(2)
		w.expect(status.OK, status.Steady, "Steady at 1, which is the minimum: no job is waiting. It needs 1 worker.")
	})
	scenario(t, "a decision that does not count yet", func(_ *testing.T, w *world) {
		w.start(run(app.Failover), oneTarget("kind: rate, max_workers: 8"))
		w.post("/webhook", fmt.Sprintf(`{"alerts": [{"status": "firing", "labels": {"spillway_heartbeat": "%d"}}]}`, time.Now().Unix()))
		w.setLatency(time.Minute)
		pass(2)
		w.expect(status.Warning, status.Late, "Going from 1 to 2: latency is 1 min, above the threshold of 10 s. It needs 2 workers, going by latency alone.")
	})
}

const limiterTarget = "sources: {web: {kind: overload}}\ntargets: {web: {limiter: api, provider: {kind: fake}, policy: {kind: rate, max_workers: 4}}}"

// setLimiter makes two replicas report, each with these counts. The second is faster.
func (w *world) setLimiter(admitted, rejected, p90 float64) {
	var series []prometheus.Metric
	for i, replica := range []string{"web.1", "web.2"} {
		for name, v := range map[string]float64{
			"tokens": 3, "refill_tokens_per_second": 50, "in_flight_requests": 4, "latency_target_seconds": 0.25, "latency_p90_seconds": p90 / float64(i+1),
		} {
			series = append(series, metric.Gauge("spillway_overload_"+name, "Help.", "limiter", "replica").Of(v, "api", replica))
		}
		requests := metric.Counter("spillway_overload_requests_total", "Help.", "limiter", "replica", "priority", "outcome")
		series = append(series, requests.Of(admitted, "api", replica, "normal", "admitted"), requests.Of(rejected, "api", replica, "normal", "rejected"))
	}
	w.change(func() { w.snapshot.Metrics = series })
}

func TestLimiterSentences(t *testing.T) {
	scenario(t, "a burst", func(t *testing.T, w *world) {
		// With so long a tick, only the page reads the source.
		w.start(run(app.External), "poll_interval: 1h\n"+limiterTarget)
		w.expect(status.Critical, status.NoData, "Holding at 1: no replica of the limiter api reports, so nothing shrinks.")
		pass(10)
		w.setLimiter(1000, 500, 0.1)
		w.expect(status.OK, status.Steady, "Steady at 1, which is the minimum: the limiter has a p90 of 100 ms against a target of 250 ms.")
		pass(10)
		w.setLimiter(1300, 600, 0.2)
		w.expect(status.Warning, status.Late, "At 1, with room to grow to 4: the limiter sheds 25% of requests over the last 10 s, with a p90 of 200 ms against a target of 250 ms.")
		if l := w.report().Limiters[0]; l.Replicas != 2 || l.Tokens != 6 || l.RefillTokensPerSecond != 100 || l.InFlightRequests != 8 ||
			*l.AdmittedPerSecond != 60 || *l.RejectedPerSecond != 20 || l.Health != status.Warning {
			t.Errorf("the limiter is %+v", l)
		}
		pass(10)
		w.setLimiter(1400, 600, 0.3)
		w.expect(status.Warning, status.Late, "At 1, with room to grow to 4: the limiter sheds nothing over the last 10 s, with a p90 of 300 ms against a target of 250 ms.")
		pass(10)
		w.setLimiter(2399, 601, 0.1)
		w.expect(status.OK, status.Steady, "Steady at 1, which is the minimum: the limiter sheds 0.1% of requests over the last 10 s, with a p90 of 100 ms against a target of 250 ms.")
		pass(10)
		w.setLimiter(5, 0, 0.1) // Restarted.
		w.expect(status.OK, status.Steady, "Steady at 1, which is the minimum: the limiter has a p90 of 100 ms against a target of 250 ms.")
	})
}

func TestSentencesOfProcessesThatDecideNothing(t *testing.T) {
	const late = "latency is 1 min, above the threshold of 10 s."
	begin := func(w *world, opts app.Options, yaml string) {
		w.setLatency(time.Minute)
		w.start(opts, yaml)
		pass(3)
	}
	scenario(t, "disabled", func(_ *testing.T, w *world) {
		begin(w, run(app.Embedded), "enabled: false\n"+oneTarget(""))
		w.expect(status.Warning, status.Late, "At 1, and scaling is disabled: "+late)
	})
	scenario(t, "wrong host", func(_ *testing.T, w *world) {
		begin(w, run(app.Embedded), "hostname_regex: other\n"+oneTarget(""))
		w.expect(status.Warning, status.NoData, "The count is not known: this host does not act, and no other has stored it.")
		w.stop()
		begin(w, run(app.Embedded), oneTarget(""))
		w.stop()
		begin(w, run(app.Embedded), "hostname_regex: other\n"+oneTarget(""))
		w.expect(status.Warning, status.Late, "At 2, and this host does not act: "+late)
	})
	scenario(t, "exporter", func(_ *testing.T, w *world) {
		begin(w, app.Options{Exporter: true, Evaluator: app.External}, oneTarget(""))
		w.expect(status.Warning, status.Late, "L"+late[1:])
	})
	scenario(t, "no source", func(_ *testing.T, w *world) {
		begin(w, run(app.Embedded), "targets: {worker: {source: external}}")
		w.expect(status.Critical, status.NoData, "Holding at 1: the target has no source, and no Prometheus decides for it.")
	})
	scenario(t, "an external source", func(_ *testing.T, w *world) {
		begin(w, run(app.External), "targets: {worker: {source: external}}")
		w.expect(status.Unknown, status.NotMeasured, "At 1, as Prometheus decides: whether its jobs are late is not known here.")
	})
	scenario(t, "scaler", func(_ *testing.T, w *world) {
		begin(w, app.Options{Scaler: true, Evaluator: app.External}, oneTarget("alert_interval: 30s"))
		w.expect(status.Unknown, status.NotMeasured, "At 1, as Prometheus decides: whether its jobs are late is not known here.")
		w.post("/webhook", `{"alerts": [{"status": "firing", "labels": {"target": "worker", "spillway_action": "scale_up"}}]}`)
		pass(30)
		w.expect(status.Unknown, status.NotMeasured, "At 2, as Prometheus decides: whether its jobs are late is not known here.")
		pass(60)
		w.expect(status.Critical, status.Held, "Holding at 2: the alert pipeline is silent, so no decision arrives.")
	})
}
