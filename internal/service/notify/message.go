package notify

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spillway/spillway/scaler"
)

// The severities of the shipped alerts, and that of all else.
const (
	critical = "critical"
	warning  = "warning"
	info     = "info"
)

// The types of message.
const (
	typeFiring   = "firing"
	typeResolved = "resolved"
	typeScaling  = "scaling"
	typeTest     = "test"
)

const (
	// These keep a text to what a person reads, and far below what any service takes.
	maxLines     = 15
	maxLineRunes = 400

	timeLayout = "Jan 2 15:04 MST"
)

// A message holds alerts of one name that have all begun or all ended, or else scaling events.
type message struct {
	// ID is 32 hex digits, and stays the same through retries.
	ID      string          `json:"id"`
	Type    string          `json:"type"`
	At      time.Time       `json:"at"`
	Alerts  []alert         `json:"alerts,omitempty"`
	Targets []targetScaling `json:"targets,omitempty"`
}

// An alert has the fields that Alertmanager gives one. EndsAt is zero while it fires.
type alert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt,omitzero"`
}

func (a alert) name() string { return a.Labels["alertname"] }

func newMessage(messageType string, now time.Time) *message {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return &message{ID: hex.EncodeToString(id[:]), Type: messageType, At: now}
}

func testMessage(receiver string, now time.Time) *message {
	m := newMessage(typeTest, now)
	m.Alerts = []alert{{
		Labels: map[string]string{"alertname": "SpillwayTest", "severity": info}, StartsAt: now,
		Annotations: map[string]string{
			"summary":     "This is a test message from Spillway.",
			"description": "The receiver " + receiver + " works. Nothing is wrong.",
		},
	}}
	return m
}

// subject is what messages are grouped and paced by.
func (m *message) subject() string {
	if m.Type == typeScaling {
		return typeScaling
	}
	return m.Type + " " + m.Alerts[0].name()
}

func (m *message) severity() string {
	switch {
	case m.Type == typeFiring:
		return m.Alerts[0].Labels["severity"]
	case slices.ContainsFunc(m.Targets, func(t targetScaling) bool { return t.Peak > t.From || t.DrainTimeouts > 0 }):
		return warning
	}
	return info
}

// target returns the target that the message is about, or "" unless there is just one.
func (m *message) target() string {
	var names []string
	for _, a := range m.Alerts {
		names = append(names, a.Labels["target"])
	}
	for _, t := range m.Targets {
		names = append(names, t.Name)
	}
	if names = slices.Compact(names); len(names) != 1 {
		return ""
	}
	return names[0]
}

func (m *message) title() string {
	switch {
	case m.Type == typeScaling && len(m.Targets) == 1:
		return "Spillway: scaling of " + m.Targets[0].Name
	case m.Type == typeScaling:
		return fmt.Sprintf("Spillway: scaling of %d targets", len(m.Targets))
	case m.Type == typeResolved:
		return "Resolved: " + m.Alerts[0].name()
	case m.Type == typeFiring:
		return fmt.Sprintf("Firing (%s): %s. %s", m.severity(), m.Alerts[0].name(), m.Alerts[0].Annotations["summary"])
	}
	return m.Alerts[0].Annotations["summary"]
}

// body is plain text. Nothing that a user named can begin a line of it.
func (m *message) body() string {
	lines := scalingLines(m.Targets)
	for _, a := range m.Alerts {
		switch description, since := a.Annotations["description"], a.StartsAt.Format(timeLayout); m.Type {
		case typeFiring:
			lines = append(lines, fmt.Sprintf("%s Firing since %s.", description, since))
		case typeResolved:
			lines = append(lines, fmt.Sprintf("From %s to %s: %s", since, a.EndsAt.Format(timeLayout), description))
		default:
			lines = append(lines, description)
		}
	}
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], fmt.Sprintf("And %d more.", len(lines)-maxLines))
	}
	if m.Type == typeFiring && m.Alerts[0].Annotations["runbook_url"] != "" {
		lines = append(lines, "Runbook: "+m.Alerts[0].Annotations["runbook_url"])
	}
	for i, line := range lines {
		lines[i] = oneLine(line)
	}
	return strings.Join(lines, "\n")
}

func oneLine(text string) string {
	if runes := []rune(text); len(runes) > maxLineRunes {
		text = string(runes[:maxLineRunes]) + "…"
	}
	return strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return ' '
		}
		return c
	}, text)
}

// scalingLines gives a line to each target, and to its latest events if there is room.
func scalingLines(targets []targetScaling) []string {
	var short, long []string
	for _, t := range targets {
		name := t.Name
		if t.LogsOnly {
			name += " (only logged)"
		}
		if len(t.Latest) == 1 {
			line := name + ", " + eventText(t.Latest[0])
			short, long = append(short, line), append(long, line)
			continue
		}
		line := fmt.Sprintf("%s: %d events. It went from %d to %d, with a peak of %d.", name, t.Count, t.From, t.To, t.Peak)
		if t.DrainTimeouts == 1 {
			line += " 1 drain timed out."
		} else if t.DrainTimeouts > 1 {
			line += fmt.Sprintf(" %d drains timed out.", t.DrainTimeouts)
		}
		short, long = append(short, line), append(long, line)
		for _, e := range t.Latest {
			long = append(long, "• "+eventText(e))
		}
	}
	if len(long) > maxLines {
		return short
	}
	return long
}

func eventText(e scaler.Event) string {
	what := strings.ReplaceAll(e.Kind, "_", " ")
	if e.From != e.To {
		what += fmt.Sprintf(", %d to %d", e.From, e.To)
	}
	return fmt.Sprintf("%s: %s (%s)", e.At.UTC().Format(timeLayout), what, e.Reason)
}
