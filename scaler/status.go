package scaler

import (
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
)

// A Status is what a scaler knows of a target.
type Status struct {
	Name, Pool, Limiter string
	Policy              Policy

	// Known is false until the provider has first been read. The counts below
	// mean nothing until then.
	Known                    bool
	Revision                 int64
	Workers, Baseline, Depth int
	// MinWorkers and MaxWorkers are the bounds at this moment.
	MinWorkers, MaxWorkers  int
	LastScaleUp, LastAction time.Time

	// WorkersAt is when Workers was last confirmed. WorkersStale says that it cannot be
	// confirmed now, because the provider or the store fails.
	WorkersAt    time.Time
	WorkersStale bool

	// Paused is true even while another hold hides the pause. PausedUntil is zero if it
	// lasts until someone resumes the target.
	Paused      bool
	PausedUntil time.Time

	// Hold says why no decision can be carried out, and is nil if one can.
	// HoldUntil is zero if its end is not known.
	Hold      *Result
	HoldUntil time.Time
	// Pin is nil unless the count is pinned, and BudgetHold unless a budget keeps it down.
	Pin        *Pin
	BudgetHold *BudgetHold
	// shrinkTo is the count that a pin or a budget asks the rules to bring it down to, if any.
	shrinkTo *int
	// Drain is for Spillway's own commands.
	Drain drain.Status
	// ProviderError and StateError are empty while all is well.
	ProviderError, StateError string

	// History holds the latest events, oldest first.
	History []Event
}

// Status returns each target's status, by name. It reads no store and no provider.
func (s *Scaler) Status() []Status {
	targets := s.sorted()
	all := make([]Status, len(targets))
	holds := budgetSetOf(targets).holds()
	for i, t := range targets {
		all[i] = t.status(holds[t.Name])
	}
	return all
}

func (t *target) status(budgetHold *BudgetHold) Status {
	v, now := t.current(), t.now()
	st := v.state
	if t.mode == Disabled && !v.readAt.IsZero() {
		history := st.History
		st = st.observed(v.live, now, t.Policy)
		st.History = history
	}
	b := t.bounds(st, now)
	s := Status{
		Name: t.Name, Pool: t.Pool, Limiter: t.Limiter, Policy: t.Policy,
		Known: st.CountKnown, Revision: st.Revision, Workers: st.Workers, Baseline: st.Baseline, Depth: st.Depth,
		MinWorkers: b.min, MaxWorkers: b.max, LastScaleUp: st.LastUp, LastAction: st.LastAction,
		Drain: t.drainStatus(st, v.drain), History: st.History,
	}
	s.Hold, s.HoldUntil = hold(st, now)
	if s.Paused = st.paused(now); s.Paused {
		s.PausedUntil = st.Pause.Until
	}
	s.WorkersAt = slices.MaxFunc([]time.Time{v.confirmedAt, st.LastAction, st.ManualAt}, time.Time.Compare)
	if s.BudgetHold = budgetHold; st.pinned(now) {
		s.Pin = new(*st.Pin)
	}
	if workers, _, ok := t.shrinkToGiven(st, budgetHold); ok {
		s.shrinkTo = &workers
	}
	if err := t.ledgerErr(); err != nil {
		s.StateError = err.Error()
	}
	if st.Backoff != nil && st.Backoff.Outcome != outcomeMaintenance {
		s.ProviderError = st.Backoff.Error
	}
	deploy, overdue := deployHold(v.reads, now)
	if v.reads.err != nil && (deploy == nil || overdue) {
		s.ProviderError = v.reads.err.Error()
	}
	// A failed save that nothing has needed to repeat is no longer reported.
	if v.saves.err != nil && now.Before(v.saves.retryAt.Add(2*maxBackoff)) {
		s.StateError = v.saves.err.Error()
	}
	switch {
	case v.loadErr != nil:
		s.Hold, s.HoldUntil, s.StateError = storeRefusal(v.loadErr), time.Time{}, v.loadErr.Error()
	case s.Hold != nil:
	case v.saves.backingOff(now):
		s.Hold, s.HoldUntil = storeRefusal(v.saves.err), v.saves.retryAt
	case deploy != nil:
		s.Hold, s.HoldUntil = deploy, later(v.reads.retryAt, now)
	case v.reads.backingOff(now):
		s.Hold, s.HoldUntil = providerRefusal(v.reads.err), v.reads.retryAt
	}
	s.WorkersStale = s.Known && (v.loadErr != nil || v.reads.err != nil || v.saves.err != nil && v.live != st.Workers)
	return s
}
