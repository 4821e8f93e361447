package scaler_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

var histories = flag.Int("histories", 500, "how many histories TestPromises runs")

const (
	additional = 3
	interval   = time.Minute
)

// TestPromises holds two real scalers to the promises of docs/guarantees.md,
// through seeded histories of faults.
func TestPromises(t *testing.T) {
	testenv.Slow(t, "seconds for its histories")
	t.Run("one pool", onePoolHistories)
	t.Run("budgets and pins", sharedHistories)
	t.Run("drains", drainHistories)
}

func onePoolHistories(t *testing.T) {
	writes := 0
	for seed := range *histories {
		w := &world{t: t, rand: rand.New(rand.NewPCG(uint64(seed), 0)), now: time.Unix(1_800_000_000, 0), count: 2, baseline: 2}
		w.run()
		if w.broken != "" {
			t.Fatalf("seed %d breaks promise %s\n%s", seed, w.broken, strings.Join(w.story, "\n"))
		}
		writes += w.writes
	}
	if writes < 2**histories {
		t.Errorf("only %d writes in %d histories: they test too little", writes, *histories)
	}
	t.Logf("%d histories, %d writes", *histories, writes)
}

// A world is what really happened, against which the scalers are judged.
type world struct {
	t        *testing.T
	rand     *rand.Rand
	now      time.Time
	store    store.Memory
	replicas [2]*replica
	alerts   []alert

	// baseline is the count that a person last set.
	count, baseline, changesByHand int
	late                           *lateWrite
	changedAt                      map[int64]bool // By revision.
	lastUp                         time.Time

	writes int
	story  []string
	broken string
}

type lateWrite struct {
	count int
	by    time.Time
}

type alert struct {
	status     string
	action     string
	revision   int64 // 0 for none.
	workers    string
	measuredAt time.Time
}

type delivery struct {
	alert
	at time.Time
}

func (w *world) run() {
	w.changedAt = map[int64]bool{}
	if w.rand.IntN(2) == 0 { // Another pool has had this name, so the record is under its second key.
		_, _ = w.store.Swap(w.t.Context(), stateKey, nil, []byte(`{"format":1,"identity":"other","revision":1,"seen":true,"workers":2}`))
	}
	for i := range w.replicas {
		w.replicas[i] = w.newReplica()
	}
	for range 600 {
		w.turn()
	}

	// The faults end, and the queue is healthy.
	for _, r := range w.replicas {
		r.finish()
	}
	r := w.replicas[0]
	for range 2 {
		w.now = w.now.Add(2 * time.Minute)
		r.start(func() { r.Sync(w.t.Context()) })
		r.finish()
		w.deliver(r, alert{status: "firing", action: scaleDown, revision: r.Status()[0].Revision, measuredAt: w.now})
		r.finish()
	}
	if w.count != w.baseline {
		w.fail("3: the pool ends at %d, and its baseline is %d", w.count, w.baseline)
	}
}

func (w *world) newReplica() *replica {
	r := &replica{world: w, stopped: make(chan bool), proceed: make(chan fault)}
	r.Scaler = scaler.New(scaler.Options{Store: r, Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return w.now }})
	policy := scaler.DefaultPolicy("step")
	policy.MaxAdditionalWorkers, policy.AlertInterval = additional, interval
	if err := r.SetTargets([]scaler.Target{{Name: "w", Pool: "test", Identity: "a", Provider: r, Policy: policy}}); err != nil {
		w.t.Fatal(err)
	}
	return r
}

func (w *world) turn() {
	i := w.rand.IntN(2)
	r := w.replicas[i]
	switch roll := w.rand.IntN(200); {
	case roll < 8:
		w.now = w.now.Add(5 * time.Second << w.rand.IntN(5))
	case roll < 10:
		w.tell("replica %d is killed", i)
		r.dead = true
		r.finish()
		w.replicas[i] = w.newReplica()
	case roll < 12:
		w.changeByHand()
	case roll < 18:
		w.landLateWrite()
	case r.busy && roll < 36:
		r.step(fault(1 + w.rand.IntN(3)))
	case r.busy:
		r.step(none)
	case roll < 50:
		r.start(func() { r.Sync(w.t.Context()) })
	case roll < 120 && len(w.alerts) > 0:
		// A repeat, a duplicate, or one that was overtaken.
		w.deliver(r, w.alerts[max(0, len(w.alerts)-1-w.rand.IntN(4))])
	default:
		// Any decision at all, which is lost unless it is picked above or here.
		a := w.newAlert(w.replicas[w.rand.IntN(2)].Status()[0].Revision)
		if w.alerts = append(w.alerts, a); roll < 185 {
			w.deliver(r, a)
		}
	}
}

func (w *world) newAlert(revision int64) alert {
	a := alert{status: "firing", action: scaleUp, revision: revision, measuredAt: w.now}
	if w.rand.IntN(3) == 0 {
		a.action = scaleDown
	}
	switch w.rand.IntN(10) {
	case 0:
		a.status = "resolved"
	case 1, 2:
		a.revision = 0
	case 3, 4:
		a.workers = strconv.Itoa(max(0, w.baseline-2+w.rand.IntN(8)))
	case 5:
		a.measuredAt = w.now.Add(-2 * time.Minute)
	}
	return a
}

func (w *world) deliver(r *replica, a alert) {
	labels := map[string]string{"target": "w", "spillway_action": a.action}
	if a.revision > 0 {
		labels["revision"] = strconv.FormatInt(a.revision, 10)
	}
	encoded, _ := json.Marshal(labels)
	body := webhook(fmt.Sprintf(`{"status":%q,"labels":%s,"annotations":{"workers":%q,"measured_at":"%d"}}`, a.status, encoded, a.workers, a.measuredAt.Unix()))
	r.alert = &delivery{a, w.now}
	if r.start(func() { post(r.Receiver(token), strings.NewReader(body)) }); !r.busy {
		r.alert = nil
	}
}

// changeByHand leaves out the two cases that docs/guarantees.md lists as beyond
// any scaler: a change between its read and its write, and one to a count that
// it has just tried to write itself.
func (w *world) changeByHand() {
	if w.replicas[0].hasRead || w.replicas[1].hasRead {
		return
	}
	w.changesByHand++
	w.count = 10 * w.changesByHand
	if w.rand.IntN(5) == 0 {
		w.count = 0
	}
	w.baseline, w.late, w.lastUp = w.count, nil, time.Time{}
	w.tell("a person sets %d", w.count)
}

// landLateWrite, too, leaves out the moment between a read and a write.
func (w *world) landLateWrite() {
	if w.replicas[0].hasRead || w.replicas[1].hasRead {
		return
	}
	if w.late != nil && w.now.Before(w.late.by) {
		w.tell("an old write of %d lands", w.late.count)
		// It may undo a change before any scaler has seen that one.
		w.count, w.changedAt, w.lastUp = w.late.count, map[int64]bool{}, time.Time{}
	}
	w.late = nil
}

// write judges a write that reaches the provider, and applies it.
func (w *world) write(count int, d *delivery) {
	w.writes++
	if d == nil {
		w.fail("4: no alert asked for %d", count)
		return
	}
	w.tell("a scaler sets %d, for a %s %s of revision %d", count, d.status, d.action, d.revision)
	switch {
	case w.baseline == 0 || count < w.baseline:
		w.fail("5: %d is written after a person set %d", count, w.baseline)
	case count > w.baseline+additional:
		w.fail("1: %d is written, and the baseline is %d", count, w.baseline)
	case count == w.count:
	case d.status != "firing":
		w.fail("4: no firing alert asked for %d", count)
	case d.revision > 0 && w.changedAt[d.revision]:
		w.fail("2: revision %d makes a second change", d.revision)
	case d.revision == 0 && w.now.Sub(w.lastUp) < interval:
		w.fail("2: an alert without a revision acts within the interval")
	case count < w.count && d.action == scaleDown && d.at.Sub(d.measuredAt) > 90*time.Second:
		w.fail("4: the pool shrinks on old evidence")
	case count < w.count && d.action != scaleDown:
		w.fail("4: a scale-up shrinks the pool")
	default:
		w.changedAt[d.revision] = true
		if count > w.count {
			w.lastUp = w.now
		}
	}
	w.count = count
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, w.now.Format("04:05 ")+fmt.Sprintf(format, args...))
}

func (w *world) fail(format string, args ...any) {
	if w.broken == "" {
		w.broken = fmt.Sprintf(format, args...)
	}
}
