package scaler

import "time"

// A direction is the way in which a decision moves the count.
type direction string

// The values of an alert's label spillway_action.
const (
	scaleUp   direction = "scale_up"
	scaleDown direction = "scale_down"
)

// An Outcome says what became of an alert. It is the label "outcome" of
// spillway_scaler_decisions_total, and docs/metrics.md lists its values.
type Outcome string

const (
	outcomeApplied        Outcome = "applied"
	outcomeDrainStarted   Outcome = "drain_started"
	outcomeDrainRaised    Outcome = "drain_raised"
	outcomeDrainCancelled Outcome = "drain_cancelled"
	outcomeDraining       Outcome = "draining"
	outcomeIgnored        Outcome = "ignored"
	outcomeInvalid        Outcome = "invalid"
	outcomeHeartbeat      Outcome = "heartbeat"
	outcomeDemand         Outcome = "demand"
	outcomeUnknown        Outcome = "unknown_target"
	outcomeDisabled       Outcome = "disabled"
	outcomeWrongHost      Outcome = "wrong_host"
	outcomeStale          Outcome = "stale_revision"
	outcomeOldEvidence    Outcome = "old_evidence"
	outcomeTooSoon        Outcome = "too_soon"
	outcomeAtMaximum      Outcome = "at_maximum"
	outcomeAtMinimum      Outcome = "at_minimum"
	outcomeOverBudget     Outcome = "over_budget"
	outcomeNoChange       Outcome = "no_change"
	outcomeManualChange   Outcome = "manual_change"
	outcomePaused         Outcome = "paused"
	outcomeHandsOff       Outcome = "hands_off"
	outcomeMaintenance    Outcome = "maintenance"
	outcomeBusy           Outcome = "busy"
	outcomeFailed         Outcome = "provider_failed"
	outcomeRejected       Outcome = "provider_rejected"
	outcomeStoreDown      Outcome = "state_unavailable"
	outcomeUnreadable     Outcome = "state_unreadable"
)

// retryable says whether the same alert, sent again soon, could fare better.
func (o Outcome) retryable() bool {
	return o == outcomeWrongHost || o == outcomeBusy || o == outcomeFailed || o == outcomeStoreDown
}

// A Result is an Outcome with its reason in words.
type Result struct {
	Target  string  `json:"target,omitzero"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
}

func refuse(o Outcome, reason string) *Result { return &Result{Outcome: o, Reason: reason} }

// A decision is a firing alert that asks for a change.
type decision struct {
	target string
	action direction
	// revision and workers are nil, and measuredAt zero, if the alert has none.
	revision   *int64
	workers    *int
	measuredAt time.Time
	reason     string
	// removal is set only in the decision with which a drain lowers the count.
	removal *removal
}
