package app

import (
	"fmt"
	"slices"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

// whyIdle says why a scaler in that mode changes nothing, or "" if it does act.
func (a *App) whyIdle(mode scaler.Mode, cfg *config.Config) string {
	switch mode {
	case scaler.DryRun:
		return "this is a dry run: decisions are logged, and nothing is written"
	case scaler.Disabled:
		return "scaling is disabled: set AUTOSCALER_ENABLED=true, or enabled: true in the file"
	case scaler.WrongHost:
		return fmt.Sprintf("the host name %q does not match %s, which is AUTOSCALER_HOSTNAME_REGEX, or hostname_regex in the file", a.host(), cfg.Host)
	}
	return ""
}

// announce logs what this process is going to do.
func (a *App) announce(cfg *config.Config) {
	log := a.opts.Logger
	if why := a.whyIdle(a.mode, cfg); why != "" {
		log.Warn("This process will not scale anything", "reason", why)
	}
	for _, warning := range append(cfg.Warnings, a.likelyMistakes(cfg)...) {
		log.Warn(warning)
	}
	if a.scaler != nil {
		log.Info("Configuration loaded", "sources", len(cfg.Sources), "targets", len(cfg.Targets),
			"evaluator", a.opts.Evaluator, "state", secret.URL(a.state.URL))
	}
}

// notices says why this process will not act, and what looks like a mistake.
func (a *App) notices(cfg *config.Config) []string {
	var idle []string
	if why := a.whyIdle(a.mode, cfg); why != "" {
		idle = []string{"This process will not scale anything, because " + why}
	}
	return slices.Concat(idle, a.notificationNotices(), a.likelyMistakes(cfg), cfg.Warnings)
}

// likelyMistakes finds settings that are allowed, but seldom meant.
func (a *App) likelyMistakes(cfg *config.Config) []string {
	if a.scaler == nil {
		return nil
	}
	var found []string
	if _, local := store.FilePath(a.state.URL); local && a.opts.Env.Get("DYNO") != "" {
		found = append(found, "The state is a local file, which Heroku deletes at every restart, baseline and all: set state.url to a Redis or PostgreSQL")
	}
	if a.opts.Evaluator != Embedded && a.opts.Env.Get("SPILLWAY_WEBHOOK_TOKEN") == "" {
		found = append(found, "SPILLWAY_WEBHOOK_TOKEN is unset, so every webhook will be refused: set it here and in Alertmanager")
	}
	// One line for each mistake, however many targets have it.
	targetsThat := func(mistake string, has func(config.Target) bool) {
		var names []string
		for _, t := range cfg.Targets {
			if has(t) {
				names = append(names, t.Name)
			}
		}
		if len(names) == 1 {
			found = append(found, "The target "+names[0]+" "+mistake)
		} else if len(names) > 1 {
			found = append(found, "Each of the targets "+status.Some(names)+" "+mistake)
		}
	}
	targetsThat("has no provider, so its decisions are only logged: set AUTOSCALER_PROVIDER, or provider in the file",
		func(t config.Target) bool { return t.Provider.Omitted })
	targetsThat("has no source, so the embedded evaluator cannot scale it: give it one, or use --evaluator=external",
		func(t config.Target) bool { return t.Source == "" && a.opts.Evaluator == Embedded })
	return found
}
