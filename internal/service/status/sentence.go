package status

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/scaler"
)

// A situation is all that is known of one target. Its sentence says what the scaler,
// the model and the rules have found, and works no policy out for itself.
type situation struct {
	*Facts
	config config.Target
	// status is nil without a scaler, and limiter unless one reports.
	status   *scaler.Status
	limiter  *Limiter
	measured measured
	rules    findings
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
	sentences := append([]string{v.sentence}, s.lastKnown(v.state)...)
	mayShrink := s.status != nil && s.status.Workers > s.status.MinWorkers
	if sizing := s.sizing(mayShrink); v.state != Held && v.state != Paused && v.state != Pinned && sizing != "" {
		sentences = append(sentences, sizing)
	}
	cautions := s.measured.cautions()
	if s.sizedByModel() && mayShrink && s.config.Policy.MinWorkers == 0 && s.measured.jobs != nil && s.measured.busy == nil {
		cautions = append(cautions, "its last worker stays, since the source does not show whether that is idle")
	}
	cautions = slices.Concat(cautions, s.drainCautions(), s.queueTimeCautions())
	if len(cautions) > 0 && v.health == OK {
		v.health = Warning
	}
	if text, health := s.missingWorkers(); text != "" {
		sentences = append(sentences, text)
		if worseFirst(health, v.health) < 0 {
			v.health = health
		}
	}
	sentences = slices.Concat(sentences, cautions, s.measured.advice())
	for i, text := range sentences {
		sentences[i] = strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
	}
	v.sentence = strings.Join(sentences, " ")
	return v
}

// lastKnown says what a failure of the store or the provider has made uncertain, or hides.
func (s situation) lastKnown(state State) (sentences []string) {
	switch st := s.status; {
	case st == nil || !st.WorkersStale:
	case st.WorkersAt.IsZero():
		sentences = append(sentences, "that count is the last known")
	default:
		sentences = append(sentences, fmt.Sprintf("that count is the last known, from %s ago", span(s.Now.Sub(st.WorkersAt))))
	}
	switch st := s.status; {
	case st == nil || !st.Paused || state == Paused:
	case st.PausedUntil.IsZero():
		sentences = append(sentences, "it was last known to be paused until someone resumes it")
	default:
		sentences = append(sentences, "it was last known to be paused, with "+span(st.PausedUntil.Sub(s.Now))+" still to go")
	}
	return sentences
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
	case st.Drain.Active:
		return s.draining(load)
	case st.Pin != nil:
		return s.pinned(load)
	case st.BudgetHold != nil:
		return s.heldByBudget(load)
	case !s.measuredHere():
		return verdict{load.health, load.state, s.at("at", "as Prometheus decides") + ": " + load.sentence}
	case s.rules.up != nil:
		return s.going(*s.rules.up, st.Workers+1, load)
	case load.state == NoData:
		return verdict{load.health, NoData, s.holding(load.sentence + ", so nothing shrinks" + s.floor())}
	case load.state == Late && s.measured.maxUseful != nil && float64(st.Workers) >= *s.measured.maxUseful:
		limit := fmt.Sprintf("and more would not help, as its queues have only %s", Count(int(*s.measured.maxUseful), "partition"))
		return verdict{Critical, AtMaximum, s.at("at", limit) + ": " + load.sentence}
	case load.state == Late && st.Workers >= st.MaxWorkers:
		return verdict{Critical, AtMaximum, s.at("at", "which is the maximum") + ": " + load.sentence + s.ceiling()}
	case load.state == Late && s.rules.nextStep != nil && st.Depth > 0 && s.steps():
		return verdict{Warning, Late, s.holding("next step in " + s.until(*s.rules.nextStep) + ", as " + load.sentence)}
	case load.state == Late:
		return verdict{Warning, Late, s.at("at", fmt.Sprintf("with room to grow to %d", s.mostUseful())) + ": " + load.sentence}
	}
	return s.onTime(load)
}

// ceiling adds the platform's refusal, if the maximum comes from that and not from the settings.
func (s situation) ceiling() string {
	for _, e := range slices.Backward(s.status.History) {
		if e.Kind == "ceiling" && e.To == s.status.MaxWorkers {
			return ". Spillway " + e.Reason
		}
	}
	return ""
}

// mostUseful returns the maximum, or the most workers that the queues can keep busy if that is less.
func (s situation) mostUseful() int {
	if most := s.measured.maxUseful; most != nil {
		return min(s.status.MaxWorkers, int(*most))
	}
	return s.status.MaxWorkers
}

// steps says whether the rules of the step policy decide. A limiter has its own.
func (s situation) steps() bool { return s.config.Policy.Kind == "step" && s.config.Limiter == "" }

func (s situation) sizedByModel() bool {
	return s.config.Policy.Kind == "rate" && s.config.Limiter == ""
}

// sizing says what the count rests on, or is empty.
func (s situation) sizing(mayShrink bool) string {
	switch {
	case s.config.Limiter != "":
		return s.webSizing(mayShrink)
	case s.sizedByModel():
		return s.measured.sizing(mayShrink)
	}
	return ""
}

func (s situation) measuredHere() bool { return s.Measures && s.config.Source != "" }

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

// onTime covers a target whose jobs are not late, and that nothing holds.
func (s situation) onTime(load verdict) verdict {
	st, r := s.status, s.rules
	scaledUp := func(why string) verdict { return verdict{OK, ScaledUp, s.holding(why)} }
	switch {
	case st.Workers < st.MinWorkers || st.Workers > st.MaxWorkers && r.down == nil:
		return verdict{OK, Scaling, s.at("at", fmt.Sprintf("outside the present bounds of %d to %d", st.MinWorkers, st.MaxWorkers)) + ": " + load.sentence}
	case st.Workers == 0:
		return verdict{OK, Steady, "asleep at 0: " + load.sentence}
	case st.Workers <= st.MinWorkers && s.steps():
		return verdict{OK, Steady, s.at("steady at", "") + ": " + load.sentence}
	case st.Workers <= st.MinWorkers:
		return verdict{OK, Steady, s.at("steady at", "which is the minimum") + ": " + load.sentence}
	case r.longJobHold != nil:
		return scaledUp(fmt.Sprintf("a job has run for %s, which puts off a scale-down by up to %s", seconds(s.measured.longestJob), s.until(*r.longJobHold)))
	case r.down != nil && s.measured.unknownQueues > 0:
		return scaledUp("a queue holds jobs of unknown age, so nothing shrinks")
	case r.down != nil:
		return s.going(*r.down, st.MinWorkers, load)
	case r.nextShrink != nil:
		return scaledUp(fmt.Sprintf("workers can go in %s, as %s", s.until(*r.nextShrink), load.sentence))
	case r.unrestored != nil && s.steps():
		return scaledUp(fmt.Sprintf("back to %d once latency has fallen from %s to %s",
			st.MinWorkers, seconds(*r.unrestored), seconds(s.config.Policy.RestoredThreshold.Seconds())))
	case r.nextStep != nil && s.steps():
		return scaledUp(fmt.Sprintf("back to %d in %s, if latency stays down", st.MinWorkers, s.until(*r.nextStep)))
	}
	return verdict{OK, ScaledUp, s.at("at", fmt.Sprintf("within %d to %d", st.MinWorkers, st.MaxWorkers)) + ": " + load.sentence}
}

// going covers a proposal that has not been carried out yet. One of the step policy
// names no count, and goes to stepTo.
func (s situation) going(proposed float64, stepTo int, load verdict) verdict {
	st := s.status
	to := min(max(int(proposed), st.MinWorkers), st.MaxWorkers)
	if s.steps() {
		to = stepTo
	}
	if load.state == Steady {
		load.state = Scaling
	}
	return verdict{load.health, load.state, fmt.Sprintf("going from %d to %d: %s", st.Workers, to, load.sentence)}
}

func (s situation) until(unixSeconds float64) string {
	return span(time.UnixMilli(int64(math.Round(unixSeconds * 1000))).Sub(s.Now))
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
