package status

import (
	"cmp"
	"time"

	"github.com/spillway/spillway/internal/service/journal"
)

// readingGrace is how long after the next tick was due a reading still counts as current.
const readingGrace = 20 * time.Second

// Observations are what the journal keeps of the facts.
func (f Facts) Observations() []journal.Observation {
	if f.Now.Sub(f.Reading.at) > f.Config.PollInterval+readingGrace {
		f.Reading = &Reading{}
	}
	statuses, oldest := f.statuses(), f.oldestQueues()
	cutOff := value(f.heartbeat()).Health == Critical
	alerts := f.alertsByScope()

	all := make([]journal.Observation, len(f.Config.Targets))
	for i, c := range f.Config.Targets {
		s := f.situation(c, statuses[c.Name], cutOff)
		load := s.load()
		o := journal.Observation{Target: c.Name}
		if load.state == Late || load.state == Steady {
			o.MeasuredAt, o.Late, o.LatencyRatio, o.Load = f.Reading.at, new(load.state == Late), s.measured.ratio, s.numbers(oldest[c.Name].Name)
		}
		if st := s.status; st != nil {
			o.History, o.Conditions = st.History, s.holds(load)
			o.Changing = st.Hold != nil && st.Hold.Outcome == "busy"
			if st.Known && !st.WorkersStale {
				o.Workers, o.AtMaximum = new(st.Workers), st.Workers >= st.MaxWorkers && st.Pin == nil // A pin is both bounds.
			}
		}
		o.Conditions = append(o.Conditions, alerts[scope{target: c.Name}]...)
		if c.Source != "" {
			o.Conditions = append(o.Conditions, alerts[scope{source: c.Source}]...)
		}
		for _, b := range c.Budgets {
			o.Conditions = append(o.Conditions, alerts[scope{budget: b.Name}]...)
		}
		o.Conditions = append(o.Conditions, alerts[scope{}]...)
		all[i] = o
	}
	return all
}

// A scope is what an alert is about: a target, a source, a budget or, if it is empty, everything.
type scope struct{ target, source, budget string }

func (f Facts) alertsByScope() map[scope][]journal.Condition {
	byScope := map[scope][]journal.Condition{}
	for _, a := range f.alerts() {
		about, name := scope{target: a.Target}, a.Name
		if a.Target == "" {
			about.source, about.budget = a.Source, a.Budget
		}
		// The journal tells a target's alerts apart by their names.
		if subject := cmp.Or(a.Queue, about.budget, a.Receiver); subject != "" {
			name += " for " + quoted(subject)
		}
		byScope[about] = append(byScope[about], journal.Condition{Kind: journal.Alert, Name: name, Reason: a.Description})
	}
	return byScope
}

// oldestQueues returns, by target, the queue whose jobs have waited longest for its workers.
func (f Facts) oldestQueues() map[string]Queue {
	oldest := map[string]Queue{}
	for source, queues := range f.Reading.queues {
		for _, q := range queues {
			if q.wait() <= 0 {
				continue
			}
			for _, target := range f.Watchers.Of(source, q.Name) {
				_, unserved := value(f.Reading.targets[target]).unserved[q.Name]
				if known := oldest[target]; !unserved && (q.wait() > known.wait() || q.wait() == known.wait() && q.Name < known.Name) {
					oldest[target] = *q
				}
			}
		}
	}
	return oldest
}

// numbers are those of a target whose load is known.
func (s situation) numbers(oldestQueue string) journal.Load {
	if l := s.limiter; l != nil {
		return journal.Load{LatencySeconds: l.LatencyP90Seconds, ThresholdSeconds: new(l.LatencyTargetSeconds), ShedRatio: new(l.shedShare())}
	}
	m := s.measured
	load := journal.Load{
		Queue: oldestQueue, LatencySeconds: m.latency, ThresholdSeconds: new(s.config.Policy.LatencyThreshold.Seconds()),
		Jobs: m.jobs, ArrivingJobsPerSecond: m.arrivals, JobDurationSeconds: m.jobSeconds, NeededWorkers: m.needed,
	}
	if name, q := m.worstQueue(); q != nil {
		load.Queue, load.LatencySeconds, load.ThresholdSeconds = name, new(q.latency), new(q.threshold)
	}
	if m.overdueJobs > 0 {
		load.OverdueJobs = new(m.overdueJobs)
	}
	return load
}

// holds returns what keeps the count from following the load, where the scaler's own
// events do not tell of its beginning and end. A failure lasts through the tries in between.
func (s situation) holds(load verdict) (holds []journal.Condition) {
	add := func(holding bool, name, reason string) {
		if holding {
			holds = append(holds, journal.Condition{Kind: journal.Hold, Name: name, Reason: reason})
		}
	}
	st := s.status
	_, longJob := s.Rules.longJobHold[s.config.Name]
	add(st.StateError != "", "a failing state store", st.StateError)
	add(st.ProviderError != "", "a failing provider", st.ProviderError)
	add(s.cutOff, "a silent alert pipeline", "no decision arrives")
	add(load.state == NoData, "an unknown load", load.sentence+", so nothing shrinks")
	add(longJob && st.Workers > st.MinWorkers, "a long job", "it has run for "+seconds(s.measured.longestJob)+", which puts off a scale-down")
	if h := st.BudgetHold; h != nil {
		add(true, "the budget "+h.Budget, h.Reason)
	}
	return holds
}
