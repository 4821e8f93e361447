package notify

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/spillway/spillway/rules"
)

// Each replica has its own evaluator, and they seldom agree to the second. An alert
// fires as long as any of them confirms it.
const (
	confirmEvery = 10 * time.Second
	endsAfter    = 30 * time.Second
)

// A trackedAlert is kept from when it fires until its end is in a message.
type trackedAlert struct {
	alert
	ConfirmedAt time.Time `json:"confirmed_at"`
	// SentAt is when it was last put in a message.
	SentAt time.Time `json:"sent_at,omitzero"`
}

func fingerprint(labels map[string]string) string {
	return model.Fingerprint(model.LabelsToSignature(labels)).String()
}

// followAlerts takes in the alerts that fire on this replica, by fingerprint. mayEnd
// says whether this replica can know that another one does not.
func (rec *record) followAlerts(r *Receiver, firing map[string]rules.Alert, mayEnd func(id, name string) bool, now time.Time) {
	for id, f := range firing {
		if rec.Alerts[id] == nil && r.wantsAlert(f.Labels) {
			rec.Alerts[id] = &trackedAlert{alert: alert{Labels: f.Labels, StartsAt: now}}
		}
	}
	for id, a := range rec.Alerts {
		f, fires := firing[id]
		switch unconfirmed := now.Sub(a.ConfirmedAt); {
		case fires && r.wantsAlert(a.Labels):
			if a.EndsAt = (time.Time{}); unconfirmed >= confirmEvery {
				a.ConfirmedAt, a.Annotations = now, f.Annotations
			}
		case unconfirmed < endsAfter:
		case !r.wantsAlert(a.Labels), !a.EndsAt.IsZero() && unconfirmed > keptFor:
			delete(rec.Alerts, id)
		case a.EndsAt.IsZero() && mayEnd(id, a.name()):
			// If no Spillway ran for a while, the alert is taken to have lasted through that.
			a.ConfirmedAt = now.Add(-endsAfter)
			a.EndsAt = a.ConfirmedAt
		}
	}
}

// dueAlerts returns a message for each name of which some alerts have begun, and for
// each of which some have ended.
func (rec *record) dueAlerts(repeat time.Duration, now time.Time) []*message {
	bySubject := map[[2]string]*message{}
	for _, a := range rec.Alerts {
		messageType := typeFiring
		if !a.EndsAt.IsZero() {
			messageType = typeResolved
		} else if !a.SentAt.IsZero() && (repeat == 0 || now.Sub(a.SentAt) < repeat) {
			continue
		}
		subject := [2]string{messageType, a.name()}
		if bySubject[subject] == nil {
			bySubject[subject] = newMessage(messageType, now)
		}
		bySubject[subject].Alerts = append(bySubject[subject].Alerts, a.alert)
	}
	for _, m := range bySubject {
		slices.SortFunc(m.Alerts, func(a, b alert) int {
			return strings.Compare(a.Annotations["description"], b.Annotations["description"])
		})
	}
	return slices.Collect(maps.Values(bySubject))
}

// markSent notes when a message's alerts were sent. The zero time makes them due again.
func (rec *record) markSent(m *message, at time.Time) {
	for _, a := range m.Alerts {
		if id := fingerprint(a.Labels); m.Type == typeResolved {
			delete(rec.Alerts, id)
		} else if tracked := rec.Alerts[id]; tracked != nil {
			tracked.SentAt = at
		}
	}
}
