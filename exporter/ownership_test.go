package exporter_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/sizing"
)

// A sizedTarget is a target whose count is known. names is a prefix of its workers' names, if any.
type sizedTarget struct {
	name, queues, names string
	count               int
}

func sized(t *testing.T, snapshot *exporter.Snapshot, thresholds map[string]time.Duration, all ...sizedTarget) *exporter.Exporter {
	t.Helper()
	var targets []exporter.Target
	counts := map[string]int{}
	cfg := sizing.Config{Lifetime: t.Context(), Targets: map[string]sizing.Target{}, Count: func(name string) (int, bool) { return counts[name], true }}
	for _, target := range all {
		targets = append(targets, exporter.Target{Name: target.name, Source: "s", Queues: strings.Fields(target.queues)})
		s := sizing.Target{Thresholds: sizing.NewThresholds(10*time.Second, thresholds), NamePerWorker: target.names != ""}
		if target.names != "" {
			s.Claims = func(name string, _ int) sizing.Claim {
				if strings.HasPrefix(name, target.names) {
					return sizing.Own
				}
				return sizing.Foreign
			}
		}
		cfg.Targets[target.name], counts[target.name] = s, target.count
	}
	e := newExporter(map[string]exporter.Source{"s": fixed(snapshot)}, targets...)
	e.Configure(cfg)
	return e
}

func TestWhoseWorkers(t *testing.T) {
	worker := func(name string, slots int, queues string) exporter.Worker {
		return exporter.Worker{Name: name, Slots: slots, Queues: strings.Fields(queues)}
	}
	a, b := worker("", 30, "critical"), worker("", 5, "critical default")
	for name, c := range map[string]struct {
		targets []sizedTarget
		workers []exporter.Worker
		slots   []int
	}{
		"each pool has the workers that fit it": {[]sizedTarget{{"a", "critical", "", 1}, {"b", "", "", 1}}, []exporter.Worker{a, b}, []int{30, 5}},
		"not those that serve less":             {[]sizedTarget{{"b", "", "", 1}}, []exporter.Worker{a, b}, []int{5}},
		"nor those that serve more besides":     {[]sizedTarget{{"a", "critical", "", 1}}, []exporter.Worker{a, b}, []int{30}},
		"unless there are no others":            {[]sizedTarget{{"a", "critical", "", 1}}, []exporter.Worker{b}, []int{5}},
		"a pool whose workers are down":         {[]sizedTarget{{"a", "critical", "", 1}, {"b", "", "", 1}}, []exporter.Worker{a}, []int{30, 0}},
		"a pool at zero":                        {[]sizedTarget{{"b", "", "", 0}}, []exporter.Worker{a}, []int{0}},
		"a queue that another target names": {
			[]sizedTarget{{"all", "", "", 1}, {"reports", "reports", "", 1}}, []exporter.Worker{b, worker("", 2, "reports")}, []int{5, 2},
		},
		"processes of one pool with queues of their own": {[]sizedTarget{{"w", "", "", 1}}, []exporter.Worker{a, worker("", 2, "default")}, []int{32}},
		"private queues make no pools": {
			[]sizedTarget{{"b", "", "", 2}},
			[]exporter.Worker{worker("pod-one", 5, "critical default alive-pod-one"), worker("pod-two", 5, "default critical"), worker("pod-six", 30, "critical alive-pod-six")},
			[]int{10},
		},
		"a name beats the queues": {
			[]sizedTarget{{"x", "critical", "x.", 1}, {"y", "critical", "y.", 1}},
			[]exporter.Worker{worker("x.1", 5, "critical default"), worker("y.1", 7, "critical"), worker("z.1", 9, "critical")}, []int{5, 7},
		},
		"workers without a name go by their queues": {[]sizedTarget{{"x", "critical", "x.", 1}}, []exporter.Worker{a, worker("z.1", 9, "critical")}, []int{30}},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := &exporter.Snapshot{Queues: []exporter.Queue{{Name: "critical"}, {Name: "default"}, {Name: "reports"}}, Workers: c.workers, WorkersKnown: true}
			var want []string
			for i, target := range c.targets {
				want = append(want, fmt.Sprint("target_slots ", target.name, " = ", c.slots[i]))
			}
			expect(t.Context(), t, sized(t, snapshot, nil, c.targets...), want...)
		})
	}
}

func TestAQuietWorkerIsAliveOnceHoweverManyProcessesItHas(t *testing.T) {
	snapshot := &exporter.Snapshot{WorkersKnown: true, Queues: []exporter.Queue{{Name: "default"}}, Workers: []exporter.Worker{
		{Name: "w.1"}, {Name: "w.1"}, {Name: "w.2"}, {Name: "w.2", Quiet: true}, {Name: "w.3", Quiet: true}, {Name: "w.3", Quiet: true},
	}}
	expect(t.Context(), t, sized(t, snapshot, nil, sizedTarget{"w", "", "w.", 3}), "target_alive_workers w = 3")
	expect(t.Context(), t, sized(t, snapshot, nil, sizedTarget{"w", "", "", 3}), "target_alive_workers w = 6")
}

func TestQueuesThatThePoolDoesNotServe(t *testing.T) {
	old := func(name string) exporter.Queue { return exporter.Queue{Name: name, Jobs: 2, Latency: time.Hour} }
	snapshot := &exporter.Snapshot{
		Queues:  []exporter.Queue{{Name: "default", Jobs: 1, Latency: time.Second}, old("nobodys"), old("reports"), old("unmanaged"), {Name: "young", Jobs: 1}},
		Workers: []exporter.Worker{{Name: "w.1", Queues: []string{"default"}}, {Name: "r.1", Queues: []string{"reports"}}, {Name: "u.1", Queues: []string{"unmanaged"}}},

		WorkersKnown: true,
	}
	e := sized(t, snapshot, nil, sizedTarget{"w", "", "w.", 1}, sizedTarget{"r", "reports", "r.", 1})
	expect(t.Context(), t, e, "target_latency_seconds w = 1", "target_jobs w = 1", "target_latency_seconds r = 3600",
		"target_unserved_jobs nobodys w = 2", "target_unserved_jobs unmanaged w = 2", "target_unserved_jobs reports w absent", "target_unserved_jobs young w absent")

	snapshot.Workers = nil // They restart.
	expect(t.Context(), t, e, "target_latency_seconds w = 1")
	snapshot.Queues[1].Jobs++
	expect(t.Context(), t, e, "target_latency_seconds w = 3600")
}

func TestEachQueueHasItsThreshold(t *testing.T) {
	thresholds := map[string]time.Duration{"within_*": time.Hour, "*_minute": time.Minute, "within_1_minute": 2 * time.Minute}
	snapshot := &exporter.Snapshot{Queues: []exporter.Queue{
		{Name: "default", Jobs: 1, Latency: time.Second}, {Name: "within_1_hour", Jobs: 1, Latency: 30 * time.Minute},
		{Name: "within_a_minute"}, {Name: "within_1_minute"}, {Name: "paused", Jobs: 1, Latency: time.Hour, Paused: true},
	}}
	expect(t.Context(), t, sized(t, snapshot, thresholds, sizedTarget{"w", "", "", 1}),
		"target_latency_ratio w = 0.5", "target_latency_seconds w = 1800", "target_queue_latency_seconds paused w absent",
		"target_queue_threshold_seconds default w = 10", "target_queue_threshold_seconds within_1_hour w = 3600",
		"target_queue_threshold_seconds within_a_minute w = 60", "target_queue_threshold_seconds within_1_minute w = 120")
	expect(t.Context(), t, sized(t, snapshot, nil, sizedTarget{"w", "", "", 1}), "target_latency_ratio w = 180", "target_queue_threshold_seconds default w absent")
}

func TestADeadLetterQueueIsWatchedOnlyByName(t *testing.T) {
	snapshot := &exporter.Snapshot{Queues: []exporter.Queue{{Name: "dead", Jobs: 9, Latency: time.Hour, DeadLetter: true}}}
	expect(t.Context(), t, sized(t, snapshot, nil, sizedTarget{"all", "", "", 1}, sizedTarget{"pattern", "d*", "", 1}, sizedTarget{"named", "dead", "", 1}),
		"target_jobs all = 0", "target_jobs pattern = 0", "target_jobs named = 9", "queue_jobs dead s = 9")
}

func TestOnlyWatchedQueuesCountAgainstTheLimit(t *testing.T) {
	snapshot := &exporter.Snapshot{}
	for i := range exporter.MaxQueues + 1 {
		snapshot.Queues = append(snapshot.Queues, exporter.Queue{Name: fmt.Sprint("q", i), Jobs: 3})
	}
	expect(t.Context(), t, sized(t, snapshot, nil, sizedTarget{"w", "q7", "", 1}), "source_up s = 1", "target_jobs w = 3")
	expect(t.Context(), t, sized(t, snapshot, nil, sizedTarget{"w", "", "", 1}), "source_up s = 0")
}

// With no worker to be seen, the estimate is the count itself.
func TestAnEstimateDoesNotUndoALaterChange(t *testing.T) {
	count := 6
	e := newExporter(map[string]exporter.Source{"s": fixed(&exporter.Snapshot{WorkersKnown: true})}, exporter.Target{Name: "w", Source: "s"})
	e.Configure(sizing.Config{
		Lifetime: t.Context(), Count: func(string) (int, bool) { return count, true },
		Targets: map[string]sizing.Target{"w": {Thresholds: sizing.NewThresholds(10*time.Second, nil), SizedByModel: true}},
	})
	reading, _ := e.Observe(t.Context())
	for _, c := range []struct{ count, series int }{{6, 1}, {8, 1}, {1, 0}} {
		count = c.count
		if got := testutil.CollectAndCount(reading, "spillway_target_needed_workers"); got != c.series {
			t.Errorf("at a count of %d there are %d estimates, want %d", c.count, got, c.series)
		}
	}
}
