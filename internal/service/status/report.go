// Package status says what a running Spillway sees and does: as JSON, as a page
// and as text.
package status

import "time"

// A Report is the reply of GET /api/v1/targets. Its JSON names are promised for
// good, and docs/api.md lists them. What is not known is null.
type Report struct {
	At         time.Time  `json:"at"`
	MeasuredAt *time.Time `json:"measured_at"`
	Version    string     `json:"version"`
	// Mode is the scaler's, or ModeExporter.
	Mode      string `json:"mode"`
	Evaluator string `json:"evaluator"`
	// Notices say why this process will not act, and what looks like a mistake.
	Notices     []string   `json:"notices"`
	ReloadError string     `json:"reload_error"`
	Heartbeat   *Heartbeat `json:"heartbeat"`

	Alerts    []Alert     `json:"alerts"`
	Abandoned []Abandoned `json:"abandoned"`
	Sources   []Source    `json:"sources"`
	Limiters  []Limiter   `json:"limiters"`
	Budgets   []Budget    `json:"budgets"`
	// Targets has the unhealthy ones first.
	Targets []Target `json:"targets"`
}

// ModeExporter is the mode of a process that has no scaler.
const ModeExporter = "exporter"

// Health says how much attention something needs.
type Health string

// The values of Health.
const (
	OK       Health = "ok"
	Warning  Health = "warning"
	Critical Health = "critical"
	// Unknown is of a target whose load this process does not see.
	Unknown Health = "unknown"
)

// A Heartbeat is the health of the path from Prometheus to the scaler.
type Heartbeat struct {
	Health         Health     `json:"health"`
	Summary        string     `json:"summary"`
	LastAt         *time.Time `json:"last_at"`
	TimeoutSeconds float64    `json:"timeout_seconds"`
}

// An Alert is an alert for people that fires in the embedded evaluator.
type Alert struct {
	Name        string `json:"name"`
	Severity    string `json:"severity"`
	Target      string `json:"target"`
	Source      string `json:"source"`
	Queue       string `json:"queue"`
	Budget      string `json:"budget"`
	Receiver    string `json:"receiver"`
	Description string `json:"description"`
	RunbookURL  string `json:"runbook_url"`
}

// Abandoned is a target that was removed in mid-event.
type Abandoned struct {
	Name         string `json:"name"`
	ExtraWorkers int    `json:"extra_workers"`
	Summary      string `json:"summary"`
}

// A Source is the health of a job system.
type Source struct {
	Name                string     `json:"name"`
	Kind                string     `json:"kind"`
	Health              Health     `json:"health"`
	Summary             string     `json:"summary"`
	Error               string     `json:"error"`
	ReadDurationSeconds *float64   `json:"read_duration_seconds"`
	MeasuredAt          *time.Time `json:"measured_at"`
}

// A Limiter is one limiter, over all its replicas.
type Limiter struct {
	Name                  string   `json:"name"`
	Health                Health   `json:"health"`
	Summary               string   `json:"summary"`
	Replicas              int      `json:"replicas"`
	Tokens                float64  `json:"tokens"`
	RefillTokensPerSecond float64  `json:"refill_tokens_per_second"`
	InFlightRequests      float64  `json:"in_flight_requests"`
	LatencyP90Seconds     *float64 `json:"latency_p90_seconds"`
	LatencyTargetSeconds  float64  `json:"latency_target_seconds"`
	// The rates are null until there have been two readings.
	AdmittedPerSecond *float64 `json:"admitted_per_second"`
	RejectedPerSecond *float64 `json:"rejected_per_second"`
	RateWindowSeconds *float64 `json:"rate_window_seconds"`

	// p90s holds each replica's.
	p90s []float64
}

// State is one word for what a target is doing.
type State string

// The values of State.
const (
	Steady      State = "steady"
	Late        State = "late"
	AtMaximum   State = "at_maximum"
	AtBudget    State = "at_budget"
	Pinned      State = "pinned"
	Scaling     State = "scaling"
	Draining    State = "draining"
	ScaledUp    State = "scaled_up"
	Paused      State = "paused"
	Held        State = "held"
	NoData      State = "no_data"
	NotMeasured State = "not_known_here"
)

// A Target is a pool of workers.
type Target struct {
	Name    string `json:"name"`
	Health  Health `json:"health"`
	State   State  `json:"state"`
	Summary string `json:"summary"`
	// Late is true whatever the State says.
	Late bool `json:"late"`

	Policy  string `json:"policy"`
	Pool    string `json:"pool"`
	Source  string `json:"source"`
	Limiter string `json:"limiter"`

	// MeasuredAt is when its source was read.
	MeasuredAt *time.Time `json:"measured_at"`
	// For a limiter's target, the latency is its p90 and the threshold its target.
	LatencySeconds           *float64 `json:"latency_seconds"`
	LatencyThresholdSeconds  *float64 `json:"latency_threshold_seconds"`
	RestoredThresholdSeconds *float64 `json:"restored_threshold_seconds"`
	// LatencyEstimated says that the jobs of a watched queue have no time.
	LatencyEstimated bool `json:"latency_estimated"`
	// LatencyRatio is the worst queue's wait over its own threshold.
	LatencyRatio *float64 `json:"latency_ratio"`
	Jobs         *float64 `json:"jobs"`
	Slots        *float64 `json:"slots"`
	BusySlots    *float64 `json:"busy_slots"`

	Workers         *int `json:"workers"`
	BaselineWorkers *int `json:"baseline_workers"`
	MinWorkers      *int `json:"min_workers"`
	MaxWorkers      *int `json:"max_workers"`
	// MaxUsefulWorkers is the most that its queues can keep busy, if there is a limit.
	MaxUsefulWorkers *float64 `json:"max_useful_workers"`
	// WorkersAt is when the count was last confirmed. WorkersStale says that it cannot be now.
	WorkersAt    *time.Time `json:"workers_at"`
	WorkersStale bool       `json:"workers_stale"`

	// The model's estimates.
	NeededWorkers         *float64 `json:"needed_workers"`
	SizingBasis           string   `json:"sizing_basis"`
	JobDurationSeconds    *float64 `json:"job_duration_seconds"`
	ArrivingJobsPerSecond *float64 `json:"arriving_jobs_per_second"`
	Promise               *Promise `json:"promise"`

	Hold          *Hold       `json:"hold"`
	Pause         *Pause      `json:"pause"`
	Pin           *Pin        `json:"pin"`
	BudgetHold    *BudgetHold `json:"budget_hold"`
	Drain         *Drain      `json:"drain"`
	ProviderError string      `json:"provider_error"`
	StateError    string      `json:"state_error"`

	// QueueThresholds says that some queues have thresholds of their own.
	QueueThresholds bool `json:"queue_thresholds"`
	// Queues holds the worst few of the QueueCount watched queues, then those that were asked for.
	Queues     []Queue `json:"queues"`
	QueueCount int     `json:"queue_count"`
	// Events has the newest first.
	Events []Event `json:"events"`
}

// A Hold is why no decision can be carried out.
type Hold struct {
	Kind   string     `json:"kind"`
	Reason string     `json:"reason"`
	Until  *time.Time `json:"until"`
}

// A Pause is reported even while a failure is the Hold.
type Pause struct {
	Until *time.Time `json:"until"`
}

// A Queue is one queue of a source.
type Queue struct {
	Name             string   `json:"name"`
	LatencySeconds   *float64 `json:"latency_seconds"`
	LatencyEstimated bool     `json:"latency_estimated"`
	Jobs             float64  `json:"jobs"`
	Processes        *float64 `json:"processes"`
	Paused           bool     `json:"paused"`
	// These are as the target that lists it sees it.
	ThresholdSeconds float64 `json:"threshold_seconds"`
	Unserved         bool    `json:"unserved"`
}

// An Event is an entry in a target's stored history.
type Event struct {
	At     time.Time `json:"at"`
	Kind   string    `json:"kind"`
	From   int       `json:"from"`
	To     int       `json:"to"`
	Reason string    `json:"reason"`
}

// A Sample is one point of a target's charts.
type Sample struct {
	At             time.Time `json:"at"`
	LatencySeconds *float32  `json:"latency_seconds"`
	Workers        *float32  `json:"workers"`
	LatencyRatio   *float32  `json:"latency_ratio"`
}

// instant is t as the JSON has it, or nil for the zero time.
func instant(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Millisecond))
}
