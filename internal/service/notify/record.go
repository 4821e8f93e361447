package notify

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// leastGap is the least time between two attempts, and the first backoff.
	leastGap = time.Second
	// alertGroupInterval is the least time between two messages on one alert name, which
	// may begin for one target after another.
	alertGroupInterval = 30 * time.Second
	// An alert whose message was rejected is sent anew after this long, if it still fires.
	afterRejection = 15 * time.Minute
	maxBackoff     = time.Minute
	// keptFor is how long news waits for a receiver that fails.
	keptFor = 24 * time.Hour
	// claimFor is how long other replicas leave a message to the one that posts it.
	claimFor = postTimeout + 2*storeTimeout
)

// A record is what one receiver has been told, and is yet to be told. It holds the
// present state of each alert and target, not a queue, so an outage does not make it grow.
type record struct {
	// Alerts are by the fingerprint of their labels.
	Alerts  map[string]*trackedAlert `json:"alerts"`
	Scaling scalingLog               `json:"scaling,omitzero"`
	// QuietUntil gives the earliest time for the next message on a subject.
	QuietUntil map[string]time.Time `json:"quiet_until"`

	// Outgoing is tried until it is delivered or given up, and no other goes before it.
	Outgoing *message `json:"outgoing,omitzero"`
	Failures int      `json:"failures,omitzero"`
	// NotBefore holds back every replica: for a claim, a backoff or a rate limit.
	NotBefore time.Time `json:"not_before,omitzero"`
	// Error is that of the last attempt, if it failed.
	Error string `json:"error,omitzero"`
}

func newRecord() *record {
	return &record{Alerts: map[string]*trackedAlert{}, QuietUntil: map[string]time.Time{}}
}

// claim returns the message to post now, if there is one, and keeps other replicas from it.
func (rec *record) claim(r *Receiver, now time.Time) *message {
	maps.DeleteFunc(rec.QuietUntil, func(_ string, until time.Time) bool { return !now.Before(until) })
	if now.Before(rec.NotBefore) {
		return nil
	}
	if rec.Outgoing == nil {
		rec.Outgoing = rec.compose(r, now)
	}
	if rec.Outgoing != nil {
		rec.NotBefore = now.Add(claimFor)
	}
	return rec.Outgoing
}

// compose takes the most urgent news out of the record, as a message.
func (rec *record) compose(r *Receiver, now time.Time) *message {
	due := rec.dueAlerts(r.service.repeat, now)
	if len(rec.Scaling.Waiting) > 0 {
		due = append(due, rec.Scaling.message(now))
	}
	due = slices.DeleteFunc(due, func(m *message) bool { return now.Before(rec.QuietUntil[m.subject()]) })
	if len(due) == 0 {
		return nil
	}
	m := slices.MinFunc(due, func(a, b *message) int {
		return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.subject(), b.subject()))
	})
	if m.Type == typeScaling {
		rec.Scaling.Waiting, rec.QuietUntil[m.subject()] = nil, now.Add(r.groupInterval)
	} else {
		rec.markSent(m, now)
		rec.QuietUntil[m.subject()] = now.Add(alertGroupInterval)
	}
	return m
}

// rank is lowest for what is most urgent.
func (m *message) rank() int {
	if m.Type == typeFiring && m.severity() == critical {
		return -1
	}
	return slices.Index([]string{typeFiring, typeResolved, typeScaling}, m.Type)
}

// givesUp says whether a message is dropped after this attempt at it.
func (a attempt) givesUp(m *message, now time.Time) bool {
	return a.err != nil && (a.rejected || now.Sub(m.At) > keptFor)
}

// settle takes in an attempt at a message, which ended at that time.
func (rec *record) settle(m *message, a attempt, at time.Time) {
	if rec.Outgoing == nil || rec.Outgoing.ID != m.ID {
		return // The claim ran out, and another replica has dealt with it.
	}
	wait := leastGap
	if rec.Error = ""; a.err != nil {
		rec.Error = a.err.Error()
	}
	switch {
	case a.err == nil:
		rec.Outgoing, rec.Failures = nil, 0
	case a.givesUp(m, at):
		if rec.Outgoing, rec.Failures = nil, 0; m.Type == typeFiring {
			rec.markSent(m, time.Time{})
			rec.QuietUntil[m.subject()] = at.Add(afterRejection)
		}
	default:
		wait = min(leastGap<<min(rec.Failures, 10), maxBackoff)
		rec.Failures++
	}
	rec.NotBefore = at.Add(max(wait, a.wait))
}

// adopt adds what a replica's own copy has gained since it lost the store, so that the
// end of an alert that it reported meanwhile is reported too.
func (rec *record) adopt(own *record, since time.Time) {
	for id, a := range own.Alerts {
		if rec.Alerts[id] == nil && !a.StartsAt.Before(since) {
			rec.Alerts[id] = a
		}
	}
	if rec.Outgoing == nil && own.Outgoing != nil && !own.Outgoing.At.Before(since) {
		rec.Outgoing = own.Outgoing
	}
}
