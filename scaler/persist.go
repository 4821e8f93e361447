package scaler

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

var errConflict = errors.New("another replica changed the state first")

// load reads the state from the store. The caller holds the lock.
func (t *target) load(ctx context.Context) (state, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	key, raw, err := t.findRecord(func(key string) ([]byte, error) { return t.store.Load(ctx, key) })
	if err != nil {
		return state{}, t.loadFailed(err)
	}
	t.useKey(key, raw)
	return t.useRecord(ctx, raw)
}

// useRecord makes a record from the store the one that this process knows.
func (t *target) useRecord(ctx context.Context, raw []byte) (state, error) {
	known := t.current()
	if raw != nil && bytes.Equal(raw, known.raw) {
		t.remember(raw, known.state)
		return known.state, nil
	}
	st, err := decodeState(raw)
	if err != nil {
		return st, t.loadFailed(err)
	}
	if st.Serial < known.state.Serial && t.mode.acts() {
		// A Redis without persistence has restarted, or failed over to a replica
		// that lagged. What this process remembers is the only copy of the baseline.
		if err := t.swap(ctx, raw, known.raw); err != nil {
			return st, err
		}
		t.logger.Warn("The store had lost state; put back what this process knew", "revision", known.state.Revision)
		raw, st = known.raw, known.state
	}
	t.remember(raw, st)
	return st, nil
}

func (t *target) remember(raw []byte, st state) {
	t.updateSnapshot(func(v *snapshot) {
		if v.loadErr != nil {
			t.logger.Info("The state is back")
		}
		v.raw, v.state, v.loadErr = raw, st, nil
	})
}

// save replaces the state that was last loaded, unless someone else has.
func (t *target) save(ctx context.Context, next state) error {
	known := t.current()
	next.Identity = known.state.Identity
	// A pause is the one write of a mode that does not act. It claims no old record.
	if t.identity != "" && (t.mode.acts() || known.raw == nil) {
		next.Identity = t.identity
	}
	if reflect.DeepEqual(next, known.state) {
		return nil
	}
	next.Serial = known.state.Serial + 1
	raw, err := json.Marshal(next)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := t.swap(ctx, known.raw, raw); err != nil {
		return err
	}
	t.remember(raw, next)
	return nil
}

func (t *target) swap(ctx context.Context, old, next []byte) error {
	swapped, err := t.store.Swap(ctx, t.current().key, old, next)
	t.recordSaveResult(err)
	if err == nil && !swapped {
		return errConflict
	}
	return err
}

func (t *target) recordSaveResult(err error) {
	t.updateSnapshot(func(v *snapshot) {
		if err != nil && v.saves.err == nil {
			t.logger.Error("Cannot save the state; holding the count", "err", err)
		}
		v.saves = v.saves.after(err, t.now())
	})
}

// update applies f to the stored state, and again if another replica got between.
func (t *target) update(ctx context.Context, f func(state) state) (err error) {
	for range 5 {
		var st state
		if st, err = t.load(ctx); err == nil {
			err = t.save(ctx, f(st))
		}
		if !errors.Is(err, errConflict) {
			break
		}
	}
	return err
}

func (t *target) loadFailed(err error) error {
	t.updateSnapshot(func(v *snapshot) {
		if v.loadErr == nil {
			t.logger.Error("Cannot load the state; holding the count", "err", err)
		}
		v.loadErr = err
	})
	return err
}

func storeRefusal(err error) *Result {
	switch {
	case errors.Is(err, errConflict):
		return refuse(outcomeBusy, err.Error())
	case errors.Is(err, ErrUnreadable):
		return refuse(outcomeUnreadable, err.Error())
	}
	return refuse(outcomeStoreDown, fmt.Sprintf("the state store failed: %v", err))
}
