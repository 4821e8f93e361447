package manual

import (
	"strings"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

// BaseVariable sets the base of the links to runbooks.
const BaseVariable = "SPILLWAY_RUNBOOK_BASE_URL"

// A Base is an address under which docs/runbooks.md is found: a running Spillway's,
// or that of a copy of its repository. It has no final slash.
type Base string

// DefaultBase is the base of the links in the shipped rule file.
const DefaultBase Base = "http://localhost:10763"

const runbooksPath = "/docs/runbooks.md"

// ParseBase reads the setting of that name. It also takes a link to the runbooks themselves.
func ParseBase(name, text string) (Base, error) {
	u, err := secret.ParseURL(text)
	// The base goes into the rule file, where a quote or a brace would be syntax.
	// String escapes those in a path, but not all of them in a host.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(u.Host, `"'`) || u.User != nil || u.RawQuery != "" {
		return "", setting.Invalid(name, secret.URL(text), "an address such as https://spillway.example.com, with no password and no query")
	}
	u.Fragment, u.ForceQuery = "", false
	return Base(strings.TrimRight(strings.TrimSuffix(u.String(), runbooksPath), "/")), nil
}

// Rebase moves the links to runbooks in a text from DefaultBase to b.
func (b Base) Rebase(text string) string {
	return strings.ReplaceAll(text, string(DefaultBase)+runbooksPath, string(b)+runbooksPath)
}
