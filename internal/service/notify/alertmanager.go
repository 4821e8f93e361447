package notify

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	alertsPath = "/api/v2/alerts"
	// Alertmanager ends an alert by itself after alertLifetime, as when Spillway is gone.
	alertLifetime = 5 * time.Minute
)

// alertmanager takes alerts as Prometheus sends them: again and again while they fire.
func alertmanager() service {
	return service{endpoint: alertsEndpoint, encode: encodeAlerts, repeat: time.Minute, takesToken: true, alertsOnly: true}
}

func alertsEndpoint(base *url.URL) (*url.URL, error) {
	endpoint := *base
	endpoint.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), alertsPath) + alertsPath
	return &endpoint, nil
}

func encodeAlerts(r *Receiver, m *message, now time.Time, _ http.Header) ([]byte, error) {
	alerts := slices.Clone(m.Alerts)
	for i := range alerts {
		a := &alerts[i]
		if a.EndsAt.IsZero() {
			a.EndsAt = now.Add(alertLifetime)
		}
		if r.environment != "" {
			a.Labels = maps.Clone(a.Labels)
			a.Labels["environment"] = r.environment
		}
	}
	return json.Marshal(alerts)
}
