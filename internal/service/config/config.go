// Package config reads Spillway's configuration, from a YAML file or from
// WebhookDB's variables. Both fill one structure.
package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

const (
	maxFileBytes = 4 << 20
	// DefaultStateURL is where state is kept when no source is in a Redis.
	DefaultStateURL = "file:spillway-state.json"
)

// Config is the whole configuration.
type Config struct {
	General
	// Host is the pattern that this host's name must match to act.
	Host    *regexp.Regexp
	Sources []Source
	Targets []Target
	// Warnings are about settings that look like mistakes.
	Warnings []string

	state setting.Section
	env   setting.Env
	kinds kinds.Set
	// notifications are decoded by Receivers.
	notifications []setting.Entry
}

// General holds the top-level settings.
type General struct {
	Enabled          bool
	PollInterval     time.Duration
	HeartbeatTimeout time.Duration
}

// A Part is a source or a provider, whose own package knows its settings.
type Part struct {
	Kind     string
	Settings setting.Section
}

// A Source is a named job system, and its kind's description.
type Source struct {
	Name string
	Part
	kind.Source
	// ReadInterval and ReadTimeout are 0 unless they are set.
	ReadInterval, ReadTimeout time.Duration
}

// A Provider is a target's provider, and its kind's description of the pool.
type Provider struct {
	Part
	Pool     kind.Pool
	LogsOnly bool
	// Omitted says that the configuration names no provider, not even the kind log.
	Omitted bool
}

// PoolName names the workers that the provider acts on, as in "heroku:my-app/worker".
// It is part of the key of a target's stored state, so its form must never change.
func (p Provider) PoolName() string { return strings.TrimSuffix(p.Kind+":"+p.Pool.Name, ":") }

// A Target is a named pool of workers.
type Target struct {
	Name string
	// Source is empty if the target's metrics come from elsewhere.
	Source                string
	Queues, ExcludeQueues []string
	// WorkerNames are globs that replace the provider's own way to tell its workers.
	WorkerNames []string
	Limiter     string
	Provider    Provider
	Policy      scaler.Policy
	// Price is that of a worker-hour, or nil.
	Price *float64
	// DrainTimeout is 0 unless its scale-downs wait for jobs.
	DrainTimeout time.Duration
	Budgets      []scaler.Budget
}

// Load reads the file at path or, if path is empty, the environment alone.
func Load(path string, env setting.Env, known kinds.Set) (*Config, error) {
	if path == "" {
		return fromEnv(env, known)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB, which is the limit", path, maxFileBytes>>20)
	}
	cfg, err := Parse(data, env, known)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

// top is the top level of the file.
type top struct {
	// Enabled lets Spillway act. When it is false, Spillway only measures. The default is AUTOSCALER_ENABLED, or else true.
	Enabled bool `yaml:"enabled"`
	// HostnameRegex must match DYNO, or else the host name, for Spillway to act. By default any does.
	HostnameRegex string `yaml:"hostname_regex"`
	// PollInterval is the time between two turns of the loop. The default is 2s.
	PollInterval time.Duration `yaml:"poll_interval"`
	// HeartbeatTimeout is how long your Prometheus may be silent. The default is 90s.
	HeartbeatTimeout time.Duration `yaml:"heartbeat_timeout"`
	// State says where Spillway keeps its own records.
	State setting.Section `yaml:"state"`
	// Sources holds the job systems, by name.
	Sources setting.Section `yaml:"sources"`
	// Targets holds the pools of workers, by name.
	Targets setting.Section `yaml:"targets"`
	// Notifications holds the receivers of alerts and scaling events, by name.
	Notifications setting.Section `yaml:"notifications"`
	// Budgets holds the limits that targets share, by name.
	Budgets setting.Section `yaml:"budgets"`
}

// begin decodes the top level over its defaults. Its variables count with a file
// too, so that AUTOSCALER_ENABLED=false is never ignored by surprise.
func begin(root setting.Section, env setting.Env, known kinds.Set, t *top) (*Config, error) {
	root = root.
		WithDefault("enabled", env.First("AUTOSCALER_ENABLED")).
		WithDefault("hostname_regex", env.First("AUTOSCALER_HOSTNAME_REGEX")).
		WithDefault("poll_interval", env.First("AUTOSCALER_POLL_INTERVAL")).
		WithDefault("heartbeat_timeout", env.First("SPILLWAY_HEARTBEAT_TIMEOUT"))
	t.HeartbeatTimeout = 90 * time.Second
	if err := setting.Decode(root, t); err != nil {
		return nil, err
	}
	host, err := regexp.Compile(t.HostnameRegex)
	switch {
	case err != nil:
		return nil, root.Wrap(setting.Invalid("hostname_regex", t.HostnameRegex, "a regular expression in RE2 syntax ("+err.Error()+")"))
	case t.PollInterval < 10*time.Millisecond:
		return nil, root.Wrap(setting.Invalid("poll_interval", t.PollInterval, "0.01 seconds or more"))
	case t.HeartbeatTimeout <= 10*time.Second:
		return nil, root.Wrap(setting.Invalid("heartbeat_timeout", t.HeartbeatTimeout, "more than 10 seconds, which is the time between heartbeats"))
	}
	return &Config{
		General: General{Enabled: t.Enabled, PollInterval: t.PollInterval, HeartbeatTimeout: t.HeartbeatTimeout},
		Host:    host, env: env, kinds: known,
		state: redisDefaults(t.State, env).WithDefault("url", env.First("SPILLWAY_STATE_URL")).WithDefault("name", env.First("SPILLWAY_STATE_NAME", "SPILLWAY_REDIS_NAMESPACE")),
	}, nil
}

func redisDefaults(s setting.Section, env setting.Env) setting.Section {
	return s.WithDefault("insecure_skip_verify", env.First("SPILLWAY_REDIS_INSECURE_SKIP_VERIFY"))
}

// State returns the settings of the state store. Without a URL of its own it is
// the first source's Redis, or else a local file.
func (c *Config) State() (store.Config, setting.Section, error) {
	var state store.Config
	if err := setting.Decode(c.state, &state); err != nil || state.URL != "" {
		return state, c.state, err
	}
	for _, source := range c.Sources {
		redis, ok, err := source.Redis()
		if err != nil || ok {
			state.URL = redis.URL
			state.InsecureSkipVerify = state.InsecureSkipVerify || redis.InsecureSkipVerify
			return state, source.Settings, err
		}
	}
	state.URL = DefaultStateURL
	return state, c.state, nil
}

// Redis returns the connection of a source that is in a Redis.
func (s Source) Redis() (conn store.Config, ok bool, err error) {
	if !s.InRedis {
		return conn, false, nil
	}
	url, urlErr := s.Settings.Text("url")
	insecure, insecureErr := s.Settings.Text("insecure_skip_verify")
	if err := errors.Join(urlErr, insecureErr); err != nil {
		return conn, false, err
	}
	if conn.URL = url; s.RedisURL != nil {
		conn.URL = s.RedisURL(s.Settings)
	}
	if insecure != "" {
		conn.InsecureSkipVerify, err = setting.Bool("insecure_skip_verify", insecure)
	}
	return conn, true, s.Settings.Wrap(err)
}
