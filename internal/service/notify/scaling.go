package notify

import (
	"maps"
	"slices"
	"time"

	"github.com/spillway/spillway/scaler"
)

const (
	// latestEvents is how many of a target's events a message gives in full.
	latestEvents = 3
	// drainTimeout is the kind of event at which jobs may have been cut off.
	drainTimeout = "drain_timeout"
)

// A scalingLog follows the history in each target's safety record, which is the same
// on every replica.
type scalingLog struct {
	// Since is when the receiver began to ask for scaling events.
	Since time.Time `json:"since"`
	// TakenUpTo is the time of the latest event that has been taken in, by target.
	TakenUpTo map[string]time.Time `json:"taken_up_to"`
	// Waiting is for the next message, by target.
	Waiting map[string]*targetScaling `json:"waiting,omitempty"`
}

// A targetScaling sums up a target's events since the last message.
type targetScaling struct {
	Name     string `json:"name"`
	LogsOnly bool   `json:"logs_only,omitzero"`
	Count    int    `json:"events"`
	From     int    `json:"from"`
	To       int    `json:"to"`
	Peak     int    `json:"peak"`
	// Latest has the latest events, after as many earlier ones of the DrainTimeouts.
	Latest        []scaler.Event `json:"latest"`
	DrainTimeouts int            `json:"drain_timeouts,omitzero"`
}

// follow takes in the new events. A receiver that had not asked for any gets those from since on.
func (l *scalingLog) follow(r *Receiver, targets []scaler.Status, since time.Time) {
	if !r.scaling {
		*l = scalingLog{}
		return
	}
	if l.TakenUpTo == nil {
		l.Since, l.TakenUpTo = since, map[string]time.Time{}
	}
	for _, t := range targets {
		target, wanted := r.targets[t.Name]
		upTo := l.TakenUpTo[t.Name]
		for _, e := range t.History {
			if !e.At.After(upTo) || e.At.Before(l.Since) {
				continue
			}
			// Other targets are followed too, so that one which is added brings no old news.
			if e.At.After(l.TakenUpTo[t.Name]) {
				l.TakenUpTo[t.Name] = e.At
			}
			if wanted {
				l.add(t, e, target.LogsOnly)
			}
		}
	}
}

func (l *scalingLog) add(t scaler.Status, e scaler.Event, logsOnly bool) {
	if l.Waiting == nil {
		l.Waiting = map[string]*targetScaling{}
	}
	if l.Waiting[t.Name] == nil {
		l.Waiting[t.Name] = &targetScaling{Name: t.Name, LogsOnly: logsOnly, From: e.From}
	}
	w := l.Waiting[t.Name]
	// An event's To may be a count that was only wanted, as when the provider failed.
	w.Count, w.To, w.Peak = w.Count+1, t.Workers, max(w.Peak, e.From, t.Workers)
	if e.Kind == drainTimeout {
		w.DrainTimeouts++
	}
	w.Latest = append(w.Latest, e)
	split := max(0, len(w.Latest)-latestEvents)
	timeouts := slices.DeleteFunc(slices.Clone(w.Latest[:split]), func(e scaler.Event) bool { return e.Kind != drainTimeout })
	w.Latest = slices.Concat(timeouts[max(0, len(timeouts)-latestEvents):], w.Latest[split:])
}

func (l *scalingLog) message(now time.Time) *message {
	m := newMessage(typeScaling, now)
	for _, name := range slices.Sorted(maps.Keys(l.Waiting)) {
		m.Targets = append(m.Targets, *l.Waiting[name])
	}
	// A long text loses its end, which must not be where jobs were cut off.
	slices.SortStableFunc(m.Targets, func(a, b targetScaling) int { return b.DrainTimeouts - a.DrainTimeouts })
	return m
}
