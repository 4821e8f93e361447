package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/version"

	"github.com/spillway/spillway/internal/base/human"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

const (
	// maxQueues is how many of a target's queues a report lists, and how many more for each
	// of up to maxWords words that are looked for.
	maxQueues = 10
	maxWords  = 10
)

// Facts are what a Report is made from.
type Facts struct {
	Now      time.Time
	Config   *config.Config
	Watchers *Watchers
	// Reading is empty until the first has ended.
	Reading *Reading
	// Measures says whether this process reads the sources.
	Measures bool

	// Mode is empty in a process that has no scaler.
	Mode      scaler.Mode
	Evaluator string
	Targets   []scaler.Status
	Budgets   []scaler.BudgetStatus
	Abandoned map[string]int
	// Pipeline is nil if no decisions are expected from a Prometheus.
	Pipeline *Pipeline

	Rules     RuleResults
	Alerts    []rules.Alert
	Notices   []string
	ReloadErr error
	// FindQueues holds words. Each target also lists a few queues whose names contain one.
	FindQueues string
}

// A Pipeline is what a scaler knows of the path from Prometheus.
type Pipeline struct {
	Alive bool
	// Last is the time of the last heartbeat, and Since when this process began to listen.
	Last, Since time.Time
	// Failover says that the embedded evaluator decides while it is not alive.
	Failover bool
}

// Report puts the facts in order, and into words.
func (f Facts) Report() Report {
	r := Report{
		At: value(instant(f.Now)), MeasuredAt: instant(f.Reading.at), Version: version.Version,
		Mode: cmp.Or(string(f.Mode), ModeExporter), Evaluator: f.Evaluator,
		Notices: append([]string{}, f.Notices...), Heartbeat: f.heartbeat(),
		Alerts: f.alerts(), Abandoned: f.abandoned(), Sources: f.sources(), Limiters: f.limiters(), Budgets: f.budgets(),
	}
	if f.ReloadErr != nil {
		r.ReloadError = f.ReloadErr.Error()
	}
	r.Targets = f.targets(value(r.Heartbeat).Health == Critical)
	return r
}

func (f Facts) heartbeat() *Heartbeat {
	p := f.Pipeline
	if p == nil {
		return nil
	}
	h := &Heartbeat{Health: Warning, LastAt: instant(p.Last), TimeoutSeconds: f.Config.HeartbeatTimeout.Seconds()}
	silence := "No heartbeat has arrived"
	if !p.Last.IsZero() {
		silence = "No heartbeat for " + span(f.Now.Sub(p.Last))
	}
	switch {
	case p.Alive:
		h.Health, h.Summary = OK, fmt.Sprintf("The last heartbeat arrived %s ago.", span(f.Now.Sub(p.Last)))
	case p.Failover:
		h.Summary = silence + ", so the embedded evaluator decides."
	case f.Now.Sub(p.Since) < f.Config.HeartbeatTimeout:
		h.Summary = "Waiting for a heartbeat from Prometheus and Alertmanager."
	default:
		h.Health, h.Summary = Critical, silence+", so no decision arrives either. Try spillway check --prometheus-url."
	}
	return h
}

func (f Facts) alerts() []Alert {
	alerts := make([]Alert, len(f.Alerts))
	for i, a := range f.Alerts {
		alerts[i] = Alert{
			Name: a.Labels["alertname"], Severity: a.Labels["severity"], Target: a.Labels["target"], Source: a.Labels["source"],
			Queue: a.Labels["queue"], Budget: a.Labels["budget"], Receiver: a.Labels["receiver"],
			Description: human.Respell(a.Annotations["description"]), RunbookURL: a.Annotations["runbook_url"],
		}
	}
	slices.SortFunc(alerts, func(a, b Alert) int {
		return cmp.Or(worseFirst(Health(a.Severity), Health(b.Severity)), strings.Compare(a.Name, b.Name), strings.Compare(a.Description, b.Description))
	})
	return alerts
}

func (f Facts) abandoned() []Abandoned {
	all := []Abandoned{}
	for _, name := range slices.Sorted(maps.Keys(f.Abandoned)) {
		all = append(all, Abandoned{name, f.Abandoned[name], fmt.Sprintf(
			"The target %s was removed with %s above its baseline. Scale it down yourself, then run: spillway forget %[1]s",
			name, Count(f.Abandoned[name], "worker"))})
	}
	return all
}

func (f Facts) sources() []Source {
	all := []Source{}
	if !f.Measures {
		return all
	}
	measuredAt := map[string]time.Time{}
	for _, c := range f.Config.Sources {
		measuredAt[c.Name] = f.Reading.measuredAt(config.Target{Source: c.Name})
	}
	// Only a target's metrics tell the age of a source that is read at its own pace.
	for _, t := range f.Config.Targets {
		measuredAt[t.Source] = f.Reading.measuredAt(t)
	}
	// Only the rate policy prepares for upcoming jobs.
	prepares := func(source string) bool {
		return slices.ContainsFunc(f.Config.Targets, func(t config.Target) bool { return t.Source == source && t.Policy.Kind == "rate" })
	}
	for _, c := range f.Config.Sources {
		s := Source{Name: c.Name, Kind: c.Kind, Health: OK, ReadDurationSeconds: f.Reading.readSeconds[c.Name], MeasuredAt: instant(measuredAt[c.Name])}
		switch err := f.Reading.sourceErrs[c.Name]; {
		case err != nil:
			s.Health, s.Error, s.Summary = Critical, err.Error(), "Cannot be read: "+err.Error()
		case s.ReadDurationSeconds == nil:
			s.Health, s.Summary = Warning, "Has not answered yet."
		case f.Reading.slow[c.Name]:
			s.Health, s.Summary = Warning, fmt.Sprintf("Slow: a read takes %s, so it is read at its own pace, and scaling lags by that much. Set read_interval if that is expected.", seconds(*s.ReadDurationSeconds))
		case f.Reading.upcomingFailing[c.Name] && prepares(c.Name):
			s.Health, s.Summary = Warning, "Its upcoming jobs cannot be counted, so no workers are started ahead of them. The log has the cause."
		case c.Limiters:
			s.Summary = fmt.Sprintf("Read in %s.", seconds(*s.ReadDurationSeconds))
		default:
			s.Summary = fmt.Sprintf("%s, read in %s.", Count(len(f.Reading.queues[c.Name]), "queue"), seconds(*s.ReadDurationSeconds))
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b Source) int { return cmp.Or(worseFirst(a.Health, b.Health), strings.Compare(a.Name, b.Name)) })
	return all
}

func (f Facts) limiters() []Limiter {
	all := []Limiter{}
	for name, measured := range f.Reading.limiters {
		l := *measured
		l.Name, l.Health = name, OK
		if l.overloaded() {
			l.Health = Warning
		}
		l.Summary = "It " + l.doing() + "."
		all = append(all, l)
	}
	slices.SortFunc(all, func(a, b Limiter) int {
		return cmp.Or(worseFirst(a.Health, b.Health), strings.Compare(a.Name, b.Name))
	})
	return all
}

func (f Facts) statuses() map[string]*scaler.Status {
	byName := make(map[string]*scaler.Status, len(f.Targets))
	for i := range f.Targets {
		byName[f.Targets[i].Name] = &f.Targets[i]
	}
	return byName
}

func (f Facts) situation(c config.Target, st *scaler.Status, cutOff bool) situation {
	return situation{Facts: &f, config: c, status: st, measured: value(f.Reading.targets[c.Name]), limiter: f.Reading.limiters[c.Limiter], cutOff: cutOff}
}

func (f Facts) targets(cutOff bool) []Target {
	statuses := f.statuses()
	all := make([]Target, len(f.Config.Targets))
	byName := make(map[string]*Target, len(all))
	for i, c := range f.Config.Targets {
		all[i], byName[c.Name] = f.target(c, statuses[c.Name], cutOff), &all[i]
	}
	for source := range f.Reading.queues {
		for _, q := range f.Reading.Queues(source) {
			for _, name := range f.Watchers.Of(source, q.Name) {
				byName[name].Queues = append(byName[name].Queues, q)
			}
		}
	}
	words := strings.Fields(strings.ToLower(f.FindQueues))
	for i, c := range f.Config.Targets {
		all[i].keepWorstQueues(c.Policy, value(f.Reading.targets[c.Name]), words[:min(len(words), maxWords)])
	}
	steadyLast := func(t Target) int { return slices.Index([]State{Steady}, t.State) }
	slices.SortFunc(all, func(a, b Target) int {
		return cmp.Or(worseFirst(a.Health, b.Health), cmp.Compare(steadyLast(a), steadyLast(b)), strings.Compare(a.Name, b.Name))
	})
	return all
}

// keepWorstQueues gives each queue its threshold, and keeps those that are furthest towards it,
// or have one of the words in their names.
func (t *Target) keepWorstQueues(p scaler.Policy, m measured, words []string) {
	thresholds := sizing.NewThresholds(p.LatencyThreshold, p.QueueThresholds)
	for i := range t.Queues {
		q := &t.Queues[i]
		q.ThresholdSeconds = thresholds.Of(q.Name).Seconds()
		_, q.Unserved = m.unserved[q.Name]
	}
	if t.QueueThresholds = thresholds.PerQueue(); t.QueueThresholds {
		slices.SortStableFunc(t.Queues, func(a, b Queue) int { return cmp.Compare(b.wait()*a.ThresholdSeconds, a.wait()*b.ThresholdSeconds) })
	}
	t.QueueCount = len(t.Queues)
	kept, found := t.Queues[:min(len(t.Queues), maxQueues)], make([]int, len(words))
	for _, q := range t.Queues[len(kept):] {
		wanted := false
		for i, word := range words {
			if found[i] < maxQueues && strings.Contains(strings.ToLower(q.Name), word) {
				found[i]++
				wanted = true
			}
		}
		if wanted {
			kept = append(kept, q)
		}
	}
	t.Queues = kept
}

// target takes a nil status in a process that has no scaler.
func (f Facts) target(c config.Target, st *scaler.Status, cutOff bool) Target {
	m := value(f.Reading.targets[c.Name])
	t := Target{
		Name: c.Name, Policy: c.Policy.Kind, Source: c.Source, Limiter: c.Limiter,
		MeasuredAt:     instant(f.Reading.measuredAt(c)),
		LatencySeconds: f.Reading.latency(c), Jobs: m.jobs, Slots: m.slots, BusySlots: m.busy,
		LatencyRatio: m.ratio, NeededWorkers: m.needed, SizingBasis: string(m.basis), JobDurationSeconds: m.jobSeconds, ArrivingJobsPerSecond: m.arrivals,
		LatencyEstimated: m.estimated, MaxUsefulWorkers: m.maxUseful,
		Queues: []Queue{}, Events: []Event{},
	}
	if l := f.Reading.limiters[c.Limiter]; l != nil {
		t.LatencyThresholdSeconds = &l.LatencyTargetSeconds
	} else if c.Limiter == "" {
		t.LatencyThresholdSeconds = new(c.Policy.LatencyThreshold.Seconds())
		if c.Policy.Kind == "step" {
			t.RestoredThresholdSeconds = new(c.Policy.RestoredThreshold.Seconds())
		}
	}
	s := f.situation(c, st, cutOff)
	if st != nil {
		var changedAt time.Time
		if n := len(st.History); n > 0 {
			changedAt = st.History[n-1].At
		}
		s.rules = f.Rules.of(c.Name, changedAt)
	}
	v := s.verdict()
	t.Health, t.State, t.Summary = v.health, v.state, v.sentence
	t.Late, t.Promise = s.load().state == Late, s.promise()
	if st == nil {
		return t
	}

	t.Pool, t.ProviderError, t.StateError = st.Pool, st.ProviderError, st.StateError
	if st.Known {
		t.Workers, t.BaselineWorkers, t.MinWorkers, t.MaxWorkers = &st.Workers, &st.Baseline, &st.MinWorkers, &st.MaxWorkers
		t.WorkersAt, t.WorkersStale = instant(st.WorkersAt), st.WorkersStale
	}
	t.Pin, t.BudgetHold = pinOf(st), budgetHoldOf(st)
	t.Drain = newDrain(st.Drain)
	if st.Paused {
		t.Pause = &Pause{instant(st.PausedUntil)}
	}
	if st.Hold != nil {
		t.Hold = &Hold{string(st.Hold.Outcome), st.Hold.Reason, instant(st.HoldUntil)}
	}
	for _, e := range slices.Backward(st.History) {
		t.Events = append(t.Events, Event{value(instant(e.At)), e.Kind, e.From, e.To, human.Respell(e.Reason)})
	}
	return t
}

func worseFirst(a, b Health) int {
	order := []Health{Unknown, Warning, Critical}
	return cmp.Compare(slices.Index(order, b), slices.Index(order, a))
}
