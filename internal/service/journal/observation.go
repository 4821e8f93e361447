package journal

import (
	"time"

	"github.com/spillway/spillway/scaler"
)

// An Observation is what is known of a target at one moment. What is not known is nil.
type Observation struct {
	Target string

	Workers   *int
	AtMaximum bool
	// Changing says that a call to the provider is under way.
	Changing bool

	// MeasuredAt is when the reading began that the next three come from.
	MeasuredAt   time.Time
	Late         *bool
	LatencyRatio *float64
	Load         Load

	// History is the scaler's latest events, whether or not they have been recorded.
	History    []scaler.Event
	Conditions []Condition
}

// A Load is the numbers that explain an event.
type Load struct {
	// Queue is the one that is furthest towards its threshold, if a job waits. For a
	// limiter's target, the latency is its p90 and the threshold its target.
	Queue            string   `json:"queue"`
	LatencySeconds   *float64 `json:"latency_seconds"`
	ThresholdSeconds *float64 `json:"threshold_seconds"`

	Jobs                  *float64 `json:"jobs"`
	OverdueJobs           *float64 `json:"overdue_jobs"`
	ArrivingJobsPerSecond *float64 `json:"arriving_jobs_per_second"`
	JobDurationSeconds    *float64 `json:"job_duration_seconds"`
	NeededWorkers         *float64 `json:"needed_workers"`
	// ShedRatio is nil unless the target has a limiter.
	ShedRatio *float64 `json:"shed_ratio"`
}

// The kinds of a Condition.
const (
	Hold  = "hold"
	Alert = "alert"
)

// A Condition lasts for a while. Its beginning and its end are an event each.
type Condition struct {
	Kind string
	// Name tells it from others of its kind. The Reason may change while it lasts.
	Name   string
	Reason string
}

func (c Condition) is(other Condition) bool { return c.Kind == other.Kind && c.Name == other.Name }
