package setup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
)

func hasWebhookDBVariables(env setting.Env) bool {
	return slices.ContainsFunc(config.Variables(), func(name string) bool { return !strings.HasPrefix(name, "SPILLWAY_") && env.Get(name) != "" })
}

// fromWebhookDB writes out the configuration that Spillway has without a file. It contacts nothing.
func fromWebhookDB(env setting.Env, known kinds.Set) (Result, error) {
	cfg, err := config.Load("", env, known)
	if err != nil {
		return Result{}, err
	}
	state, _, err := cfg.State()
	if err != nil {
		return Result{}, err
	}
	var file, target, receivers mapping
	file.add("enabled", text(fmt.Sprintf("${AUTOSCALER_ENABLED:-%t}", cfg.Enabled)), "This variable still switches scaling on and off.")
	file.add("hostname_regex", text(setting.Escape(cfg.Host.String())))
	file.add("poll_interval", timeText(cfg.PollInterval))
	if state.Name != "" {
		file.add("state", mapping{{key: "name", value: text(setting.Escape(state.Name))}})
	}
	src, t := cfg.Sources[0], cfg.Targets[0]
	file.add("sources", mapping{{key: src.Name, value: part(src.Kind, writtenOut(src.Settings, env))}})

	if !t.Provider.LogsOnly {
		target.add("provider", part(t.Provider.Kind, writtenOut(t.Provider.Settings, env)))
	} else if !t.Provider.Omitted {
		target.add("provider", part(t.Provider.Kind, nil))
	}
	policy := part(t.Policy.Kind, nil)
	policy.add("latency_threshold", timeText(t.Policy.LatencyThreshold))
	policy.add("restored_threshold", timeText(t.Policy.RestoredThreshold))
	policy.add("alert_interval", timeText(t.Policy.AlertInterval))
	policy.add("max_additional_workers", number(t.Policy.MaxAdditionalWorkers))
	target.add("policy", policy)
	file.add("targets", mapping{{key: t.Name, value: target}})

	for _, e := range cfg.ReceiverSettings() {
		receivers.add(e.Key, part(kind.Text(e.Section, "kind"), writtenOut(e.Section, env)))
	}
	if len(receivers) > 0 {
		file.add("notifications", receivers)
	}

	header := []string{
		"Written by spillway init. It means the same as WebhookDB's variables do, and takes over their stored state. " + nextSteps, "",
		`Once it is in use, unset the AUTOSCALER_ variables that it does not name. For a file that is made from the app itself, run "spillway init --search".`,
	}
	for _, warning := range cfg.Warnings {
		header = append(header, "", warning)
	}
	document, err := file.document(header)
	return Result{File: document, Gaps: cfg.Warnings}, err
}

// writtenOut turns defaults into settings. A URL or a credential stays in its variable.
func writtenOut(s setting.Section, env setting.Env) (settings []kind.Setting) {
	defaults := s.Defaults()
	for _, key := range slices.Sorted(maps.Keys(defaults)) {
		switch v := defaults[key]; {
		case v.Text == "" || key == "kind":
		case !secret.NamesCredential(key) && !strings.HasSuffix(key, "url"):
			settings = append(settings, kind.Literal(key, v.Text))
		case env.Get(v.From) != "":
			settings = append(settings, kind.Variable(key, v.From))
		}
	}
	return settings
}
