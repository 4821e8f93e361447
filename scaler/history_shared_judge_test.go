package scaler_test

import (
	"encoding/json"
	"slices"
	"time"
)

// A storedRecord is the part of a target's record that a history needs to know.
type storedRecord struct {
	Revision          int64
	Workers, Baseline int
	Intent            struct{ Workers int }
	Doubts            []struct{ Workers int }
}

func (w *sharedWorld) stored(p *sharedPool) storedRecord {
	record := storedRecord{Revision: 1}
	if raw, _ := w.store.Load(w.t.Context(), p.name+"@test"); raw != nil {
		if err := json.Unmarshal(raw, &record); err != nil {
			w.t.Fatal(err)
		}
	}
	return record
}

// isBeingRead says whether a scaler may be between its read of the pool and its write.
func (w *sharedWorld) isBeingRead(p *sharedPool) bool {
	return slices.ContainsFunc(w.tasks, func(t *task) bool { return t.read[p] })
}

// changeByHand may exceed a budget. It leaves out the changes that no scaler can tell from its own.
func (w *sharedWorld) changeByHand(p *sharedPool, count int) {
	record := w.stored(p)
	if w.isBeingRead(p) || record.Baseline != p.baseline || slices.Contains([]int{p.count, p.baseline, record.Workers, record.Intent.Workers}, count) ||
		slices.Contains(record.Doubts, struct{ Workers int }{count}) {
		return
	}
	w.tell("a person sets %s to %d", p.name, count)
	w.changesByHand++
	p.count, p.baseline, p.stopping, p.late, p.pin = count, count, nil, nil, nil
	if p.pinsUnderWay == 0 {
		clear(p.askedFor) // The change ends any pin.
	}
}

type pendingWrite struct {
	count int
	task  *task
	by    time.Time
}

// landLateWrite may overtake a scale-down. The workers that it brings back are then taken
// to be those that were stopping: docs/guarantees.md lists that case.
func (w *sharedWorld) landLateWrite(p *sharedPool) {
	late := p.late
	if late == nil || w.isBeingRead(p) {
		return
	}
	if p.late = nil; time.Now().Before(late.by) {
		w.tell("an old write of %d to %s lands", late.count, p.name)
		p.stopping = p.stopping[:max(0, len(p.stopping)-max(0, late.count-p.count))]
		clear(p.changedAt)
		w.resize(p, late.count, late.task)
	}
}

// receive judges a write that reaches a provider, and applies it now or later.
func (w *sharedWorld) receive(p *sharedPool, count int, t *task, isLate bool) {
	if isLate && p.late == nil {
		p.late = &pendingWrite{count, t, time.Now().Add(time.Minute)}
		return
	}
	w.writes++
	w.tell("a scaler sets %s to %d, in task %d (%s)", p.name, count, t.id, t.action)
	pin := t.pins[p]
	pinned := pin != nil && pin == p.pin && time.Now().Before(pin.until)
	if pinned {
		w.pinned++
	}
	switch b := w.bounds(p); {
	case count < b.min || count > b.max:
		w.fail("bounds: %s is set to %d", p.name, count)
	case count == p.count:
	case t.action == "" && len(p.askedFor) == 0:
		w.fail("a person's change: %s is set to %d, with no alert and no pin since", p.name, count)
	case pinned && (count > pin.count || count < min(pin.count, p.count)):
		w.fail("pins: %s goes from %d to %d, and is pinned at %d", p.name, p.count, count, pin.count)
	case count < p.count && t.action != scaleDown && (t.action != "" || !p.askedFor[count]):
		w.fail("evidence: neither an alert nor a pin asked %s to shrink to %d", p.name, count)
	case t.revision > 0 && p.changedAt[t.revision]:
		w.fail("one change: revision %d of %s makes a second", t.revision, p.name)
	default:
		p.changedAt[t.revision] = true
	}
	w.resize(p, count, t)
}

func (w *sharedWorld) bounds(p *sharedPool) (b struct{ min, max int }) {
	if b.min, b.max = p.policy.MinWorkers, p.policy.MaxWorkers; p.policy.Kind == "step" {
		b.min, b.max = p.baseline, p.baseline+additional
	}
	return b
}

// resize holds growth to the budgets, unless a person has made a change that the task could not know of.
func (w *sharedWorld) resize(p *sharedPool, count int, t *task) {
	grows := count > p.count
	for range p.count - count {
		p.stopping = append(p.stopping, time.Now().Add(stopsWithin))
	}
	if p.count = count; !grows || t.changesByHand != w.changesByHand {
		return
	}
	for _, b := range p.budgets {
		if use := w.use(b.Name); use > b.Limit {
			w.fail("budgets: %s takes the use of %s to %v of %v", p.name, b.Name, use, b.Limit)
		} else if use+b.PerWorker > b.Limit {
			w.filled++
		}
	}
}

// use is what the workers that really run take of a budget.
func (w *sharedWorld) use(budget string) (use float64) {
	for _, p := range w.pools {
		p.stopping = slices.DeleteFunc(p.stopping, func(end time.Time) bool { return !time.Now().Before(end) })
		for _, b := range p.budgets {
			if b.Name == budget {
				use += b.PerWorker * float64(p.count+len(p.stopping))
			}
		}
	}
	return use
}
