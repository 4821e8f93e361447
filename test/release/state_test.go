package release_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// A story is where a sample leaves a target that began with 2 workers, and where it ends.
type story struct {
	workers, baseline, depth int
	hold                     string
	// history is oldest first.
	history string
	end     int
}

func stories() map[string]story {
	oneStep := story{workers: 3, baseline: 2, depth: 1, history: "scale_up 2>3", end: 2}
	paused := story{workers: 3, baseline: 2, depth: 1, hold: "paused", history: "scale_up 2>3, paused 3>3", end: 2}
	return map[string]story{
		"worker": {workers: 4, baseline: 2, depth: 2, history: "scale_up 2>3, scale_up 3>4", end: 2},
		"pods":   oneStep, "script": oneStep, "hook": oneStep,
		// The release was killed after the write, so only its intent is stored.
		"killed": oneStep,
		"paused": paused, "paused_for_a_day": paused,
		"changed": {workers: 6, baseline: 5, depth: 1, history: "scale_up 2>3, manual_change 3>5, scale_up 5>6", end: 5},
		"stopped": {hold: "hands_off", history: "scale_up 2>3, manual_change 3>0"},
		"rated":   {workers: 6, baseline: 2, depth: 1, history: "scale_up 2>6", end: 1},
	}
}

func state(t *testing.T, p product) {
	for storeName := range stores() {
		t.Run(storeName, func(t *testing.T) {
			t.Parallel()
			if p.recording {
				recordSample(t, p, storeName)
			}
			for _, path := range samples("*", storeName) {
				t.Run(strings.TrimPrefix(path, "testdata/state/"), func(t *testing.T) {
					in := install(t, p, storeName)
					in.store.restore(fromAMinuteAgo(t, read(t, path)))
					for _, difference := range in.open() {
						t.Error(difference)
					}
					if !t.Failed() {
						in.finish()
					}
				})
			}

			// With no sample, the binary must be seen to differ. What it writes shows its format.
			in := install(t, p, storeName)
			if differences := in.open(); len(differences) < len(stories()) {
				t.Errorf("the check would not notice that all state is lost, but only %q", differences)
			}
			format := formatOf(t, in.store.dump())
			if missing := formatsWithoutSample(format, storeName); len(missing) > 0 {
				t.Errorf("the format is %d, and testdata/state has no sample of the formats %v: see docs/contributing.md", format, missing)
			}
			if len(formatsWithoutSample(format+2, storeName)) == 0 {
				t.Error("the check would not notice a format without a sample")
			}
		})
	}
}

// An installation is a site with a store, and with pools as the samples left them.
type installation struct {
	*site
	store store
	pools *pools
}

func install(t *testing.T, p product, storeName string) installation {
	t.Helper()
	s := newSite(t, p)
	in := installation{s, stores()[storeName](s), newPools(s)}
	s.env = append(s.env, "STATE_URL="+in.store.url())
	for name, story := range stories() {
		in.pools.set(name, story.workers)
	}
	return in
}

// open runs the scaler alone, which decides nothing, and returns how what it
// shows differs from the stories.
func (in installation) open() (differences []string) {
	v := in.start("scaler", in.config(read(in.t, "testdata/state/spillway.yml")))
	defer v.Stop()
	for name := range stories() {
		v.awaitMetrics(fmt.Sprintf(`spillway_target_provider_up{target=%q} 1`, name), fmt.Sprintf(`spillway_target_workers{target=%q}`, name))
	}
	var report struct {
		Heartbeat struct {
			LastAt *time.Time `json:"last_at"`
		}
		Abandoned []struct {
			Name  string
			Extra int `json:"extra_workers"`
		}
		Targets []shownTarget
	}
	must(in.t, json.Unmarshal([]byte(v.get("/api/v1/targets")), &report))
	metrics, shown := v.get("/metrics"), map[string]shownTarget{}
	for _, target := range report.Targets {
		shown[target.Name] = target
	}

	for name, want := range stories() {
		got := shown[name]
		// A later version may add events of its own.
		if got.Workers != want.workers || got.Baseline != want.baseline || got.Hold.Kind != want.hold || !strings.HasPrefix(got.history(), want.history) ||
			!strings.Contains(metrics, fmt.Sprintf("spillway_target_depth{target=%q} %d\n", name, want.depth)) {
			differences = append(differences, fmt.Sprintf("%s is %+v, want %+v", name, got, want))
		}
	}
	if got := fmt.Sprint(report.Abandoned); got != "[{removed 1}]" {
		differences = append(differences, "the abandoned targets are "+got)
	}
	if report.Heartbeat.LastAt == nil {
		differences = append(differences, "the heartbeat is forgotten")
	}
	return differences
}

type shownTarget struct {
	Name     string
	Workers  int
	Baseline int `json:"baseline_workers"`
	Hold     struct{ Kind string }
	// Events are newest first.
	Events []struct {
		Kind     string
		From, To int
	}
}

func (s shownTarget) history() string {
	var events []string
	for _, e := range slices.Backward(s.Events) {
		events = append(events, fmt.Sprintf("%s %d>%d", e.Kind, e.From, e.To))
	}
	return strings.Join(events, ", ")
}

// finish starts the binary anew, on what open left. The queue is empty, so each event ends.
func (in installation) finish() {
	v := in.start("run", in.config(read(in.t, "testdata/state/spillway.yml")))
	want := map[string]int{}
	for name, story := range stories() {
		if want[name] = story.end; story.hold != "" {
			want[name] = story.workers
		}
	}
	await := func() {
		testenv.Eventually(in.t, patience, fmt.Sprint("the counts ", want), func() bool {
			return !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(name string) bool { return in.pools.count(name) != want[name] })
		})
	}
	// The rate policy would watch the load for minutes first. This comes after the first tick's decisions.
	testenv.Eventually(in.t, patience, "the first decisions", func() bool { return in.pools.count("worker") == want["worker"] })
	v.post("/webhook", decision("rated", "scale_down", "1"))
	await()

	for name, story := range stories() {
		if story.hold == "paused" {
			v.post("/api/v1/targets/"+name+"/resume", "")
			want[name] = story.end
		}
	}
	await()
}
