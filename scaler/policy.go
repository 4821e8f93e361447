package scaler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/metric"
	"github.com/spillway/spillway/internal/base/setting"
)

const (
	policyStep = "step"
	policyRate = "rate"

	// maxCount bounds every configured count, to catch a slip of the hand.
	maxCount = 10_000
)

// A Policy holds a target's numbers. The scaler publishes them as gauges for the
// rules, and itself uses only the bounds and the alert interval.
// docs/policies.md explains each.
type Policy struct {
	// Kind is "step", which adds one worker at a time, or "rate", which sizes the pool from the load.
	Kind string `yaml:"kind"`
	// LatencyThreshold is the wait above which a job is late. The default is 10s.
	LatencyThreshold time.Duration `yaml:"latency_threshold"`
	// QueueThresholds replaces LatencyThreshold for the queues that it names or matches.
	QueueThresholds map[string]time.Duration `yaml:"queue_thresholds"`
	// AlertInterval is the time between two steps. The default is 3m.
	AlertInterval time.Duration `yaml:"alert_interval"`
	// MaxWorkers is the highest count. The rate policy requires it.
	MaxWorkers int `yaml:"max_workers"`
	// NoDataWorkers is the count to which a smaller pool rises while there is no data.
	NoDataWorkers int `yaml:"no_data_workers"`
	// LongJob is the run time from which a job holds off a scale-down. By default none does.
	LongJob time.Duration `yaml:"long_job"`
	// LongJobMaxHold is the longest that such jobs hold it off. The default is 1h.
	LongJobMaxHold time.Duration `yaml:"long_job_max_hold"`
	// QueueTimeThreshold is the wait before the app above which a limiter's target grows. 0 means none.
	QueueTimeThreshold time.Duration `yaml:"queue_time_threshold"`

	// RestoredThreshold is the latency at or below which an event of the step policy ends. The default is 0.
	RestoredThreshold time.Duration `yaml:"restored_threshold"`
	// MaxAdditionalWorkers is the most workers that an event of the step policy adds. The default is 2.
	MaxAdditionalWorkers int `yaml:"max_additional_workers"`

	// MinWorkers is the lowest count of the rate policy. The default is 1, and 0 scales to zero.
	MinWorkers int `yaml:"min_workers"`
	// ManualHold is how long the rate policy takes a count that a person set for a floor. The default is 15m.
	ManualHold time.Duration `yaml:"manual_hold"`
	// Schedules changes the bounds of the rate policy on certain days and in certain hours.
	Schedules []Schedule `yaml:"schedules"`
	// OnTime is the share of the jobs that are to start within their threshold. It is for
	// the rate policy, whose default is 99%.
	OnTime setting.Share `yaml:"on_time"`
}

// DefaultPolicy returns the defaults of a kind of policy, "step" or "rate".
// A rate policy still needs its MaxWorkers.
func DefaultPolicy(kind string) Policy {
	p := Policy{Kind: kind, LatencyThreshold: 10 * time.Second, AlertInterval: 3 * time.Minute, LongJobMaxHold: time.Hour}
	switch kind {
	case policyStep:
		p.MaxAdditionalWorkers = 2
	case policyRate:
		p.MinWorkers, p.ManualHold, p.OnTime = 1, 15*time.Minute, 0.99
	}
	return p
}

// Validate returns an error that names the first wrong setting.
func (p Policy) Validate() error {
	step, rate := p.Kind == policyStep, p.Kind == policyRate
	count := func(n int) bool { return n >= 0 && n <= maxCount }
	aCount := fmt.Sprintf("a count from 0 to %d", maxCount)
	const (
		notNegative = "0 or more seconds"
		onlyStep    = "no value, as only the step policy has this setting"
		onlyRate    = "no value, as only the rate policy has this setting"
	)
	for _, check := range []struct {
		ok  bool
		err error
	}{
		{step || rate, setting.Invalid("kind", p.Kind, "step or rate")},
		{p.LatencyThreshold > 0 || step && p.LatencyThreshold == 0, setting.Invalid("latency_threshold", p.LatencyThreshold, "more than 0 seconds")},
		{p.AlertInterval >= 0, setting.Invalid("alert_interval", p.AlertInterval, notNegative)},
		{p.LongJob >= 0, setting.Invalid("long_job", p.LongJob, notNegative)},
		{p.LongJobMaxHold >= 0, setting.Invalid("long_job_max_hold", p.LongJobMaxHold, notNegative)},
		{p.QueueTimeThreshold >= 0, setting.Invalid("queue_time_threshold", p.QueueTimeThreshold, notNegative)},
		{count(p.MaxWorkers), setting.Invalid("max_workers", p.MaxWorkers, aCount)},
		{count(p.NoDataWorkers), setting.Invalid("no_data_workers", p.NoDataWorkers, aCount)},
		{p.MaxWorkers == 0 || p.NoDataWorkers <= p.MaxWorkers, setting.Invalid("no_data_workers", p.NoDataWorkers, "at most max_workers")},

		{step || p.RestoredThreshold == 0, setting.Invalid("restored_threshold", p.RestoredThreshold, onlyStep)},
		{step || p.MaxAdditionalWorkers == 0, setting.Invalid("max_additional_workers", p.MaxAdditionalWorkers, onlyStep)},
		{p.RestoredThreshold >= 0 && p.RestoredThreshold <= p.LatencyThreshold, setting.Invalid("restored_threshold", p.RestoredThreshold, fmt.Sprintf("from 0 up to the latency threshold, which is %s", p.LatencyThreshold))},
		{count(p.MaxAdditionalWorkers), setting.Invalid("max_additional_workers", p.MaxAdditionalWorkers, aCount)},

		{rate || p.MinWorkers == 0, setting.Invalid("min_workers", p.MinWorkers, onlyRate)},
		{rate || p.ManualHold == 0, setting.Invalid("manual_hold", p.ManualHold, onlyRate)},
		{rate || len(p.Schedules) == 0, setting.Invalid("schedules", "a list", onlyRate)},
		{rate || p.OnTime == 0, setting.Invalid("on_time", p.OnTime, onlyRate)},
		{p.OnTime >= 0 && p.OnTime < 1, setting.Invalid("on_time", p.OnTime, "a share below 100%")},
		{step || p.MaxWorkers > 0, setting.Invalid("max_workers", p.MaxWorkers, "1 or more, as the rate policy needs a maximum")},
		{p.MinWorkers >= 0 && p.MinWorkers <= p.MaxWorkers, setting.Invalid("min_workers", p.MinWorkers, fmt.Sprintf("from 0 up to max_workers, which is %d", p.MaxWorkers))},
		{p.ManualHold >= 0, setting.Invalid("manual_hold", p.ManualHold, notNegative)},
	} {
		if !check.ok {
			return check.err
		}
	}
	if err := p.validateQueueThresholds(); err != nil {
		return err
	}
	_, err := p.windows()
	return err
}

func (p Policy) validateQueueThresholds() error {
	for _, queue := range slices.Sorted(maps.Keys(p.QueueThresholds)) {
		switch threshold := p.QueueThresholds[queue]; {
		case queue == "" || strings.Contains(queue, ","):
			return setting.Invalid("queue_thresholds", queue, "one queue or pattern for each time; for a comma within a name, write ?")
		case threshold < 0 || threshold == 0 && p.Kind != policyStep:
			return setting.Invalid(fmt.Sprintf("queue_thresholds[%.80s]", queue), threshold, "more than 0 seconds")
		}
	}
	return nil
}

// A policyGauge publishes one of a policy's numbers, if the policy has it.
type policyGauge struct {
	metric.Family
	value func(Policy) (float64, bool)
}

func newPolicyGauges() []policyGauge {
	gauge := func(name, help string, value func(Policy) (float64, bool)) policyGauge {
		return policyGauge{metric.Gauge(name, help, "target"), value}
	}
	return []policyGauge{
		gauge("spillway_target_latency_threshold_seconds", "Latency above which jobs are late.",
			func(p Policy) (float64, bool) { return p.LatencyThreshold.Seconds(), true }),
		gauge("spillway_target_restored_threshold_seconds", "Latency at or below which an event ends.",
			func(p Policy) (float64, bool) { return p.RestoredThreshold.Seconds(), p.Kind == policyStep }),
		gauge("spillway_target_queue_time_threshold_seconds", "Wait before the app above which a limiter's target grows.",
			func(p Policy) (float64, bool) { return p.QueueTimeThreshold.Seconds(), p.QueueTimeThreshold > 0 }),
		gauge("spillway_target_alert_interval_seconds", "Time between steps.",
			func(p Policy) (float64, bool) { return p.AlertInterval.Seconds(), true }),
		gauge("spillway_target_max_additional_workers", "Most workers that an event adds to the baseline.",
			func(p Policy) (float64, bool) { return float64(p.MaxAdditionalWorkers), p.Kind == policyStep }),
		gauge("spillway_target_no_data_workers", "Count to rise to while there is no data.",
			func(p Policy) (float64, bool) { return float64(p.NoDataWorkers), p.NoDataWorkers > 0 }),
		gauge("spillway_target_long_job_seconds", "Run time from which a job holds off a scale-down.",
			func(p Policy) (float64, bool) { return p.LongJob.Seconds(), p.LongJob > 0 }),
		gauge("spillway_target_long_job_max_hold_seconds", "Longest time for which long jobs hold off a scale-down.",
			func(p Policy) (float64, bool) { return p.LongJobMaxHold.Seconds(), p.LongJob > 0 }),
	}
}
