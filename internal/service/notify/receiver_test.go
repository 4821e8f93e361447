package notify_test

import (
	"strings"
	"testing"
)

func TestBadSettings(t *testing.T) {
	const url = "'https://example.com/SECRET'"
	const slack = "kind: slack, url: " + url + ", "
	for keys, want := range map[string]string{
		"url: " + url:                          `kind: "" is not allowed: want one of alertmanager, sentry, slack, webhook`,
		"kind: " + url:                         "want one of alertmanager",
		"kind: slack":                          "url: it is missing",
		"kind: slack, url: example.com/SECRET": "url: want one that begins with https://",
		"kind: slack, url: '<https://example.com/SECRET>'":  "url: not a valid URL",
		"kind: slack, url: 'https://example.com/ SECRET'":   "url: it holds a space",
		"kind: sentry, url: 'https://SECRET@example.com'":   "want a Sentry DSN",
		"kind: sentry, url: 'https://example.com/SECRET/1'": "want a Sentry DSN",
		"kind: alertmanager, send: scaling, url: " + url:    "send: the kind alertmanager takes only alerts",
		"kind: webhook, token: Bearer SECRET, url: " + url:  `without the word "Bearer"`,
		slack + "token: SECRET":                             "token: the kind slack takes none",
		slack + "send: []":                                  "send: the list is empty",
		slack + "send: [alerts, all]":                       `send: "all" is not allowed: want one of alerts, scaling`,
		slack + "severity: critical":                        "severities",
		slack + "severities: [error]":                       "want one of critical, warning",
		slack + "targets: [Worker]":                         `targets: "Worker" is not allowed: want one of mailer, mailer-2, worker`,
		slack + "targets: ['']":                             "targets: the list is empty",
		slack + "targets: " + url:                           "targets: ",
		slack + "group_interval: 2d":                        "at most 24h",
		slack + "group_interval: -1":                        "group_interval",
		slack + "environment: " + url:                       "no space or slash",
	} {
		if _, err := parseReceiver(keys); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("{%s}: got %v, want %s", keys, err, want)
		}
	}
}
