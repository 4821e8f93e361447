// Package app puts the exporter, the evaluator and the scaler together from a
// configuration, and runs them. It is the one place, beside the simulator, that
// knows both halves.
package app

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/spillway/spillway/internal/base/metric"
	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/rules"
	"github.com/spillway/spillway/scaler"
)

// The values of --evaluator.
const (
	Embedded = "embedded"
	External = "external"
	Failover = "failover"
)

// Options say which parts run, and on what.
type Options struct {
	ConfigFile string
	Env        setting.Env
	Hostname   string
	Kinds      kinds.Set
	Logger     *slog.Logger
	Now        func() time.Time

	Exporter, Scaler bool
	Evaluator        string
	DryRun           bool
	// Rehearsal makes an App for Rehearse. Its scaler is a dry run, even where the
	// configuration would keep it from deciding at all.
	Rehearsal bool
}

// An App is Spillway, configured.
type App struct {
	opts  Options
	state store.Config
	store store.Store
	// scaler is nil in a process that only exports.
	scaler *scaler.Scaler
	mode   scaler.Mode

	reloading sync.Mutex
	parts     atomic.Pointer[parts]

	reloadOK, reloadedAt prometheus.Gauge
	firing               atomic.Pointer[[]rules.Alert]
	work                 sync.WaitGroup

	// For the status page.
	began      time.Time
	history    status.History
	refreshing singleflight.Group
	reloadErr  atomic.Pointer[error]
}

// New reads the configuration and makes every part, without connecting to
// anything. Close must be called on the result.
func New(opts Options) (*App, error) {
	cfg, err := config.Load(opts.ConfigFile, opts.Env)
	if err != nil {
		return nil, err
	}
	a := &App{opts: opts, began: opts.Now()}
	a.parts.Store(&parts{})
	a.firing.Store(new([]rules.Alert))
	a.reloadOK = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "spillway_config_last_reload_successful", Help: "Whether the last load of the configuration worked.",
	})
	a.reloadedAt = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "spillway_config_last_reload_success_timestamp_seconds", Help: "When the configuration in use was loaded.",
	})
	if opts.Scaler {
		if err := a.openScaler(cfg); err != nil {
			return nil, a.inFile(err)
		}
	}
	if err := a.apply(cfg); err != nil {
		a.Close()
		return nil, a.inFile(err)
	}
	return a, nil
}

func (a *App) inFile(err error) error {
	if a.opts.ConfigFile == "" || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", a.opts.ConfigFile, err)
}

func (a *App) openScaler(cfg *config.Config) error {
	state, origin, err := cfg.State()
	if err != nil {
		return err
	}
	if a.store, err = store.Open(state); err != nil {
		return origin.Wrap(err)
	}
	a.state, a.mode = state, a.modeFor(cfg)
	opts := scaler.Options{Store: a.store, Logger: a.opts.Logger, Now: a.opts.Now, Mode: a.mode}
	if a.opts.Rehearsal {
		opts.Mode = scaler.DryRun
	}
	if a.opts.Evaluator != Embedded {
		opts.HeartbeatTimeout, opts.NoOtherEvaluator = cfg.HeartbeatTimeout, a.opts.Evaluator == External
	}
	a.scaler = scaler.New(opts)
	return nil
}

// host returns the name that the host name regex is held against.
func (a *App) host() string { return a.opts.Env.First("DYNO").Or(a.opts.Hostname).Text }

func (a *App) modeFor(cfg *config.Config) scaler.Mode {
	switch {
	case a.opts.DryRun:
		return scaler.DryRun
	case !cfg.Enabled:
		return scaler.Disabled
	case !cfg.Host.MatchString(a.host()):
		return scaler.WrongHost
	}
	return scaler.Active
}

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
	for _, warning := range append(cfg.Warnings, a.traps(cfg)...) {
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
	return slices.Concat(idle, a.traps(cfg), cfg.Warnings)
}

// traps finds settings that are allowed, but seldom meant.
func (a *App) traps(cfg *config.Config) []string {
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
	// One line for each trap, however many targets are in it.
	targetsThat := func(trap string, caught func(config.Target) bool) {
		var names []string
		for _, t := range cfg.Targets {
			if caught(t) {
				names = append(names, t.Name)
			}
		}
		if len(names) == 1 {
			found = append(found, "The target "+names[0]+" "+trap)
		} else if len(names) > 1 {
			found = append(found, "Each of the targets "+status.Some(names)+" "+trap)
		}
	}
	targetsThat("has no provider, so its decisions are only logged: set AUTOSCALER_PROVIDER, or provider in the file",
		func(t config.Target) bool { return t.Provider.Kind == "log" })
	targetsThat("has no source, so the embedded evaluator cannot scale it: give it one, or use --evaluator=external",
		func(t config.Target) bool { return t.Source == "" && a.opts.Evaluator == Embedded })
	return found
}

// Reload reads the configuration again. If it is bad, the old one stays.
func (a *App) Reload() error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	cfg, err := config.Load(a.opts.ConfigFile, a.opts.Env)
	if err == nil {
		err = a.inFile(a.needsRestart(cfg))
	}
	if err == nil {
		err = a.inFile(a.apply(cfg))
	}
	if err != nil {
		a.reloadOK.Set(0)
		a.reloadErr.Store(&err)
		a.opts.Logger.Error("Could not reload; keeping the old configuration", "err", err)
		return err
	}
	a.announce(cfg)
	return a.startProviders()
}

func (a *App) needsRestart(cfg *config.Config) error {
	if a.scaler == nil {
		return nil
	}
	state, _, err := cfg.State()
	switch {
	case err != nil:
		return err
	case state != a.state:
		return errors.New("the state store has changed, which needs a restart")
	case a.modeFor(cfg) != a.mode:
		return errors.New("enabled or hostname_regex has changed, which needs a restart; to stop scaling now, pause the targets")
	case cfg.HeartbeatTimeout != a.parts.Load().cfg.HeartbeatTimeout:
		return errors.New("heartbeat_timeout has changed, which needs a restart")
	}
	return nil
}

// apply swaps in the parts of a configuration, all or none.
func (a *App) apply(cfg *config.Config) error {
	old := a.parts.Load()
	next := &parts{cfg: cfg, watchers: status.NewWatchers(cfg.Targets)}
	err := a.build(next, old)
	if err == nil && a.scaler != nil {
		err = a.scaler.SetTargets(next.targets)
	}
	if err != nil {
		next.closeExcept(old)
		return err
	}
	a.parts.Store(next)
	a.work.Go(func() { old.closeExcept(next) }) // Workers may take their grace period.
	a.reloadOK.Set(1)
	a.reloadErr.Store(nil)
	a.reloadedAt.Set(metric.Timestamp(a.opts.Now()))
	return nil
}

// Close ends every connection, and every worker that Spillway itself runs.
func (a *App) Close() {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	a.work.Wait()
	a.parts.Load().closeExcept(&parts{})
	if a.store != nil {
		_ = a.store.Close()
	}
}
