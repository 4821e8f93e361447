package e2e_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/testenv"
)

// These cases depend on what real Sidekiq workers put in their heartbeats. Each job takes a second.

// The large pool's idle threads must not make the small one's backlog look throttled.
func idlePoolBeside(_ *testing.T, r *rig) {
	s := r.runPools(2, fmt.Sprintf(`
  large: {queues: [critical], provider: %s, policy: {kind: rate, max_workers: 4}}
  small: {queues: [critical, default], provider: %s, policy: {kind: rate, max_workers: 4}}
`, r.sidekiqPool(1, 30, "critical"), r.sidekiqPool(1, 5, "critical", "default")))
	r.feed("critical", 1)
	r.feed("default", 2)
	r.awaitJobs(3 * 70)

	// Five threads fall behind by three jobs a second, so the backlog is urgent after 11 seconds.
	rise := time.Now()
	r.feed("default", 6)
	s.awaitGrowth("small", rise, 25*time.Second)
	r.awaitEmpty("default")
	s.awaitReads(time.Now(), 3)
	s.expectNoChange("large")
}

func quietWorker(t *testing.T, r *rig) {
	s := r.runPools(1, fmt.Sprintf(`
  worker: {provider: %s, policy: {kind: rate, max_workers: 4}}
`, r.sidekiqPool(1, 5, "default")))
	r.feed("default", 1)
	r.awaitJobs(30)

	quieted := time.Now()
	if err := r.onlyWorker().Signal(syscall.SIGTSTP); err != nil {
		t.Fatal(err)
	}
	s.awaitGrowth("worker", quieted, time.Minute)
	r.awaitEmpty("default")
	s.awaitSummary("workers are quiet")
}

// The gem sidekiq_alive leaves such a queue behind for each pod that dies.
func unservedQueue(_ *testing.T, r *rig) {
	const queue = "sidekiq-alive-dead-pod"
	s := r.runPools(1, fmt.Sprintf(`
  worker: {provider: %s, policy: {kind: step, latency_threshold: 2s}}
`, r.sidekiqPool(1, 1, "default")))
	s.awaitMetric("spillway_target_processes", 1)
	r.push(queue, 1, time.Now().Add(-time.Hour))
	s.awaitReads(time.Now(), 3)
	s.expectNoChange("worker")
	s.awaitSummary(queue)
	r.await("an alert that names the queue", func() bool {
		return slices.ContainsFunc(s.report().Alerts, func(a status.Alert) bool { return a.Name == "SpillwayQueueUnserved" && a.Queue == queue })
	})

	// Its first change is for a queue that it does serve.
	burst := time.Now()
	r.push("default", 60, burst)
	s.awaitGrowth("worker", burst, 20*time.Second)
}

// Every thread is busy throughout, but the watched queue needs only one of them.
func excludedQueue(t *testing.T, r *rig) {
	s := r.runPools(3, fmt.Sprintf(`
  worker: {exclude_queues: [reports], provider: %s, policy: {kind: rate, max_workers: 3}}
`, r.sidekiqPool(3, 5, "default", "reports")))
	began := time.Now()
	r.push("reports", 10_000, began)
	r.feed("default", 1)

	r.await("the pool to shrink", func() bool { return len(s.changes("worker")) > 0 })
	first := s.changes("worker")[0]
	t.Logf("worker went from %d to %d after %s", first.From, first.To, first.At.Sub(began).Round(time.Millisecond))
	s.awaitSummary("its workers are also busy with others")
	r.awaitJobs(100)
	if target := s.target("worker"); *target.Workers == 3 || target.State == status.Late {
		t.Errorf("after the changes %v, the page says: %s", s.changes("worker"), target.Summary)
	}
}

// The load needs all three workers, so any change is a wrong one. This Redis keeps
// nothing, so on its return it shows no work until the workers' next heartbeats.
func redisAway(t *testing.T, r *rig) {
	const perSecond = 12
	r.redis = testenv.StartRedis(t)
	s := r.runPools(3, fmt.Sprintf(`
  worker: {provider: %s, policy: {kind: rate, max_workers: 3}}
`, r.sidekiqPool(3, 5, "default")))
	stop := r.feed("default", perSecond)
	r.awaitJobs(65 * perSecond) // In its first minute, the model would let no worker go anyway.

	stop() // An application cannot enqueue either.
	r.redis.Kill()
	s.awaitMetric("spillway_source_up", 0)
	time.Sleep(35 * time.Second) // The outage.
	r.redis.Restart(t)
	r.feed("default", perSecond)

	r.awaitJobs(50 * perSecond)
	s.expectNoChange("worker")
	r.await("the model to know the load again", func() bool { return s.target("worker").SizingBasis == "load" })
	s.awaitReads(time.Now(), 3)
	s.expectNoChange("worker")
}

// The pool has never had a worker, so one must come first to show how many threads it has.
func scheduledFromZero(t *testing.T, r *rig) {
	s := r.runPools(0, fmt.Sprintf(`
  worker: {provider: %s, policy: {kind: rate, min_workers: 0, max_workers: 3}}
`, r.sidekiqPool(0, 5, "default")))
	due := time.Now().Add(80 * time.Second)
	jobs := make([]redis.Z, 20_000)
	for i := range jobs {
		jobs[i] = redis.Z{Score: float64(due.Unix()), Member: fmt.Sprintf(`{"class":"SleepJob","queue":"default","jid":"%024x","args":[1,0]}`, i)}
	}
	if err := r.redis.Client.ZAdd(t.Context(), "schedule", jobs...).Err(); err != nil {
		t.Fatal(err)
	}
	s.awaitReads(time.Now(), 3)
	s.expectNoChange("worker")

	s.awaitSummary("for scheduled jobs")
	r.awaitWorkers(3)
	changes := s.changes("worker")
	if last := changes[len(changes)-1]; last.To != 3 || !last.At.Before(due) {
		t.Errorf("the jobs were due at %s, and the changes were %v", due, changes)
	}
	t.Logf("three workers were up %s before the jobs", time.Until(due).Round(time.Second))
}
