package e2e_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// The Alertmanagers know nothing of each other, so each decision arrives four times.
func killedInTurn(t *testing.T, r *rig) {
	config := r.config("", "alert_interval: 2s, max_additional_workers: 1000")
	a, b := r.start("run", "--evaluator=external", config), r.start("run", "--evaluator=external", config)
	managers := []*testenv.Server{r.alertmanager(a, b), r.alertmanager(a, b)}
	prometheus := r.prometheus(managers, []*spillway{a, b}, "")
	anotherStep := func(when string) {
		t.Helper()
		before := len(r.writes())
		testenv.Eventually(t, patience, "a step "+when, func() bool { return len(r.writes()) > before })
	}

	r.breach()
	anotherStep("at first")
	for _, s := range []*spillway{a, b} {
		s.Kill()
		anotherStep("with one scaler")
		s.restart()
	}
	for _, m := range managers {
		m.Kill()
		anotherStep("with one Alertmanager")
		m.Restart(t)
	}
	prometheus.Kill()
	for _, s := range []*spillway{a, b} {
		s.awaitRepeats(managers, r.stepDue(2*time.Second))
	}
	prometheus.Restart(t)
	anotherStep("after Prometheus is back")
	r.redis.Kill()
	for _, s := range []*spillway{a, b} {
		s.awaitMetric("spillway_source_up", 0)
	}
	a.awaitEvaluations(prometheus, r.stepDue(2*time.Second))
	r.redis.Restart(t)
	anotherStep("after Redis is back")

	r.drain()
	testenv.Eventually(t, patience, "the baseline", func() bool { return r.heroku.Quantity() == 1 })
	writes := r.heroku.Writes()
	for i, w := range writes[:len(writes)-1] {
		if w.Quantity != i+2 || writes[i+1].At.Sub(w.At) < 2*time.Second {
			t.Fatalf("want single steps, an interval apart, and one return: %v", writes)
		}
	}
}

func killedInMidWrite(t *testing.T, r *rig) {
	config := r.config(fmt.Sprintf("poll_interval: 1s\nstate: {url: %q}", testenv.StartPostgres(t).URL), "alert_interval: 1s, max_additional_workers: 1")
	s := r.start("run", config)
	arrived, release := r.heroku.BlockWrites()
	r.breach()
	select {
	case <-arrived:
	case <-time.After(patience):
		t.Fatal("no write")
	}
	s.Kill()
	release()
	r.awaitWrites(2)

	r.drain()
	r.heroku.FailNextWrites(4, 503)
	s.restart()
	r.awaitWrites(2, 1)
}

func failover(_ *testing.T, r *rig) {
	s := r.start("run", "--evaluator=failover", r.config("poll_interval: 1s\nheartbeat_timeout: 20s", "alert_interval: 1s, max_additional_workers: 1"))
	s.awaitLog("takes over", 1)
	prometheus := r.pipeline(s)
	s.awaitLog("hands back", 1)
	r.breach()
	r.awaitWrites(2)

	prometheus.Kill() // Alertmanager still holds its alerts.
	r.drain()
	r.awaitWrites(2, 1)
	s.awaitLog("takes over", 2)
}

func takeOver(t *testing.T, r *rig) {
	theirs := map[string]string{
		"amigo/autoscaler/heroku/worker/active_event_initial_workers": "2",
		"amigo/autoscaler/depth":        "2",
		"amigo/autoscaler/last_alerted": fmt.Sprintf("%d.25", time.Now().Unix()-60),
	}
	r.redis.Client.MSet(t.Context(), theirs)
	r.heroku.SetQuantity(4)
	s := r.start(webhookDB("run")...)
	r.awaitWrites(2)
	s.awaitMetric("spillway_target_workers", 2)

	s.Stop()
	r.heroku.SetQuantity(5)
	s.restart()
	s.awaitMetric("spillway_target_baseline_workers", 5)
	for key, want := range theirs {
		if got := r.redis.Client.Get(t.Context(), key).Val(); got != want {
			t.Errorf("%s is now %q", key, got)
		}
	}
}
