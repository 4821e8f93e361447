package app

import (
	"cmp"

	"github.com/spillway/spillway/internal/service/manual"
	"github.com/spillway/spillway/rules"
)

// runbookBase returns the base that the user has set, or else this process's own address.
func runbookBase(opts Options) (manual.Base, error) {
	if text := opts.Env.Get(manual.BaseVariable); text != "" {
		return manual.ParseBase(manual.BaseVariable, text)
	}
	return cmp.Or(opts.LocalURL, manual.DefaultBase), nil
}

// linkRunbooks points the alerts' links at the base.
func (a *App) linkRunbooks(alerts []rules.Alert) {
	for _, alert := range alerts {
		if link, ok := alert.Annotations["runbook_url"]; ok {
			alert.Annotations["runbook_url"] = a.runbooks.Rebase(link)
		}
	}
}
