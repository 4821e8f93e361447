package scaler

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const pinReason = "the count is pinned"

// ErrPinRefused is wrapped by the error for a pin that the target's bounds, budgets or
// state do not allow.
var ErrPinRefused = errors.New("cannot pin")

// A Pin holds a target at a count.
type Pin struct {
	Workers int `json:"workers"`
	// Until is zero for a pin that lasts until it is ended.
	Until time.Time `json:"until,omitzero"`
}

func (st state) pinned(now time.Time) bool {
	return st.Pin != nil && (st.Pin.Until.IsZero() || now.Before(st.Pin.Until))
}

// Pin sets a target's count and holds it against the policy, on every replica, for d or,
// if d is 0, until Unpin. A count that someone sets at the provider ends the pin too.
func (s *Scaler) Pin(ctx context.Context, name string, workers int, d time.Duration) error {
	t, err := s.changePin(ctx, name, func(t *target) error { return t.pin(ctx, workers, d) })
	if err == nil {
		s.followPin(ctx, t)
	}
	return err
}

// Unpin ends a pin, and leaves the count to the policy.
func (s *Scaler) Unpin(ctx context.Context, name string) error {
	_, err := s.changePin(ctx, name, func(t *target) error {
		return t.update(ctx, func(st state) state { return st.unpinned(t.now(), "unpinned on request") })
	})
	return err
}

func (s *Scaler) changePin(ctx context.Context, name string, change func(*target) error) (*target, error) {
	t := (*s.targets.Load())[name]
	switch {
	case t == nil:
		return nil, fmt.Errorf("%w: %s", ErrUnknownTarget, quote(name))
	case t.mode == DryRun:
		return nil, errors.New("this is a dry run, which stores nothing: send this to a Spillway that acts")
	case !t.lock(ctx):
		return nil, ctx.Err()
	}
	defer t.unlock()
	before := t.current().state.Serial
	err := change(t)
	if st := t.current().state; err == nil && st.Serial != before && len(st.History) > 0 {
		t.logger.Info("The target is " + st.History[len(st.History)-1].Reason)
	}
	return t, err
}

// pin stores a pin. The caller holds the lock.
func (t *target) pin(ctx context.Context, workers int, d time.Duration) error {
	// A person's earlier change must be noticed now, or it would end this pin.
	if t.mode == Active {
		st, err := t.load(ctx)
		if err != nil {
			return err
		}
		if _, refusal := t.reconcile(ctx, st); refusal != nil && refusal.Outcome != outcomeBusy {
			return fmt.Errorf("read the count before the pin: %s", refusal.Reason)
		}
	}
	var refused error
	err := t.update(ctx, func(st state) state {
		now := t.now()
		if refused = t.checkPin(st, workers, now); refused != nil {
			return st
		}
		pin, reason := &Pin{Workers: workers}, fmt.Sprintf("pinned at %d until it is unpinned", workers)
		if d != 0 {
			pin.Until, reason = now.Add(d), fmt.Sprintf("pinned at %d for %s", workers, d)
		}
		st = st.withEvent(now, "pinned", st.Workers, reason)
		st.Pin, st.ManualAt = pin, time.Time{} // It is a person's later word.
		st.Revision++
		return st
	})
	if err == nil && refused != nil {
		return fmt.Errorf("%w %s at %d: %w", ErrPinRefused, t.Name, workers, refused)
	}
	return err
}

func (t *target) checkPin(st state, workers int, now time.Time) error {
	st.ManualAt = time.Time{}
	b, step := t.pinBounds(st, now), t.Policy.Kind == policyStep
	switch {
	case t.mode == Disabled:
		return errors.New("scaling is disabled")
	case !st.CountKnown:
		return errors.New("its count has not been read yet")
	case st.paused(now):
		return errors.New("it is paused: resume it first")
	case st.HandsOff:
		return errors.New("someone else set the count to 0, which means maintenance")
	case workers < b.min && step:
		return fmt.Errorf("its baseline is %d: to go lower, set the count at the provider", b.min)
	case workers > b.max && step && t.Policy.MaxWorkers == 0:
		return fmt.Errorf("its maximum is %d: to go higher, give its policy max_workers", b.max)
	case workers < b.min || workers > b.max:
		return fmt.Errorf("its bounds are now %d to %d", b.min, b.max)
	case t.budgetSet == nil || workers <= st.Workers:
		return nil
	}
	return t.checkPinFits(workers)
}

// checkPinFits refuses a pin for which the other targets could not make room.
func (t *target) checkPinFits(workers int) error {
	view, own := t.budgetSet.view(), t.memberIndex()
	counts := make([]int, len(view.members))
	for i, p := range view.pools() {
		counts[i] = max(p.Min, p.Pinned)
		if view.members[i].state.paused(view.now) {
			counts[i] = p.Workers
		}
	}
	counts[own] = workers
	for _, b := range t.budgetSet.budgets {
		if err := t.budgetSet.checkFit(b, "the pin and the other targets' minimums", counts); err != nil && b.perWorker[own] > 0 {
			return fmt.Errorf("in the budget %s, %w", b.name, err)
		}
	}
	return nil
}

// pinBounds returns the counts that a pin may hold. Under step, max_additional_workers is
// the size of an event, and gives way to a max_workers that is set.
func (t *target) pinBounds(st state, now time.Time) bounds {
	p := t.Policy
	if p.Kind == policyStep && p.MaxWorkers > 0 {
		p.MaxAdditionalWorkers = p.MaxWorkers
	}
	return t.boundsUnder(p, st, now)
}

// unpinned returns the state without its pin.
func (st state) unpinned(at time.Time, reason string) state {
	if st.Pin == nil {
		return st
	}
	st = st.withEvent(at, "unpinned", st.Workers, reason)
	st.Pin = nil
	st.Revision++
	return st
}

// expirePin records the end of a pin whose time is up. The caller holds the lock.
func (t *target) expirePin(ctx context.Context) {
	v := t.current()
	if st := v.state; t.mode.acts() && st.Pin != nil && !st.pinned(t.now()) && v.loadErr == nil && !v.saves.backingOff(t.now()) {
		t.saveObservation(ctx, st, st.unpinned(st.Pin.Until, "the pin ran out"))
	}
}

// followPin brings a pinned pool to its count. A pin is a person's order, so it needs
// neither a measurement nor an alert. The caller holds no lock.
func (s *Scaler) followPin(ctx context.Context, t *target) {
	st, now := t.current().state, t.now()
	if held, _ := hold(st, now); held != nil || !t.mode.acts() || !st.pinned(now) {
		return
	}
	workers := t.bounds(st, now).min
	d := decision{target: t.Name, action: scaleUp, revision: &st.Revision, workers: &workers, reason: pinReason}
	switch {
	case workers == st.Workers:
		return
	case workers < st.Workers && t.Policy.LongJob > 0:
		return // Only the rules know of long jobs. They shrink it when there is none.
	case workers < st.Workers:
		d.action = scaleDown
	}
	s.report(t, d, s.decide(ctx, t, d))
}
