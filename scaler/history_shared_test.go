package scaler_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

var budgetHistories = flag.Int("budget-histories", 150, "how many histories with budgets and pins TestPromises runs")

// stopsWithin is how long a removed worker goes on running.
const stopsWithin = 30 * time.Second

// sharedHistories is the part of TestPromises in which three pools share two budgets, and are pinned.
func sharedHistories(t *testing.T) {
	var sum tally
	for seed := range *budgetHistories {
		w := &sharedWorld{rand: rand.New(rand.NewPCG(uint64(seed), 1)), tally: &sum}
		synctest.Test(t, w.run)
		if w.broken != "" {
			t.Fatalf("seed %d breaks the promise of %s\n%s", seed, w.broken, strings.Join(w.story, "\n"))
		}
	}
	if sum.writes < 2**budgetHistories || sum.filled < *budgetHistories/2 || sum.pinned < *budgetHistories/50 {
		t.Errorf("%d histories test too little: %+v", *budgetHistories, sum)
	}
	t.Logf("%d histories, %d writes, of which %d filled a budget and %d were under a pin", *budgetHistories, sum.writes, sum.filled, sum.pinned)
}

type tally struct{ writes, filled, pinned int }

// A sharedWorld is what really happened to pools that share budgets.
type sharedWorld struct {
	scheduler
	*tally
	t        *testing.T
	rand     *rand.Rand
	store    store.Memory
	replicas [2]*sharedReplica
	pools    []*sharedPool

	turns, begun, changesByHand int
	story                       []string
	broken                      string
}

type sharedPool struct {
	name    string
	policy  scaler.Policy
	budgets []scaler.Budget

	// baseline is the count that a person last set, and stopping has the time at which each removed worker ends.
	count, baseline int
	stopping        []time.Time
	late            *pendingWrite
	// unreadableUntil is the turn before which its count cannot be read.
	unreadableUntil int
	changedAt       map[int64]bool // By revision.

	// pin is nil unless one is certain to hold. pinRequests counts the pins and unpins that have
	// begun, pinsUnderWay those that have not ended, and askedFor has the counts that they named.
	pin                       *heldPin
	pinRequests, pinsUnderWay int
	askedFor                  map[int]bool
}

type heldPin struct {
	count int
	until time.Time
}

func sharedPools() []*sharedPool {
	db := func(perWorker float64) scaler.Budget {
		return scaler.Budget{Name: "db", Limit: 60, PerWorker: perWorker, ReleaseDelay: stopsWithin}
	}
	api := scaler.Budget{Name: "api", Limit: 6, PerWorker: 1, ReleaseDelay: stopsWithin}
	rate, step := scaler.DefaultPolicy("rate"), scaler.DefaultPolicy("step")
	rate.MaxWorkers, rate.ManualHold, step.MaxAdditionalWorkers = 8, time.Minute, additional
	pools := []*sharedPool{
		{name: "a", policy: rate, budgets: []scaler.Budget{db(10), api}},
		{name: "b", policy: rate, budgets: []scaler.Budget{db(5)}},
		{name: "c", policy: step, budgets: []scaler.Budget{db(5), api}},
	}
	for _, p := range pools {
		p.count, p.baseline, p.changedAt, p.askedFor = 1, 1, map[int64]bool{}, map[int]bool{}
	}
	return pools
}

func (w *sharedWorld) run(t *testing.T) {
	w.t, w.pools = t, sharedPools()
	for i := range w.replicas {
		w.replicas[i] = w.newReplica()
	}
	if w.rand.IntN(8) == 0 { // One count is unknown at first.
		b := w.pools[1]
		b.count, b.baseline, b.unreadableUntil = 4, 4, 200
	}
	w.syncAll()
	for ; w.turns < 600; w.turns++ {
		w.turn()
	}
	for len(w.stops) > 0 {
		w.release(0, passage{})
	}
	w.checkRecovery()
}

func (w *sharedWorld) newReplica() *sharedReplica {
	r := &sharedReplica{world: w}
	r.Scaler = scaler.New(scaler.Options{Store: r, Logger: slog.New(slog.DiscardHandler), Now: time.Now})
	var targets []scaler.Target
	for _, p := range w.pools {
		targets = append(targets, scaler.Target{Name: p.name, Pool: "test", Provider: sharedProvider{r, p}, Policy: p.policy, Budgets: p.budgets})
	}
	if err := r.SetTargets(targets); err != nil {
		w.t.Fatal(err)
	}
	return r
}

func (w *sharedWorld) turn() {
	i, p := w.rand.IntN(2), w.pools[w.rand.IntN(len(w.pools))]
	r, ready := w.replicas[i], w.ready()
	switch roll := w.rand.IntN(400); {
	case roll < 8:
		w.sleep(time.Second << w.rand.IntN(7))
	case roll < 9:
		w.tell("replica %d is killed", i)
		r.dead = true
		w.finish(r)
		w.replicas[i] = w.newReplica()
	case roll < 11:
		w.changeByHand(p, 1+w.rand.IntN(6))
	case roll < 20:
		w.landLateWrite(p)
	case len(ready) > 2 || len(ready) > 0 && roll >= 40:
		w.proceed(ready[w.rand.IntN(len(ready))])
	case len(w.tasks) < 6:
		w.beginAny(r, p)
	}
}

// ready returns the indexes of the stops whose tasks are not stalled.
func (w *sharedWorld) ready() (indexes []int) {
	for i, s := range w.stops {
		if s.task.stalledUntil <= w.turns {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// proceed often stalls a task around its reservation, for long enough that others make whole changes meanwhile.
func (w *sharedWorld) proceed(i int) {
	next := passage{slow: w.rand.IntN(4) == 0}
	if w.rand.IntN(25) == 0 {
		next.fault = fault(1 + w.rand.IntN(3))
	}
	if s := w.stops[i]; (s.subject == "budget_reservations" || s.subject == allKeys) && w.rand.IntN(3) == 0 || w.rand.IntN(30) == 0 {
		s.task.stalledUntil = w.turns + w.rand.IntN(150)
	}
	w.release(i, next)
}

func (w *sharedWorld) beginAny(r *sharedReplica, p *sharedPool) {
	switch roll := w.rand.IntN(40); {
	case roll < 5:
		w.begin(&task{}, r.Sync)
	case roll < 8:
		w.requestPin(r, p, 1+w.rand.IntN(4), time.Minute<<w.rand.IntN(3))
	case roll < 9:
		w.requestPin(r, p, 0, 0)
	case roll < 13:
		needed := w.rand.IntN(6)
		labels, annotations := demandAlert(p.name, needed+w.rand.IntN(3), needed, strconv.Itoa(w.rand.IntN(4)), time.Now())
		w.begin(&task{}, func(ctx context.Context) { r.Handle(ctx, labels, annotations) })
	case roll < 22:
		w.deliver(r, p, scaleDown, w.rand.IntN(3))
	default:
		w.deliver(r, p, scaleUp, p.count+1+w.rand.IntN(6))
	}
}

func (w *sharedWorld) begin(t *task, do func(context.Context)) {
	w.begun++
	t.id, t.changesByHand, t.read, t.pins = w.begun, w.changesByHand, map[*sharedPool]bool{}, map[*sharedPool]*heldPin{}
	for _, p := range w.pools {
		if t.pins[p] = p.pin; w.changesByHand > 0 && w.stored(p).Baseline != p.baseline {
			t.changesByHand = -1
		}
	}
	w.start(w.t.Context(), t, do)
}

func (w *sharedWorld) deliver(r *sharedReplica, p *sharedPool, action string, count int) {
	revision := w.stored(p).Revision
	labels := map[string]string{"target": p.name, "spillway_action": action, "revision": strconv.FormatInt(revision, 10)}
	w.begin(&task{action: action, revision: revision}, func(ctx context.Context) { r.Handle(ctx, labels, workers(count)) })
}

// requestPin unpins if count is 0. A pin is certain to hold only if it was confirmed, and no
// other request or person's change could have come after it.
func (w *sharedWorld) requestPin(r *sharedReplica, p *sharedPool, count int, d time.Duration) {
	p.pinRequests++
	p.pinsUnderWay++
	p.pin, p.askedFor[count] = nil, true
	t, request, alone, until := &task{}, p.pinRequests, p.pinsUnderWay == 1, time.Now().Add(d)
	w.begin(t, func(ctx context.Context) {
		var err error
		if count == 0 {
			err = r.Unpin(ctx, p.name)
		} else {
			err = r.Pin(ctx, p.name, count, d)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.tell("the pin of %s at %d for %s gives %v", p.name, count, d, err)
		if p.pinsUnderWay--; err == nil && count > 0 && alone && p.pinRequests == request && t.changesByHand == w.changesByHand {
			p.pin = &heldPin{count, until}
		}
	})
}

func (w *sharedWorld) sleep(d time.Duration) {
	w.settle() // Its lock orders the history's writes before the reads of goroutines that a timeout wakes.
	time.Sleep(d)
	w.settle()
}

func (w *sharedWorld) syncAll() {
	for _, r := range w.replicas {
		w.begin(&task{}, r.Sync)
		w.finish(r)
	}
}

// checkRecovery runs once the faults have ended, and every pin has run out.
func (w *sharedWorld) checkRecovery() {
	for _, d := range []time.Duration{5 * time.Minute, 3 * time.Minute} {
		w.sleep(d)
		w.syncAll()
	}
	r, b := w.replicas[0], w.pools[1]
	for _, budget := range r.Budgets() {
		if use := w.use(budget.Name); budget.Used != use {
			w.fail("budgets: %v of %s counts as used, and %v is", budget.Used, budget.Name, use)
		}
	}
	for _, p := range w.pools {
		w.deliver(r, p, scaleDown, 0)
		if w.finish(r); p.count != w.bounds(p).min {
			w.fail("pins: %s ends at %d, and its policy wants %d", p.name, p.count, w.bounds(p).min)
		}
	}
	// What is free can be had, down to the last worker.
	w.sleep(stopsWithin)
	w.syncAll()
	db := b.budgets[0]
	want := min(b.count+int((db.Limit-w.use(db.Name))/db.PerWorker), b.policy.MaxWorkers)
	w.requestPin(r, b, want, time.Minute)
	if w.finish(r); b.count != want {
		w.fail("pins: %s is at %d, and pinned at %d", b.name, b.count, want)
	}
}

func (w *sharedWorld) tell(format string, args ...any) {
	w.story = append(w.story, time.Now().Format("04:05 ")+fmt.Sprintf(format, args...))
}

func (w *sharedWorld) fail(format string, args ...any) {
	if w.broken == "" {
		w.broken = fmt.Sprintf(format, args...)
	}
}
