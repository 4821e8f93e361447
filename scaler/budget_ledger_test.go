package scaler_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/service/store"
)

// failingStore refuses the writes to targets' records while fail is set.
type failingStore struct {
	*store.Memory
	fail bool
}

func (s *failingStore) Swap(ctx context.Context, key string, old, next []byte) (bool, error) {
	if s.fail && strings.Contains(key, "@") {
		return false, errors.New("killed")
	}
	return s.Memory.Swap(ctx, key, old, next)
}

func TestAKillAfterTheReservationLeaksNothing(t *testing.T) {
	var failing *failingStore
	p := newPair(t, 1, 1, func(p *pair) {
		failing = &failingStore{Memory: p.store}
		p.opts.Store = failing
	})
	failing.fail = true
	p.expect("w", scaleUp, 4, "state_unavailable", 1, 1)
	failing.fail, p.Scaler = false, p.replica()
	if used := p.Budgets()[0].Used; used != 45 {
		t.Fatalf("%v is in use, want the reserved 45", used)
	}
	p.wait(10 * time.Second)
	p.expect("x", scaleUp, 8, "applied", 1, 8)
}

// interruptedStore lets another replica act just before or after its next read of all records.
type interruptedStore struct {
	*store.Memory
	before, after func()
}

func (s *interruptedStore) LoadAll(ctx context.Context) (map[string][]byte, error) {
	before, after := s.before, s.after
	if s.before, s.after = nil, nil; before != nil {
		before()
	}
	if after != nil {
		defer after()
	}
	return s.Memory.LoadAll(ctx)
}

func TestGrowthDuringAReservationIsCounted(t *testing.T) {
	p := newPair(t, 1, 1)
	other, interrupted := p.Scaler, &interruptedStore{Memory: p.store}
	p.opts.Store = interrupted
	p.Scaler = p.replica()
	interrupted.after = func() {
		scale(t.Context(), other, "x", scaleUp, 5)
		scale(t.Context(), other, "x", scaleUp, 6) // This takes the first reservation out of the ledger.
	}
	p.expect("w", scaleUp, 4, "applied", 2, 6)
}

func TestAnOvertakenDecisionLeavesANewerReservationAlone(t *testing.T) {
	p := newPair(t, 1, 1)
	failing, interrupted := &failingStore{Memory: p.store}, &interruptedStore{Memory: p.store}
	p.opts.Store = failing
	other := p.replica()
	p.opts.Store = interrupted
	p.Scaler = p.replica()
	interrupted.before = func() {
		scale(t.Context(), other, "w", scaleUp, 2)
		failing.fail = true // Its next intent is not stored yet.
		scale(t.Context(), other, "w", scaleUp, 4)
	}
	p.expect("w", scaleUp, 3, "busy", 2, 1)
	if used := p.replica().Budgets()[0].Used; used != 45 {
		t.Errorf("%v is in use, want the reserved 45", used)
	}
}

func TestTheLargerOfTwoReservationsStands(t *testing.T) {
	p := newPair(t, 1, 1)
	p.opts.Store = &failingStore{Memory: p.store, fail: true}
	for _, count := range []int{4, 2} {
		scale(t.Context(), p.replica(), "w", scaleUp, count)
	}
	if used := p.replica().Budgets()[0].Used; used != 45 {
		t.Errorf("%v is in use, want the reserved 45", used)
	}
}

func TestAnUnreadableLedgerIsReportedAndKept(t *testing.T) {
	p := newPair(t, 2, 1)
	const record = `{"format":2}`
	_, _ = p.store.Swap(t.Context(), "budget_reservations", nil, []byte(record))
	p.expect("w", scaleUp, 3, "state_unreadable", 2, 1)
	p.expect("w", scaleDown, 1, "applied", 1, 1)
	if kept, _ := p.store.Load(t.Context(), "budget_reservations"); string(kept) != record || p.status().StateError == "" {
		t.Errorf("the ledger is %s, and the status %+v", kept, p.status())
	}
}

// The first release takes each key with an @ for a target's, and needs JSON in a file.
func TestBudgetKeysAreNotTargets(t *testing.T) {
	p := newPair(t, 1, 1)
	p.demand(p.Scaler, "w", 2, 2, "3")
	p.expect("w", scaleUp, 2, "applied", 2, 1)
	records, _ := p.store.LoadAll(t.Context())
	delete(records, "w@test")
	delete(records, "x@test")
	for key, raw := range records {
		if strings.Contains(key, "@") || !json.Valid(raw) {
			t.Errorf("%s holds %s", key, raw)
		}
	}
	if len(records) != 2 {
		t.Errorf("want a ledger and a demand, got %q", records)
	}
}
