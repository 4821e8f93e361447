package scaler

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"
)

// A budget's use is never stored. It is worked out from the targets' own records, which
// hold each count, intent and write in doubt. All that those cannot show is an intent that
// another replica is about to store. So each growth is first reserved in the ledger, by
// compare-and-swap, and names the serial of the record that its intent is to replace.
//
// A reservation lasts exactly as long as the record has that serial. After any write to
// the record, the intent is either in it, or can never be stored. So nothing has to be
// given back, and what a killed replica reserved is freed by writing the record once.

const (
	// ledgerKey has no keySeparator, so that no release takes it for a target's.
	ledgerKey = "budget_reservations"
	// reservedFor is how long a reservation may wait for its intent. Safety does not depend on it.
	reservedFor = storeTimeout + leaseMargin
)

type ledger struct {
	Format int `json:"format"`
	// Serial makes each version of the record differ from all earlier ones.
	Serial int64 `json:"serial"`
	// Reservations are by the key of the target's record.
	Reservations map[string]reservation `json:"reservations"`
}

type reservation struct {
	Serial  int64     `json:"serial"`
	Workers int       `json:"workers"`
	At      time.Time `json:"at"`
}

func decodeLedger(raw []byte) (ledger, error) {
	var l ledger
	if raw != nil && (json.Unmarshal(raw, &l) != nil || l.Format != stateFormat) {
		return ledger{}, fmt.Errorf("%w: the key %s holds no record of format %d", ErrUnreadable, ledgerKey, stateFormat)
	}
	return l, nil
}

// of returns the reservation that still stands for a target's record.
func (l ledger) of(key string, st state) (reservation, bool) {
	r, ok := l.Reservations[key]
	return r, ok && r.Serial == st.Serial
}

// budgetRecords are the stored records that belong to budgets.
type budgetRecords struct {
	ledger    ledger
	ledgerErr error
	// demands are by target. The map is replaced, and never changed.
	demands map[string]demand
}

// A budgetCache holds the budgetRecords that this process saw last.
type budgetCache struct {
	mu      sync.Mutex
	records budgetRecords
}

func (c *budgetCache) current() budgetRecords {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.records
}

// takeIn keeps the budgets' part of all records.
func (c *budgetCache) takeIn(records map[string][]byte) {
	l, err := decodeLedger(records[ledgerKey])
	demands := decodeDemands(records)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.records = budgetRecords{l, err, demands}
}

// ledgerErr says why the target's budgets cannot be used, if it has any.
func (t *target) ledgerErr() error {
	if t.budgetSet == nil {
		return nil
	}
	return t.budgetSet.shared.current().ledgerErr
}

// reserve returns how far the budgets let the target grow towards wanted, and keeps that
// room for an intent that replaces st. The caller holds the lock.
func (t *target) reserve(ctx context.Context, st state, wanted int) (allowance, *Result) {
	for range 5 {
		view, raw, err := t.budgetSet.load(ctx, t.store)
		if err != nil {
			return allowance{}, storeRefusal(err)
		}
		known := t.current()
		if own := view.members[t.memberIndex()]; own.key != known.key || own.state.Serial != known.state.Serial {
			return allowance{}, storeRefusal(errConflict)
		}
		allowed, refusal := t.allowance(view, wanted)
		if refusal != nil {
			t.recordHold(ctx, st, wanted, refusal)
			return allowance{}, refusal
		}
		swapped, err := t.swapLedger(ctx, raw, view.ledgerWith(known.key, reservation{known.state.Serial, allowed.workers, t.now()}))
		if err != nil {
			return allowance{}, storeRefusal(err)
		} else if swapped {
			return allowed, nil
		}
	}
	return allowance{}, storeRefusal(errConflict)
}

// load reads the ledger first, and the targets' records after it. So whatever growth
// the records do not show yet is in that ledger, or changes the stored one.
func (s *budgetSet) load(ctx context.Context, store Store) (view budgetView, rawLedger []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if rawLedger, err = store.Load(ctx, ledgerKey); err != nil {
		return view, nil, err
	}
	records, err := store.LoadAll(ctx)
	if err != nil {
		return view, nil, err
	}
	s.shared.takeIn(records)
	view = s.view()
	for i, t := range s.members {
		key := t.keyIn(records)
		st, err := decodeState(records[key])
		// If the store has lost writes, this process may remember them.
		if cached := view.members[i]; err != nil || key != cached.key || st.Serial >= cached.state.Serial {
			view.members[i] = member{key: key, state: st, known: err == nil && st.CountKnown}
		}
	}
	view.ledger, view.ledgerErr = decodeLedger(rawLedger)
	return view, rawLedger, view.ledgerErr
}

// ledgerWith returns the next ledger: with one more reservation, and without those that have ended.
func (v budgetView) ledgerWith(key string, r reservation) ledger {
	next := ledger{Format: stateFormat, Serial: v.ledger.Serial + 1, Reservations: map[string]reservation{}}
	maps.Copy(next.Reservations, v.ledger.Reservations)
	for _, m := range v.members {
		if standing, ok := v.ledger.of(m.key, m.state); !ok {
			delete(next.Reservations, m.key)
		} else if m.key == key {
			r.Workers = max(r.Workers, standing.Workers) // Either replica's intent may be the one that is stored.
		}
	}
	next.Reservations[key] = r
	return next
}

func (t *target) swapLedger(ctx context.Context, old []byte, next ledger) (bool, error) {
	raw, err := json.Marshal(next)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	swapped, err := t.store.Swap(ctx, ledgerKey, old, raw)
	t.recordSaveResult(err)
	return swapped, err
}

// freeReservation ends a reservation that no intent has followed. The caller holds the lock.
func (t *target) freeReservation(ctx context.Context) {
	v := t.current()
	if t.budgetSet == nil || !t.mode.acts() || v.loadErr != nil || v.saves.backingOff(t.now()) {
		return
	}
	if r, ok := t.budgetSet.shared.current().ledger.of(v.key, v.state); ok && t.now().Sub(r.At) >= reservedFor {
		v.state.Serial++         // Without a change, nothing would be saved.
		_ = t.save(ctx, v.state) // The status shows the error, and the next Sync tries again.
	}
}
