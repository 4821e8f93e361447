package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/scaler"
)

// maxPrice keeps a cost finite, in any currency.
const maxPrice = 1e9

// targetSettings are a target's keys in the file.
type targetSettings struct {
	// Source is the name of a source, or "external" for a latency that is already in Prometheus.
	// The default is the only one that fits.
	Source string `yaml:"source"`
	// Queues holds the names or globs of the queues that it watches. The default is all.
	Queues []string `yaml:"queues"`
	// ExcludeQueues holds the names or globs of queues that it does not watch.
	ExcludeQueues []string `yaml:"exclude_queues"`
	// WorkerNames holds globs for the names of its own workers. The default is the provider's way to tell them.
	WorkerNames []string `yaml:"worker_names"`
	// Limiter is the name of a limiter that drives the target, in place of queues.
	Limiter string `yaml:"limiter"`
	// DrainTimeout is the longest that a scale-down waits for running jobs. By default it does not wait.
	DrainTimeout time.Duration `yaml:"drain_timeout"`
	// Price is the cost of a worker-hour, in any currency.
	Price *float64 `yaml:"price"`
	// Provider reads and sets the count. Without one, decisions are only logged.
	Provider setting.Section `yaml:"provider"`
	// Policy decides the count.
	Policy setting.Section `yaml:"policy"`
}

func (c *Config) parseTarget(e setting.Entry) (Target, error) {
	var raw targetSettings
	if e.Has("kind") {
		return Target{}, e.Wrap(errors.New("kind: a target has none; it belongs under provider or policy"))
	}
	if err := setting.Decode(e.Section, &raw); err != nil {
		return Target{}, err
	}
	t := Target{Name: e.Key, Limiter: raw.Limiter, Price: raw.Price, DrainTimeout: raw.DrainTimeout}
	var errs [4]error
	t.Source, errs[0] = c.sourceOf(raw.Source, raw.Limiter)
	t.Queues, errs[1] = nameList("queues", raw.Queues)
	t.ExcludeQueues, errs[2] = nameList("exclude_queues", raw.ExcludeQueues)
	t.WorkerNames, errs[3] = nameList("worker_names", raw.WorkerNames)
	switch err := cmp.Or(errs[:]...); {
	case err != nil:
		return t, e.Wrap(err)
	case t.Price != nil && (*t.Price < 0 || *t.Price > maxPrice):
		return t, e.Wrap(setting.Invalid("price", *t.Price, "the cost of a worker-hour, from 0 to a billion"))
	case raw.Queues != nil && len(t.Queues) == 0:
		return t, e.Wrap(errors.New("queues: the list is empty: name some, or leave the key out for all"))
	case raw.WorkerNames != nil && len(t.WorkerNames) == 0:
		return t, e.Wrap(errors.New("worker_names: the list is empty: name some, or leave the key out"))
	case t.Limiter != "" && len(t.Queues)+len(t.ExcludeQueues)+len(t.WorkerNames) > 0:
		return t, e.Wrap(errors.New("limiter: a target has a limiter or queues, not both"))
	}

	if err := c.checkDrain(t); err != nil {
		return t, e.Wrap(err)
	}

	name, err := raw.Provider.Text("kind")
	if err != nil {
		return t, err
	}
	given, _ := raw.Provider.Entries()
	if len(given) == 0 {
		name = kinds.Log
	}
	t.Provider = c.provider(t.Name, Part{setting.Word(name), raw.Provider})
	t.Provider.Omitted = len(given) == 0
	if t.Policy, err = policy(raw.Policy); err != nil {
		return t, err
	}
	return t, raw.Policy.Wrap(c.checkPolicy(t, raw.Source == externalSource))
}

// checkDrain refuses a drain_timeout for a target whose running jobs cannot be seen.
func (c *Config) checkDrain(t Target) error {
	switch blind := c.blindToRunningJobs(t.Source); {
	case t.DrainTimeout == 0:
	case t.DrainTimeout < 0:
		return setting.Invalid("drain_timeout", t.DrainTimeout, "0 or more seconds")
	case t.Limiter != "":
		return errors.New("drain_timeout: a limiter's target has no jobs to wait for")
	case t.Source == "":
		return errors.New("drain_timeout: a drain must see the running jobs, so the target needs a source that Spillway reads")
	case blind != "":
		return errors.New("drain_timeout: the source cannot show that a worker is idle, as " + blind)
	}
	return nil
}

func (c *Config) blindToRunningJobs(source string) string {
	if i := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name == source }); i >= 0 && c.Sources[i].BlindToRunningJobs != nil {
		return c.Sources[i].BlindToRunningJobs(c.Sources[i].Settings)
	}
	return ""
}

// checkPolicy refuses settings that need more than the target's source can show.
func (c *Config) checkPolicy(t Target, external bool) error {
	blind := c.blindToRunningJobs(t.Source)
	if external {
		blind = "it gives only a latency"
	}
	switch {
	case len(t.Policy.QueueThresholds) > 0 && t.Limiter != "":
		return errors.New("queue_thresholds: a limiter's target has no queues")
	case t.Policy.QueueTimeThreshold > 0 && t.Limiter == "":
		return errors.New("queue_time_threshold: only a limiter's target has this setting; for jobs, use latency_threshold")
	case len(t.Policy.QueueThresholds) > 0 && external:
		return errors.New("queue_thresholds: an external source gives one latency, and none for each queue: use latency_threshold")
	case blind != "" && t.Limiter == "" && t.Policy.Kind == "rate" && t.Policy.MinWorkers == 0:
		return setting.Invalid("min_workers", 0, "1 or more: the source cannot show that the last worker is idle, as "+blind)
	case t.Provider.Pool.NeverEmpty:
		return checkNeverEmpty(t.Policy, t.Provider.Kind)
	}
	return nil
}

// checkNeverEmpty refuses a policy that would ask for 0 workers, and so keep all that it has.
func checkNeverEmpty(p scaler.Policy, provider string) error {
	want := "1 or more: " + provider + " cannot run 0 workers"
	if p.Kind == "rate" && p.MinWorkers == 0 {
		return setting.Invalid("min_workers", 0, want)
	}
	if slices.ContainsFunc(p.Schedules, func(s scaler.Schedule) bool { return s.MaxWorkers != nil && *s.MaxWorkers == 0 }) {
		return setting.Invalid("max_workers of a schedule", 0, want)
	}
	return nil
}

// sourceOf checks a target's source. It may be left out if only one could be meant.
func (c *Config) sourceOf(name, limiter string) (string, error) {
	var fitting []string
	for _, s := range c.Sources {
		if s.Limiters == (limiter != "") {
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

func nameList(key string, list []string) ([]string, error) {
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

// provider adds its kind's description and defaults. Making it reports an unknown kind.
func (c *Config) provider(target string, part Part) Provider {
	description := c.kinds.Providers[part.Kind]
	p := Provider{Part: part, LogsOnly: description.LogsOnly}
	if description.Defaults != nil {
		p.Settings = description.Defaults(p.Settings, target, c.env)
	}
	if description.Pool != nil {
		p.Pool = description.Pool(p.Settings)
	}
	return p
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
