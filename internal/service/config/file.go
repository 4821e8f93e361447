package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/kinds"
)

var validName = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// Parse reads a configuration file.
func Parse(data []byte, env setting.Env, known kinds.Set) (*Config, error) {
	root, err := setting.Parse(data, env)
	if err != nil {
		return nil, err
	}
	t := top{Enabled: true, PollInterval: 2 * time.Second}
	cfg, err := begin(root, env, known, &t)
	if err != nil {
		return nil, err
	}
	cfg.Warnings = variableWarnings(env, true)

	if cfg.Sources, err = named(t.Sources, cfg.parseSource); err != nil {
		return nil, err
	}
	if cfg.Targets, err = named(t.Targets, cfg.parseTarget); err != nil {
		return nil, err
	}
	if _, err = named(t.Budgets, func(e setting.Entry) (string, error) { return e.Key, cfg.parseBudget(e) }); err != nil {
		return nil, err
	}
	if len(cfg.Sources)+len(cfg.Targets) == 0 {
		return nil, errors.New("there are no sources and no targets")
	}
	if err := cfg.parseNotifications(t.Notifications); err != nil {
		return nil, err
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
