package status

import "time"

// RuleResults are what the rules found at their last evaluation, by target. All but
// missing are empty where a Prometheus runs the rules.
type RuleResults struct {
	at time.Time
	// up and down are proposals. Under the rate policy their values are counts.
	up, down map[string]float64
	// unrestored is the wait that holds a step event open.
	unrestored map[string]float64
	// These say until when a change must wait, in Unix seconds.
	nextStep, nextShrink, longJobHold map[string]float64
	// queuedMost is the count to which queue time can grow a pool, and queuedLeast that which it keeps.
	queuedMost, queuedLeast map[string]float64
	// missing counts the workers that have had time to come up, and are not alive.
	missing map[string]float64
}

// NewRuleResults takes the time of the evaluation, and a way to look its results up.
func NewRuleResults(at time.Time, recorded func(selector string) map[string]float64) RuleResults {
	return RuleResults{
		at:          at,
		up:          recorded(`target:spillway_proposed:workers{spillway_action="scale_up"}`),
		down:        recorded(`target:spillway_proposed:workers{spillway_action="scale_down"}`),
		unrestored:  recorded("target:spillway_unrestored:seconds"),
		nextStep:    recorded("target:spillway_next_step:timestamp_seconds"),
		nextShrink:  recorded("target:spillway_next_shrink:timestamp_seconds"),
		longJobHold: recorded("target:spillway_long_job_hold:timestamp_seconds"),
		queuedMost:  recorded("target:spillway_queued_most:workers"),
		queuedLeast: recorded("target:spillway_queued_least:workers"),
		missing:     recorded("target:spillway_missing:workers"),
	}
}

// findings are the RuleResults of one target. Each is nil if its rule had none.
type findings struct {
	up, down, unrestored, nextStep, nextShrink, longJobHold, queuedMost, queuedLeast *float64
}

// of returns nothing for a target that has changed since the rules ran.
func (r RuleResults) of(target string, changedAt time.Time) findings {
	if !changedAt.Before(r.at) {
		return findings{}
	}
	find := func(results map[string]float64) *float64 {
		if v, ok := results[target]; ok {
			return &v
		}
		return nil
	}
	return findings{
		find(r.up), find(r.down), find(r.unrestored), find(r.nextStep), find(r.nextShrink), find(r.longJobHold),
		find(r.queuedMost), find(r.queuedLeast),
	}
}
