package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/scaler"
)

// defaultReleaseDelay is the time that Heroku, and by default Kubernetes, give a worker to stop.
const defaultReleaseDelay = 30 * time.Second

// budgetSettings are a budget's keys in the file.
type budgetSettings struct {
	// Limit is the most that the targets' workers may use together.
	Limit *float64 `yaml:"limit"`
	// PerWorker is what one worker uses, by target.
	PerWorker map[string]float64 `yaml:"per_worker"`
	// ReleaseDelay is how long a removed worker still counts. The default is 30s.
	ReleaseDelay time.Duration `yaml:"release_delay"`
}

// parseBudget gives each target that the budget names its part. The scaler checks that
// their minimums fit, since it knows the schedules.
func (c *Config) parseBudget(e setting.Entry) error {
	raw := budgetSettings{ReleaseDelay: defaultReleaseDelay}
	switch err := setting.Decode(e.Section, &raw); {
	case err != nil:
		return err
	case raw.Limit == nil || len(raw.PerWorker) == 0:
		return e.Wrap(errors.New("a budget needs both keys, as in {limit: 50, per_worker: {worker: 10}}"))
	}
	return e.Wrap(c.addBudget(scaler.Budget{Name: e.Key, Limit: *raw.Limit, ReleaseDelay: raw.ReleaseDelay}, raw.PerWorker))
}

func (c *Config) addBudget(b scaler.Budget, perWorker map[string]float64) error {
	var acting, logged string
	for _, name := range slices.Sorted(maps.Keys(perWorker)) {
		i := slices.IndexFunc(c.Targets, func(t Target) bool { return t.Name == name })
		if i < 0 {
			return fmt.Errorf("per_worker: no target is named %.128q%s", name, c.suggestTarget(name))
		}
		b.PerWorker = perWorker[name]
		if err := b.Validate(); err != nil {
			if wrong, ok := errors.AsType[*setting.Error](err); ok && wrong.Key == "per_worker" {
				wrong.Key += "." + name
			}
			return err
		}
		t := &c.Targets[i]
		if t.Budgets = append(t.Budgets, b); t.Provider.LogsOnly {
			logged = name
		} else {
			acting = name
		}
	}
	if logged != "" && acting != "" {
		c.Warnings = append(c.Warnings, fmt.Sprintf(
			"The target %s only logs its decisions, but its simulated workers take room from %s in the budget %s", logged, acting, b.Name))
	}
	return nil
}

func (c *Config) suggestTarget(name string) string {
	names := make([]string, len(c.Targets))
	for i, t := range c.Targets {
		if names[i] = t.Name; strings.EqualFold(t.Name, name) {
			return ": did you mean " + t.Name + "?"
		}
	}
	if guess := setting.Closest(name, names); guess != "" {
		return ": did you mean " + guess + "?"
	}
	return ""
}
