package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/scaler"
)

// externalSource is the source of a target whose latency is already in Prometheus.
const externalSource = "external"

var validName = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// Parse reads a configuration file.
func Parse(data []byte, env setting.Env) (*Config, error) {
	root, err := setting.Parse(data, env)
	if err != nil {
		return nil, err
	}
	t := top{Enabled: true, PollInterval: 2 * time.Second}
	cfg, err := begin(root, env, &t)
	if err != nil {
		return nil, err
	}
	cfg.Warnings = variableWarnings(env, true)

	if cfg.Sources, err = named(t.Sources, func(e setting.Entry) (Source, error) { return parseSource(e, env) }); err != nil {
		return nil, err
	}
	if cfg.Targets, err = named(t.Targets, func(e setting.Entry) (Target, error) { return cfg.parseTarget(e, env) }); err != nil {
		return nil, err
	}
	if len(cfg.Sources)+len(cfg.Targets) == 0 {
		return nil, errors.New("there are no sources and no targets")
	}
	return cfg, nil
}

func named[T any](s setting.Section, parse func(setting.Entry) (T, error)) ([]T, error) {
	entries, err := s.Entries()
	if err != nil {
		return nil, err
	}
	all := make([]T, len(entries))
	for i, e := range entries {
		if !validName.MatchString(e.Key) {
			return nil, e.Wrap(errors.New("a name may hold letters, digits and . _ - only, and at most 128"))
		}
		if all[i], err = parse(e); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func parseSource(e setting.Entry, env setting.Env) (Source, error) {
	if e.Key == externalSource {
		return Source{}, e.Wrap(errors.New("this name is taken: it means a latency that is already in Prometheus"))
	}
	kind, err := e.Text("kind")
	source := Source{e.Key, Part{setting.Word(kind), redisDefaults(e.Section, env)}}
	if source.Kind == "sidekiq" && !e.Has("url") {
		var url setting.Value
		url, err = redisURL(env)
		source.Settings = source.Settings.WithDefault("url", url)
	}
	return source, err
}

func (c *Config) parseTarget(e setting.Entry, env setting.Env) (Target, error) {
	var raw struct {
		Source        string          `yaml:"source"`
		Queues        []string        `yaml:"queues"`
		ExcludeQueues []string        `yaml:"exclude_queues"`
		Limiter       string          `yaml:"limiter"`
		Provider      setting.Section `yaml:"provider"`
		Policy        setting.Section `yaml:"policy"`
	}
	if e.Has("kind") {
		return Target{}, e.Wrap(errors.New("kind: a target has none; it belongs under provider or policy"))
	}
	if err := setting.Decode(e.Section, &raw); err != nil {
		return Target{}, err
	}
	t := Target{Name: e.Key, Limiter: raw.Limiter}
	var err error
	if t.Source, err = c.sourceOf(raw.Source, raw.Limiter); err != nil {
		return t, e.Wrap(err)
	}
	if t.Queues, err = queueNames("queues", raw.Queues); err != nil {
		return t, e.Wrap(err)
	}
	if t.ExcludeQueues, err = queueNames("exclude_queues", raw.ExcludeQueues); err != nil {
		return t, e.Wrap(err)
	}
	if raw.Queues != nil && len(t.Queues) == 0 {
		return t, e.Wrap(errors.New("queues: the list is empty: name some, or leave the key out for all"))
	}
	if t.Limiter != "" && len(t.Queues)+len(t.ExcludeQueues) > 0 {
		return t, e.Wrap(errors.New("limiter: a target has a limiter or queues, not both"))
	}

	kind, err := raw.Provider.Text("kind")
	if err != nil {
		return t, err
	}
	if given, _ := raw.Provider.Entries(); len(given) == 0 {
		kind = "log"
	}
	t.Provider = provider(setting.Word(kind), raw.Provider.WithDefault("formation", setting.Value{Text: t.Name}), env)
	t.Policy, err = policy(raw.Policy)
	return t, err
}

// sourceOf checks a target's source. It may be left out if only one could be meant.
func (c *Config) sourceOf(name, limiter string) (string, error) {
	var fitting []string
	for _, s := range c.Sources {
		if (s.Kind == "overload") == (limiter != "") {
			fitting = append(fitting, s.Name)
		}
	}
	switch {
	case name == externalSource, name == "" && len(fitting) == 0:
		return "", nil
	case name == "" && len(fitting) == 1:
		return fitting[0], nil
	case slices.Contains(fitting, name):
		return name, nil
	}
	want := "one of " + strings.Join(append(fitting[:min(len(fitting), 20)], externalSource), ", ")
	if limiter != "" {
		want += ", as a limiter needs a source of kind overload"
	}
	return "", setting.Invalid("source", name, want)
}

func queueNames(key string, list []string) ([]string, error) {
	var names []string
	for _, name := range list {
		if strings.Contains(name, ",") {
			return nil, setting.Invalid(key, name, "a list, as in [default, mailers]; for a comma within a name, write ?")
		}
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names, nil
}

func provider(kind string, s setting.Section, env setting.Env) Part {
	if kind == "heroku" {
		s = s.WithDefault("app", env.First("AUTOSCALER_APP_ID_OR_APP_NAME", "AUTOSCALER_HEROKU_APP_ID_OR_APP_NAME", "HEROKU_APP_NAME")).
			WithDefault("token", env.First("WEBHOOKDB_HEROKU_OAUTH_TOKEN", "HEROKU_API_KEY")).
			WithDefault("token_id", env.First("WEBHOOKDB_HEROKU_OAUTH_ID")).
			WithDefault("api_url", env.First("HEROKU_API_URL"))
	}
	return Part{kind, s}
}

func policy(s setting.Section) (scaler.Policy, error) {
	kind, err := s.Text("kind")
	if err != nil {
		return scaler.Policy{}, err
	}
	kind = cmp.Or(setting.Word(kind), "step")
	p := scaler.DefaultPolicy(kind)
	if err := setting.Decode(s, &p); err != nil {
		return p, err
	}
	p.Kind = kind
	return p, s.Wrap(p.Validate())
}

// Target returns the target of that name, or the only one if name is empty.
func (c *Config) Target(name string) (Target, error) {
	var names []string
	for _, t := range c.Targets {
		if t.Name == name || name == "" && len(c.Targets) == 1 {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return Target{}, fmt.Errorf("no target is named %q: want one of %s", name, strings.Join(names, ", "))
}
