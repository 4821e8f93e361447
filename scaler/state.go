package scaler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A Store keeps each target's state where all replicas see it.
type Store interface {
	// Load returns the record under key, or nil if there is none.
	Load(ctx context.Context, key string) ([]byte, error)
	// LoadAll returns every record, by key.
	LoadAll(ctx context.Context) (map[string][]byte, error)
	// Swap replaces the record under key with next, if it still equals old.
	// An old of nil means that there must be none.
	Swap(ctx context.Context, key string, old, next []byte) (swapped bool, err error)
}

const (
	// stateFormat is stored in each record. A release must open every earlier format.
	stateFormat = 1
	historySize = 20
	// inDoubtFor is how long a write that got no answer is expected to be able to land.
	inDoubtFor = 2 * time.Minute
)

// ErrUnreadable is wrapped by a Store that finds something other than state where
// the state should be. Trying again will not help.
var ErrUnreadable = errors.New("the stored state cannot be read, and is left as it is")

// state is a target's stored record. Its methods return changed copies.
type state struct {
	Format int `json:"format"`
	// Identity is the hashed identity of the pool, if it has one. See identity.go.
	Identity string `json:"identity,omitzero"`
	// Serial rises with every write, to notice a store that has lost some.
	Serial int64 `json:"serial"`
	// Revision rises with every change that a decision could depend on. An
	// attempt that fails leaves it alone, so that the decision can be retried.
	Revision int64 `json:"revision"`

	// CountKnown is false until the provider has first been read.
	CountKnown bool `json:"seen"`
	Workers    int  `json:"workers"`
	Baseline   int  `json:"baseline"`
	Depth      int  `json:"depth"`
	// HandsOff marks a count of 0 that Spillway did not set.
	HandsOff bool `json:"hands_off,omitzero"`
	// SetByRate marks a count that the rate policy chose, with no regard to Baseline.
	SetByRate bool `json:"rated,omitzero"`
	// SetByPin marks a count that a pin chose, which may be above the policy's maximum.
	SetByPin bool `json:"set_by_pin,omitzero"`
	// Forgotten says that a person knows that the target was removed as it is.
	Forgotten bool `json:"forgotten,omitzero"`

	LastUp     time.Time `json:"last_up,omitzero"`
	LastAction time.Time `json:"last_action,omitzero"`
	ManualAt   time.Time `json:"manual_at,omitzero"`

	// Intent is recorded before a provider is called, and excludes other calls.
	Intent *providerWrite `json:"intent,omitzero"`
	// InDoubt holds recent writes that got no answer, and may yet land.
	InDoubt []providerWrite `json:"doubts,omitzero"`

	// Drain is a scale-down that waits for jobs, and Quiet the workers that it or an earlier one
	// has picked. NoDrainUntil follows a drain that the provider failed to complete.
	Drain        *drainState   `json:"drain,omitzero"`
	Quiet        []quietWorker `json:"quiet,omitzero"`
	NoDrainUntil time.Time     `json:"no_drain_until,omitzero"`
	// CutOff is the last timeout at which jobs were running.
	CutOff cutOff `json:"cut_off,omitzero"`

	Backoff *backoff `json:"backoff,omitzero"`
	Ceiling *ceiling `json:"ceiling,omitzero"`
	Pause   *pause   `json:"pause,omitzero"`
	Pin     *Pin     `json:"pin,omitzero"`
	History []Event  `json:"history,omitzero"`
}

// A providerWrite is one call that sets the provider's count.
type providerWrite struct {
	Workers int       `json:"workers"`
	Rate    bool      `json:"rate,omitzero"`
	Pin     bool      `json:"pin,omitzero"`
	Reason  string    `json:"reason"`
	At      time.Time `json:"at"`
	Until   time.Time `json:"until"`
	// Removal is set if a drain makes the call.
	Removal *removal `json:"removal,omitzero"`
	// PartialFrom is the count before the call, if the call can end part of the way.
	PartialFrom *int `json:"partial_from,omitzero"`
}

type backoff struct {
	Outcome  Outcome   `json:"outcome"`
	Error    string    `json:"error"`
	Failures int       `json:"failures"`
	Until    time.Time `json:"until"`
}

type ceiling struct {
	Workers int       `json:"workers"`
	Until   time.Time `json:"until"`
}

type pause struct {
	Until time.Time `json:"until,omitzero"`
}

// An Event is an entry in a target's history.
type Event struct {
	At time.Time `json:"at"`
	// Kind is scale_up, scale_down, manual_change, adopted, restarted, failed,
	// ceiling, paused, resumed, pinned, unpinned, budget_hold, drain_started,
	// drain_raised, drain_cancelled, drain_timeout or worker_restarted.
	Kind   string `json:"kind"`
	From   int    `json:"from"`
	To     int    `json:"to"`
	Reason string `json:"reason"`
}

// initialState is the state of a target that has no record yet.
func initialState() state { return state{Format: stateFormat, Revision: 1} }

func decodeState(raw []byte) (state, error) {
	if raw == nil {
		return initialState(), nil
	}
	var st state
	if err := json.Unmarshal(raw, &st); err != nil {
		return st, fmt.Errorf("%w: it is not a record that Spillway wrote", ErrUnreadable)
	}
	if st.Format != stateFormat {
		return st, fmt.Errorf("%w: it has format %d, and this version reads format %d", ErrUnreadable, st.Format, stateFormat)
	}
	if st.Revision < 1 || st.Workers < 0 || st.Baseline < 0 {
		return st, fmt.Errorf("%w: its counts make no sense", ErrUnreadable)
	}
	return st, nil
}

// withEvent returns the state with one more entry in its history.
func (st state) withEvent(at time.Time, kind string, to int, reason string) state {
	kept := st.History[max(0, len(st.History)-historySize+1):]
	st.History = append(slices.Clone(kept), Event{At: at, Kind: kind, From: st.Workers, To: to, Reason: reason})
	return st
}

// observed returns the state once the provider has been seen to run live workers.
func (st state) observed(live int, now time.Time, p Policy) state {
	if !st.CountKnown {
		st.CountKnown, st.Workers, st.Baseline = true, live, live
		// A pool that may scale to zero can well be found there.
		st.HandsOff = live == 0 && (p.Kind != policyRate || p.MinWorkers > 0)
		return st
	}
	if st.Intent != nil {
		switch {
		case live == st.Intent.Workers:
			return st.applied(*st.Intent, now)
		case now.Before(st.Intent.Until):
			return st // The call may still be under way.
		}
		st = st.withIntentInDoubt(now)
	}
	if live == st.Workers {
		if st.SetByRate && p.Kind == policyStep {
			// The policy has been changed. Step begins from the count that it finds.
			st.Baseline, st.Depth, st.SetByRate = live, 0, false
			st.Revision++
		}
		return st.expired(now)
	}
	if i := slices.IndexFunc(st.InDoubt, func(w providerWrite) bool { return w.Workers == live }); i >= 0 {
		return st.applied(st.InDoubt[i], now)
	}
	if part, landed := st.partlyLanded(live); landed {
		return st.applied(part, now)
	}

	reason := "someone else changed the count, which is the new baseline"
	if live == 0 {
		reason = "someone else set the count to 0, which means maintenance: hands off"
	}
	st = st.drainAfter(live, nil, now)
	st = st.unpinned(now, "someone else changed the count, which ends the pin").withEvent(now, "manual_change", live, reason)
	st.Workers, st.Baseline, st.Depth, st.HandsOff = live, live, 0, live == 0
	st.ManualAt, st.InDoubt, st.SetByRate, st.SetByPin = now, nil, false, false
	if st.Ceiling != nil && live > st.Ceiling.Workers {
		st.Ceiling = nil
	}
	st.Revision++
	return st
}

// restarted returns the state of a local pool that has begun anew with its process.
func (st state) restarted(live int, now time.Time) state {
	st = st.withEvent(now, "restarted", live, "the local workers were started anew")
	return state{Format: st.Format, Revision: st.Revision + 1, Pause: st.Pause, Pin: st.Pin, History: st.History}
}

// applied returns the state once one of Spillway's own writes has landed.
func (st state) applied(w providerWrite, now time.Time) state {
	action := scaleDown
	if w.Workers > st.Workers {
		action = scaleUp
	}
	// A pin is no step of the policy, so no interval follows it.
	if st.SetByPin = w.Pin; action == scaleUp && !w.Pin {
		st.LastUp = now
	}
	st = st.drainAfter(w.Workers, w.Removal, now).withEvent(now, string(action), w.Workers, w.Reason)
	st.Depth = st.depthAt(w.Workers)
	st.Workers, st.LastAction, st.HandsOff = w.Workers, now, false
	st.Intent, st.Backoff, st.SetByRate, st.Forgotten = nil, nil, w.Rate, false
	st.Revision++
	return st
}

func (st state) depthAt(workers int) int {
	switch {
	case workers <= st.Baseline:
		return 0
	case workers > st.Workers:
		return st.Depth + 1
	}
	return max(st.Depth, 1)
}

// withIntentInDoubt gives up waiting for the intent, but remembers it: should it land
// after all, it must not be taken for a person's change.
func (st state) withIntentInDoubt(now time.Time) state {
	w := *st.Intent
	w.Until = now.Add(inDoubtFor)
	others := slices.DeleteFunc(slices.Clone(st.InDoubt), func(d providerWrite) bool { return d.Workers == w.Workers })
	st.Intent, st.InDoubt = nil, append(others, w) //nolint:gocritic // others is a copy.
	return st
}

// expired drops what has run out. It is called only after a read that showed the
// recorded count, so no write in doubt is dropped before it has been checked.
func (st state) expired(now time.Time) state {
	if len(st.InDoubt) > 0 {
		st.InDoubt = slices.DeleteFunc(slices.Clone(st.InDoubt), func(w providerWrite) bool { return now.After(w.Until) })
		if len(st.InDoubt) == 0 {
			st.InDoubt = nil
		}
	}
	if st.Backoff != nil && now.After(st.Backoff.Until.Add(2*maxBackoff)) {
		st.Backoff = nil // Nothing has asked for another try.
	}
	if st.Ceiling != nil && now.After(st.Ceiling.Until) {
		st.Ceiling = nil
	}
	if st.Pause != nil && !st.paused(now) {
		st = st.withEvent(st.Pause.Until, "resumed", st.Workers, "the pause ran out")
		st.Pause = nil
		st.Revision++
	}
	return st
}

func (st state) paused(now time.Time) bool {
	return st.Pause != nil && (st.Pause.Until.IsZero() || now.Before(st.Pause.Until))
}
