package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// dsnPath is an optional prefix, and the project's id.
var dsnPath = regexp.MustCompile(`^(.*)/(\d+)/?$`)

// sentry takes each message as an event. Its URL is a DSN.
func sentry() service {
	return service{endpoint: envelopeEndpoint, encode: encodeEnvelope, askedToWait: sentryWait}
}

func envelopeEndpoint(dsn *url.URL) (*url.URL, error) {
	parts := dsnPath.FindStringSubmatch(dsn.Path)
	if parts == nil || dsn.User.Username() == "" {
		return nil, errors.New("url: want a Sentry DSN, as in https://KEY@HOST/PROJECT_ID")
	}
	return &url.URL{Scheme: dsn.Scheme, Host: dsn.Host, Path: parts[1] + "/api/" + parts[2] + "/envelope/"}, nil
}

type sentryEvent struct {
	ID          string            `json:"event_id"`
	Timestamp   time.Time         `json:"timestamp"`
	Platform    string            `json:"platform"`
	Logger      string            `json:"logger"`
	Level       string            `json:"level"`
	Environment string            `json:"environment,omitempty"`
	Message     string            `json:"message"`
	Fingerprint []string          `json:"fingerprint"`
	Tags        map[string]string `json:"tags"`
}

func encodeEnvelope(r *Receiver, m *message, now time.Time, header http.Header) ([]byte, error) {
	header.Set("Content-Type", "application/x-sentry-envelope")
	header.Set("X-Sentry-Auth", fmt.Sprintf("Sentry sentry_version=7, sentry_client=%s, sentry_key=%s", userAgent(), r.url.User.Username()))
	e := sentryEvent{
		ID: m.ID, Timestamp: m.At, Platform: "other", Logger: "spillway", Level: m.severity(), Environment: r.environment,
		// An alert's end is an issue of its own. In the same one it would reopen what someone had resolved.
		Message: m.title() + "\n" + m.body(), Fingerprint: []string{"spillway", m.subject()}, Tags: map[string]string{"type": m.Type},
	}
	if e.Level == critical {
		e.Level = "error"
	}
	if len(m.Alerts) > 0 {
		e.Tags["alertname"] = m.Alerts[0].name()
	}
	if target := m.target(); target != "" {
		e.Fingerprint, e.Tags["target"] = append(e.Fingerprint, target), target
	}
	event, err := json.Marshal(e)
	const envelope = `{"event_id":%q,"sent_at":%q}` + "\n" + `{"type":"event","length":%d}` + "\n%s\n"
	return fmt.Appendf(nil, envelope, m.ID, now.Format(time.RFC3339), len(event), event), err
}

// sentryWait reads limits such as "60:error;transaction:organization, 5::key". They can
// come with any status, and one with no categories is for all.
func sentryWait(resp *http.Response) (wait time.Duration) {
	isForEvents := func(category string) bool { return category == "" || category == "error" || category == "default" }
	for limit := range strings.SplitSeq(resp.Header.Get("X-Sentry-Rate-Limits"), ",") {
		if fields := strings.Split(strings.TrimSpace(limit), ":"); len(fields) > 1 && slices.ContainsFunc(strings.Split(fields[1], ";"), isForEvents) {
			wait = max(wait, secondsToWait(fields[0]))
		}
	}
	if wait == 0 && resp.StatusCode == http.StatusTooManyRequests && resp.Header.Get("Retry-After") == "" {
		return time.Minute
	}
	return wait
}
