package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/kinds"
)

// fromEnv makes one target of WebhookDB's variables.
func fromEnv(env setting.Env, known kinds.Set) (*Config, error) {
	cfg, err := begin(setting.Section{}, env, known, &top{HostnameRegex: `^web\.1$`, PollInterval: 30 * time.Second})
	if err != nil {
		return nil, err
	}
	cfg.Warnings = variableWarnings(env, false)

	source, err := cfg.source("sidekiq", Part{"sidekiq", setting.Section{}.WithDefault("namespace", env.First("SPILLWAY_REDIS_NAMESPACE"))})
	if err != nil {
		return nil, err
	}
	cfg.Sources = []Source{source}

	formation := env.First("AUTOSCALER_FORMATION_ID_OR_FORMATION_TYPE", "AUTOSCALER_HEROKU_FORMATION_ID_OR_FORMATION_TYPE").Or("worker")
	if !validName.MatchString(formation.Text) {
		return nil, setting.Invalid(formation.From, formation.Text, "a process type from the Procfile, or its id")
	}
	kind, err := providerKind(env)
	if err != nil {
		return nil, err
	}
	t := Target{Name: formation.Text, Source: source.Name}
	t.Provider = cfg.provider(t.Name, Part{kind, setting.Section{}.WithDefault("formation", formation)})
	t.Provider.Omitted = t.Provider.LogsOnly && env.Get("AUTOSCALER_PROVIDER") == "" && !slices.Contains(handlers(env), kinds.Log)
	t.Policy, err = policy(setting.Section{}.
		WithDefault("latency_threshold", env.First("AUTOSCALER_LATENCY_THRESHOLD")).
		WithDefault("restored_threshold", env.First("AUTOSCALER_LATENCY_RESTORED_THRESHOLD")).
		WithDefault("alert_interval", env.First("AUTOSCALER_ALERT_INTERVAL")).
		WithDefault("max_additional_workers", env.First("AUTOSCALER_MAX_ADDITIONAL_WORKERS", "AUTSCALER_MAX_ADDITIONAL_WORKERS")))
	cfg.Targets = []Target{t}
	cfg.addSentryHandler()
	return cfg, err
}

func providerKind(env setting.Env) (string, error) {
	switch kind := setting.Word(env.Get("AUTOSCALER_PROVIDER")); {
	case kind == "heroku", kind == "log":
		return kind, nil
	case kind != "":
		return "", setting.Invalid("AUTOSCALER_PROVIDER", env.Get("AUTOSCALER_PROVIDER"), "heroku, or nothing to log decisions only; other providers need a configuration file")
	case slices.Contains(handlers(env), "heroku"):
		return "heroku", nil
	}
	return "log", nil
}

func handlers(env setting.Env) []string {
	return strings.FieldsFunc(setting.Word(env.Get("AUTOSCALER_HANDLERS")), func(r rune) bool { return r < 'a' || r > 'z' })
}

// Variables lists the variables of Spillway's own, and those of WebhookDB's autoscaler.
func Variables() []string {
	return append(targetVariables(),
		"AUTOSCALER_ENABLED", "AUTOSCALER_POLL_INTERVAL", "AUTOSCALER_HOSTNAME_REGEX",
		"AUTOSCALER_APP_ID_OR_APP_NAME", "AUTOSCALER_HEROKU_APP_ID_OR_APP_NAME",
		"SPILLWAY_WEBHOOK_TOKEN", "SPILLWAY_READ_TOKEN", "SPILLWAY_STATE_URL", "SPILLWAY_STATE_NAME", "SPILLWAY_HEARTBEAT_TIMEOUT",
		"SPILLWAY_REDIS_INSECURE_SKIP_VERIFY", "SPILLWAY_CONFIG_FILE", "SPILLWAY_EVALUATOR", "SPILLWAY_URL", "SPILLWAY_RUNBOOK_BASE_URL")
}

// targetVariables describe the one target that there is without a file.
func targetVariables() []string {
	return []string{
		"AUTOSCALER_PROVIDER", "AUTOSCALER_HANDLERS", "AUTOSCALER_SENTRY_ALERT_INTERVAL",
		"AUTOSCALER_LATENCY_THRESHOLD", "AUTOSCALER_LATENCY_RESTORED_THRESHOLD",
		"AUTOSCALER_ALERT_INTERVAL", "AUTOSCALER_MAX_ADDITIONAL_WORKERS", "AUTSCALER_MAX_ADDITIONAL_WORKERS",
		"AUTOSCALER_FORMATION_ID_OR_FORMATION_TYPE", "AUTOSCALER_HEROKU_FORMATION_ID_OR_FORMATION_TYPE", "SPILLWAY_REDIS_NAMESPACE",
	}
}

func variableWarnings(env setting.Env, withFile bool) []string {
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		upper := strings.ToUpper(strings.TrimSpace(name))
		prefix, _, _ := strings.Cut(upper, "_")
		guess := setting.Closest(upper, Variables())
		switch {
		case withFile && env.Get(name) != "" && slices.Contains(targetVariables(), name):
			warnings = append(warnings, name+" has no effect with a configuration file, unless the file refers to it")
		case slices.Contains(Variables(), name):
		case guess != "" && (prefix == "SPILLWAY" || setting.Closest(prefix, []string{"AUTOSCALER"}) != ""):
			warnings = append(warnings, fmt.Sprintf("%s is not a setting, and is ignored: did you mean %s?", name, guess))
		case prefix == "AUTOSCALER":
			warnings = append(warnings, name+" is not a setting, and is ignored")
		}
	}
	for _, h := range handlers(env) {
		if h != "heroku" && h != "log" && h != sentryKind {
			warnings = append(warnings, fmt.Sprintf("AUTOSCALER_HANDLERS holds %q, which is ignored: only heroku, sentry and log have a meaning", h))
		}
	}
	if name := env.Get("REDIS_PROVIDER"); name != "" && !strings.Contains(name, ":") && env.Get(name) == "" {
		warnings = append(warnings, fmt.Sprintf("REDIS_PROVIDER names %s, which is unset; using REDIS_URL", name))
	}
	return warnings
}
