// Package rules holds the rule file that makes Spillway's decisions, and an
// evaluator that runs it where there is no Prometheus.
package rules

import (
	"embed"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

//go:embed spillway.rules.yml
var ruleFile string

//go:embed alertmanager.yml
var alertmanagerFile string

//go:embed draft
var drafts embed.FS

// File returns the rule file, in Prometheus's format.
func File() string {
	names, _ := fs.Glob(drafts, "draft/*.yml")
	var spliced []byte
	for _, name := range names {
		draft, _ := drafts.ReadFile(name)
		spliced = append(append(spliced, draft...), '\n')
	}
	return regexp.MustCompile(`(?m)^ *# DRAFTS.*\n\n`).ReplaceAllLiteralString(ruleFile, string(spliced))
}

// AlertmanagerConfig returns a whole Alertmanager configuration that delivers
// decisions to webhookURL, with the token that is in tokenFile.
func AlertmanagerConfig(webhookURL, tokenFile string) string {
	return strings.NewReplacer(
		`"http://spillway:10763/webhook"`, strconv.Quote(webhookURL),
		`"/run/secrets/spillway_token"`, strconv.Quote(tokenFile),
	).Replace(alertmanagerFile)
}
