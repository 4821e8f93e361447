// Package rules holds the rule file that makes Spillway's decisions, and an
// evaluator that runs it where there is no Prometheus.
package rules

import (
	_ "embed" // The files below.
	"strconv"
	"strings"
)

//go:embed spillway.rules.yml
var ruleFile string

//go:embed alertmanager.yml
var alertmanagerFile string

// File returns the rule file, in Prometheus's format.
func File() string { return ruleFile }

// AlertmanagerConfig returns a whole Alertmanager configuration that delivers
// decisions to webhookURL, with the token that is in tokenFile.
func AlertmanagerConfig(webhookURL, tokenFile string) string {
	return strings.NewReplacer(
		`"http://spillway:10763/webhook"`, strconv.Quote(webhookURL),
		`"/run/secrets/spillway_token"`, strconv.Quote(tokenFile),
	).Replace(alertmanagerFile)
}
