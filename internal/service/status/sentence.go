package status

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/scaler"
)

// A situation is all that is known of one target. Its sentence names a coming
// change only where the state and the policy's numbers settle it.
type situation struct {
	*Facts
	config config.Target
	// status is nil without a scaler, and limiter unless one reports.
	status   *scaler.Status
	limiter  *Limiter
	measured measured
	// cutOff says that no decision can arrive.
	cutOff bool
}

type verdict struct {
	health   Health
	state    State
	sentence string
}

func (s situation) verdict() verdict {
	v := s.judge()
	v.sentence = strings.ToUpper(v.sentence[:1]) + strings.TrimSuffix(v.sentence[1:], ".") + "."
	return v
}

func (s situation) judge() verdict {
	st, load := s.status, s.load()
	if st == nil {
		return load
	}
	if v, held := s.hold(); held {
		return v
	}
	switch {
	case !st.Known && s.Mode == scaler.WrongHost:
		return verdict{Warning, NoData, "the count is not known: this host does not act, and no other has stored it"}
	case !st.Known:
		return verdict{Warning, NoData, "waiting for the provider's first answer"}
	case s.Mode == scaler.Disabled:
		return verdict{load.health, load.state, s.at("at", "and scaling is disabled") + ": " + load.sentence}
	case s.Mode == scaler.WrongHost:
		return verdict{load.health, load.state, s.at("at", "and this host does not act") + ": " + load.sentence}
	case s.cutOff:
		return verdict{Critical, Held, s.holding("the alert pipeline is silent, so no decision arrives" + s.floor())}
	case s.config.Source == "" && s.Pipeline == nil:
		return verdict{Critical, NoData, s.holding("the target has no source, and no Prometheus decides for it")}
	case !s.measuredHere():
		return s.unmeasured()
	case !s.steps() && (st.Workers < st.MinWorkers || st.Workers > st.MaxWorkers && load.state != NoData):
		return verdict{load.health, Scaling, fmt.Sprintf("going from %d into the present bounds of %d to %d", st.Workers, st.MinWorkers, st.MaxWorkers)}
	case load.state == NoData:
		return verdict{load.health, NoData, s.holding(load.sentence + ", so nothing shrinks" + s.floor())}
	case load.state == Late && st.Workers >= st.MaxWorkers:
		return verdict{Critical, AtMaximum, s.at("at", "which is the maximum") + ": " + load.sentence}
	case s.steps():
		return s.step(load)
	}
	return s.sized(load)
}

// steps says whether the two rules of the step policy decide. A limiter has its own.
func (s situation) steps() bool { return s.config.Policy.Kind == "step" && s.config.Limiter == "" }

func (s situation) measuredHere() bool { return s.Measures && s.config.Source != "" }

// load says how the target's queues or limiter fare, whatever its workers do.
func (s situation) load() verdict {
	c, latency := s.config, s.measured.latency
	switch {
	case !s.measuredHere():
		return verdict{OK, Steady, "its load is measured elsewhere"}
	case s.Reading.sourceErrs[c.Source] != nil:
		return verdict{Critical, NoData, fmt.Sprintf("the source %s cannot be read", c.Source)}
	case s.Reading.readSeconds[c.Source] == nil:
		return verdict{Warning, NoData, fmt.Sprintf("the source %s has not answered yet", c.Source)}
	case c.Limiter != "" && s.limiter == nil:
		return verdict{Critical, NoData, fmt.Sprintf("no replica of the limiter %s reports", c.Limiter)}
	case c.Limiter != "" && s.limiter.strained():
		return verdict{Warning, Late, "the limiter " + s.limiter.doing()}
	case c.Limiter != "":
		return verdict{OK, Steady, "the limiter " + s.limiter.doing()}
	case latency == nil:
		return verdict{Warning, NoData, "the age of the waiting jobs is not known"}
	}
	threshold := seconds(c.Policy.LatencyThreshold.Seconds())
	switch {
	case *latency > c.Policy.LatencyThreshold.Seconds():
		return verdict{Warning, Late, fmt.Sprintf("latency is %s, above the threshold of %s", seconds(*latency), threshold)}
	case *latency == 0 && value(s.measured.jobs) == 0:
		return verdict{OK, Steady, "no job is waiting"}
	}
	return verdict{OK, Steady, fmt.Sprintf("latency is %s, within the threshold of %s", seconds(*latency), threshold)}
}

// hold covers what keeps the scaler from carrying out any decision.
func (s situation) hold() (verdict, bool) {
	st := s.status
	// Between two tries at something that fails, nothing is held.
	if st.Hold == nil && st.StateError != "" {
		return verdict{Critical, Held, s.holding("the state store failed: " + st.StateError)}, true
	} else if st.Hold == nil {
		return verdict{Critical, Held, s.holding("the provider failed (" + st.ProviderError + ")")}, st.ProviderError != ""
	}
	reason, wait, retry := st.Hold.Reason, span(st.HoldUntil.Sub(s.Now)), ""
	if !st.HoldUntil.IsZero() {
		retry = "; next try in " + wait
	}
	switch st.Hold.Outcome {
	case "paused":
		if st.HoldUntil.IsZero() {
			return verdict{Warning, Paused, s.at("paused at", "") + " until someone resumes it"}, true
		}
		return verdict{Warning, Paused, s.at("paused at", "") + ": resumes in " + wait}, true
	case "hands_off":
		return verdict{Warning, Held, "hands off until someone raises the count: " + reason}, true
	case "busy":
		return verdict{OK, Scaling, s.at("at", "") + ": " + reason}, true
	case "maintenance":
		return verdict{Warning, Held, s.holding(reason + retry)}, true
	case "provider_failed", "provider_rejected":
		reason = "the provider failed (" + reason + ")"
	}
	return verdict{Critical, Held, s.holding(reason + retry)}, true
}

// step follows the two rules of the step policy, for a target that may grow or is not late.
func (s situation) step(load verdict) verdict {
	st, p, wait := s.status, s.config.Policy, s.intervalLeft()
	switch {
	case load.state == Late && st.Depth > 0 && wait > 0:
		return verdict{Warning, Late, s.holding("next step in " + span(wait) + ", as " + load.sentence)}
	case load.state == Late:
		return verdict{Warning, Late, fmt.Sprintf("going from %d to %d: %s", st.Workers, st.Workers+1, load.sentence)}
	case st.Workers <= st.MinWorkers:
		return verdict{OK, Steady, s.at("steady at", "") + ": " + load.sentence}
	case *s.measured.latency > p.RestoredThreshold.Seconds():
		return verdict{OK, ScaledUp, s.holding(fmt.Sprintf("back to %d once latency has fallen from %s to %s",
			st.MinWorkers, seconds(*s.measured.latency), seconds(p.RestoredThreshold.Seconds())))}
	case wait > 0:
		return verdict{OK, ScaledUp, s.holding(fmt.Sprintf("back to %d in %s, if latency stays down", st.MinWorkers, span(wait)))}
	case s.keptUp() != "":
		return verdict{OK, ScaledUp, s.holding(s.keptUp())}
	}
	return verdict{OK, Scaling, fmt.Sprintf("going from %d back to %d: %s", st.Workers, st.MinWorkers, load.sentence)}
}

// sized covers the policies whose count the rules work out from the load.
func (s situation) sized(load verdict) verdict {
	st, least := s.status, s.status.MinWorkers
	if s.config.Limiter != "" {
		least = max(least, 1) // No request could wake it from 0.
	}
	switch {
	case st.Workers == 0 && st.MaxWorkers > 0 && s.config.Limiter == "" && value(s.measured.jobs) > 0:
		return verdict{load.health, Scaling, "waking from 0: " + load.sentence}
	case st.Workers == 0 && st.MaxWorkers > 0 && s.config.Limiter == "":
		return verdict{OK, Steady, "asleep at 0: the first job wakes it"}
	case load.state == Late:
		return verdict{Warning, Late, s.at("at", fmt.Sprintf("with room to grow to %d", st.MaxWorkers)) + ": " + load.sentence}
	case st.Workers <= least:
		return verdict{OK, Steady, s.at("steady at", "which is the minimum") + ": " + load.sentence}
	}
	return verdict{OK, ScaledUp, s.at("at", fmt.Sprintf("until the load fits in fewer (down to %d)", least)) + ": " + cmp.Or(s.keptUp(), load.sentence)}
}

// unmeasured covers a target whose load only Prometheus sees.
func (s situation) unmeasured() verdict {
	st := s.status
	switch wait := s.intervalLeft(); {
	case s.steps() && st.Depth > 0 && wait > 0:
		return verdict{OK, ScaledUp, s.holding("the next step, up or down, can come in " + span(wait))}
	case st.Workers > st.MinWorkers:
		return verdict{OK, ScaledUp, s.at("at", fmt.Sprintf("within %d to %d", st.MinWorkers, st.MaxWorkers)) + ": Prometheus decides the next change"}
	}
	return verdict{OK, Steady, s.at("steady at", "") + ": Prometheus decides the next change"}
}

// keptUp names the guard that stops a scale-down, if one does.
func (s situation) keptUp() string {
	p := s.config.Policy
	switch {
	case s.measured.unknownQueues > 0:
		return "a queue holds jobs of unknown age, so nothing shrinks"
	case p.LongJob > 0 && s.measured.longestJob >= p.LongJob.Seconds():
		return fmt.Sprintf("a job has run for %s, which puts off a scale-down by up to %s", seconds(s.measured.longestJob), span(p.LongJobMaxHold))
	}
	return ""
}

func (s situation) intervalLeft() time.Duration {
	return s.status.LastScaleUp.Add(s.config.Policy.AlertInterval).Sub(s.Now)
}

func (s situation) floor() string {
	if floor := min(s.config.Policy.NoDataWorkers, s.status.MaxWorkers); s.status.Workers < floor {
		return fmt.Sprintf("; it rises to its floor of %d if that lasts", floor)
	}
	return ""
}

func (s situation) holding(why string) string { return s.at("holding at", "") + ": " + why }

// at begins a sentence with the count, as in "holding at 3, and so on".
func (s situation) at(verb, aside string) string {
	count := "an unknown count"
	if s.status.Known {
		count = fmt.Sprint(s.status.Workers)
	}
	return strings.TrimSuffix(verb+" "+count+", "+aside, ", ")
}
