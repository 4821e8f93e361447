package scaler_test

import (
	"context"
	"flag"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler"
)

var drainHistoryCount = flag.Int("drain-histories", 100, "how many histories with drains TestPromises runs")

const (
	historyDrainTimeout = 10 * time.Minute
	mostWorkers         = 6
)

// drainHistories is the part of TestPromises in which a pool of busy workers is drained.
func drainHistories(t *testing.T) {
	var sum drainTally
	for seed := range *drainHistoryCount {
		w := &drainWorld{sharedWorld: sharedWorld{rand: rand.New(rand.NewPCG(uint64(seed), 2))}, drainTally: &sum}
		synctest.Test(t, w.run)
		if w.broken != "" {
			t.Fatalf("seed %d breaks the promise of %s\n%s", seed, w.broken, strings.Join(w.story, "\n"))
		}
	}
	if n := *drainHistoryCount; sum.removals < n || sum.restarts < n/4 || sum.timeouts < n/20 {
		t.Errorf("%d histories test too little: %+v", n, sum)
	}
	t.Logf("%d histories, %d removals, %d restarts, %d jobs cut off at a timeout", *drainHistoryCount, sum.removals, sum.restarts, sum.timeouts)
}

type drainTally struct{ removals, restarts, timeouts int }

// A drainWorld is what really happened to a pool, its workers and their jobs.
type drainWorld struct {
	sharedWorld
	*drainTally
	fleet fleet
	// pauses says that the job system is like Oban, and not like Sidekiq.
	pauses bool

	// listedAt is when each task read the job system, and counted has those that read the count.
	listedAt map[*task]time.Time
	counted  map[*task]bool
	late     func()
	// lowestAsked is the lowest count that an alert or a pin has named, and highestByHand the highest that a person has.
	lowestAsked, highestByHand int
	flushed                    bool
}

func (w *drainWorld) run(t *testing.T) {
	w.t, w.listedAt, w.counted = t, map[*task]time.Time{}, map[*task]bool{}
	w.pauses, w.lowestAsked = w.rand.IntN(4) == 0, mostWorkers
	w.fleet = fleet{now: time.Now(), perWorker: 1 + w.rand.IntN(2), reusesNames: w.rand.IntN(2) == 0, nextJob: w.nextJob, cutOff: w.judgeCutOff}
	w.fleet.resize(mostWorkers-1, nil, nil)
	for i := range w.replicas {
		w.replicas[i] = w.newReplica()
	}
	w.pass(4)
	for range 400 {
		w.turn()
	}
	for len(w.stops) > 0 {
		w.release(0, passage{})
	}
	w.checkNobodyIsQuiet()
}

// nextJob gives jobs that end well within the timeout, and a few that do not.
func (w *drainWorld) nextJob() time.Duration {
	if w.rand.IntN(100) == 0 {
		return time.Hour
	}
	return time.Duration(w.rand.IntN(3)*w.rand.IntN(10)) * fleetTick
}

func (w *drainWorld) newReplica() *sharedReplica {
	r := &sharedReplica{world: &w.sharedWorld}
	r.Scaler = scaler.New(scaler.Options{Store: r, Logger: slog.New(slog.DiscardHandler), Now: time.Now})
	link := drainLink{r, w, &w.fleet}
	target := scaler.Target{
		Name: "w", Pool: "test", Policy: scaler.DefaultPolicy("rate"), Provider: choosingLink{link},
		Drain: drain.Config{Timeout: historyDrainTimeout, System: stoppingLink{link}},
	}
	target.Policy.MaxWorkers, target.Policy.ManualHold = mostWorkers, time.Minute
	if w.fleet.reusesNames {
		target.Provider = restartingLink{link}
	}
	if w.pauses {
		target.Drain.System = drainLink{r, w, pausingFleet{&w.fleet}}
	}
	if err := r.SetTargets([]scaler.Target{target}); err != nil {
		w.t.Fatal(err)
	}
	return r
}

func (w *drainWorld) turn() {
	i := w.rand.IntN(2)
	r := w.replicas[i]
	switch roll := w.rand.IntN(400); {
	case roll < 20:
		w.pass(1 << w.rand.IntN(3))
	case roll < 22:
		w.pass(12 << w.rand.IntN(5))
	case roll < 50 && len(w.tasks) == 0:
		w.begin(&task{}, r.Sync)
		w.finish(r)
		w.pass(1 + w.rand.IntN(3))
	case roll < 50:
		w.finish(r)
	case roll < 54:
		w.tell("replica %d is killed", i)
		r.dead = true
		w.finish(r)
		w.replicas[i] = w.newReplica()
	case roll < 60:
		w.disturb()
	case roll < 64:
		w.landLateWrite()
	case len(w.stops) > 0 && (len(w.tasks) >= 2 || roll >= 120):
		next := passage{slow: w.rand.IntN(4) == 0}
		if subject := w.stops[0].subject; w.rand.IntN(25) == 0 || subject == "write" && w.rand.IntN(3) == 0 {
			next.fault = fault(1 + w.rand.IntN(3))
		}
		w.release(w.rand.IntN(len(w.stops)), next)
	default:
		w.beginAny(r)
	}
}

func (w *drainWorld) pass(ticks int) {
	for range ticks {
		w.sleep(fleetTick)
		w.fleet.tick()
	}
}

func (w *drainWorld) beginAny(r *sharedReplica) {
	count := 1 + w.rand.IntN(mostWorkers)
	switch roll := w.rand.IntN(60); {
	case roll < 1:
		w.tell("a pause is asked for")
		w.begin(&task{}, func(ctx context.Context) { _ = r.Pause(ctx, "w", time.Minute) })
	case roll < 2:
		w.tell("a pin at %d is asked for", count)
		w.lowestAsked = min(w.lowestAsked, count)
		w.begin(&task{}, func(ctx context.Context) { _ = r.Pin(ctx, "w", count, 2*time.Minute) })
	case roll < 12:
		w.lowestAsked = min(w.lowestAsked, count)
		w.alert(r, scaleDown, count)
	case roll < 18:
		w.alert(r, scaleUp, count)
	default:
		w.begin(&task{}, r.Sync)
	}
}

func (w *drainWorld) alert(r *sharedReplica, action string, count int) {
	w.tell("an alert asks to %s to %d", action, count)
	labels := map[string]string{"target": "w", "spillway_action": action, "revision": strconv.FormatInt(r.Status()[0].Revision, 10)}
	w.begin(&task{}, func(ctx context.Context) { r.Handle(ctx, labels, workers(count)) })
}

// betweenReadAndWrite is the moment that docs/guarantees.md lists as beyond any scaler.
func (w *drainWorld) betweenReadAndWrite() bool {
	for _, t := range w.tasks {
		if w.counted[t] {
			return true
		}
	}
	return false
}

func (w *drainWorld) disturb() {
	switch roll := w.rand.IntN(4); {
	case roll == 0 && !w.flushed:
		w.tell("the job system forgets its processes, until their next heartbeat")
		w.flushed = true
		for _, p := range w.fleet.processes() {
			p.reported = false
		}
	case roll == 1:
		w.tell("a deploy restarts every worker")
		for _, worker := range w.fleet.workers {
			w.fleet.boot(worker)
		}
	case roll == 2 && !w.betweenReadAndWrite():
		count := 1 + w.rand.IntN(mostWorkers+1)
		w.tell("a person sets %d", count)
		w.late, w.highestByHand = nil, max(w.highestByHand, count)
		w.fleet.resize(count, nil, nil)
	}
}

func (w *drainWorld) landLateWrite() {
	if land := w.late; land != nil && !w.betweenReadAndWrite() {
		w.late = nil
		land()
	}
}

// receive takes a write that reaches the provider. A delayed one may land within a minute.
func (w *drainWorld) receive(count int, names []string, by *task, isDelayed bool) {
	sent := time.Now()
	land := func() {
		if time.Since(sent) > time.Minute {
			return
		}
		w.tell("a scaler sets %d, and names %v", count, names)
		if count < 1 || count > max(mostWorkers, w.highestByHand) {
			w.fail("bounds: %d is written", count)
		}
		if count < len(w.fleet.workers) {
			if w.removals++; count < w.lowestAsked {
				w.fail("evidence: nothing asked for %d", count)
			}
		}
		w.fleet.resize(count, names, by)
	}
	if w.late = nil; isDelayed {
		w.late = land
	} else {
		land()
	}
}

// judgeCutOff leaves out what docs/draining.md lists as beyond a drain: a process that came
// up after the last look, and a job system that does not confirm a pause.
func (w *drainWorld) judgeCutOff(p *fleetProcess, by *task) {
	listedAt, listed := w.listedAt[by]
	switch ran := w.fleet.now.Sub(p.jobFrom); {
	case by == nil, w.pauses, listed && p.upAt.After(listedAt):
	case ran < historyDrainTimeout/2:
		w.fail("jobs: one is cut off on %s after %s", p.id, ran)
	default:
		w.timeouts++
	}
}

// checkNobodyIsQuiet runs once the faults have ended, and no more alerts come.
func (w *drainWorld) checkNobodyIsQuiet() {
	r, settled := w.replicas[0], 0
	for began := time.Now(); settled < 7 && time.Since(began) < 4*historyDrainTimeout; w.pass(3) {
		w.begin(&task{}, r.Sync)
		w.finish(r)
		raw, _ := w.store.Load(w.t.Context(), stateKey)
		if settled++; strings.Contains(string(raw), `"drain":`) || strings.Contains(string(raw), `"quiet":`) {
			settled = 0
		}
	}
	for _, p := range w.fleet.processes() {
		if p.quiet {
			w.fail("drains: %s is left quiet", p.id)
		}
	}
	if settled < 7 {
		w.fail("drains: the state never comes to rest: %+v", r.Status()[0].Drain)
	}
	w.restarts += w.fleet.restarts
}
