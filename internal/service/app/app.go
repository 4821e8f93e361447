// Package app puts the exporter, the evaluator and the scaler together from a
// configuration, and runs them in real time behind their routes.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/spillway/spillway/internal/base/metric"
	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/service/loop"
	"github.com/spillway/spillway/internal/service/manual"
	"github.com/spillway/spillway/internal/service/notify"
	"github.com/spillway/spillway/internal/service/platform"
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
	// NotifyTransport carries the notifications. Nil means the default one.
	NotifyTransport http.RoundTripper
	// LocalURL is the base of the links to runbooks, unless the environment gives another.
	LocalURL manual.Base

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
	// checkpoints is nil in an exporter that cannot find the state.
	store, checkpoints store.Store
	loop               *loop.Loop
	// decisions carries out what the embedded evaluator decides.
	decisions dispatcher
	// scaler is nil in a process that only exports.
	scaler *scaler.Scaler
	mode   scaler.Mode
	// platforms asks the providers which workers are alive.
	platforms *platform.Monitor
	// pacer keeps the providers within the rate limits that they share.
	pacer    pace.Pacer
	notifier *notify.Notifier
	// notifications is the store of the notifier. It is nil in a process that only exports.
	notifications store.Store
	journal       recorder
	runbooks      manual.Base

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
	cfg, err := config.Load(opts.ConfigFile, opts.Env, opts.Kinds)
	if err != nil {
		return nil, err
	}
	a := &App{opts: opts, began: opts.Now(), platforms: platform.New(opts.Logger, opts.Now)}
	if a.runbooks, err = runbookBase(opts); err != nil {
		return nil, err
	}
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
	if err := a.openJournal(); err != nil {
		return nil, a.inFile(err)
	}
	if err := a.openNotifier(); err != nil {
		return nil, a.inFile(err)
	}
	a.openLoop(cfg)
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

func (a *App) openLoop(cfg *config.Config) {
	opts := loop.Options{
		Measures: a.opts.Exporter, Scaler: a.scaler, Dispatch: a.dispatch, Traffic: a.journal.RecordTraffic,
		Evaluates: a.scaler != nil, DecisionsOnly: a.opts.Rehearsal,
		Saves:      a.scaler == nil || a.mode == scaler.Active && !a.opts.Rehearsal,
		Collectors: []prometheus.Collector{a.reloadOK, a.reloadedAt, a.platforms, a.notifier}, Logger: a.opts.Logger, Now: a.opts.Now,
	}
	// Where a Prometheus decides, the page and the notifications still need the alerts.
	opts.NoDecisions = a.opts.Evaluator == External && !a.opts.Rehearsal
	// An exporter need not be given the state's URL. A scaler has opened it already.
	state, _, err := cfg.State()
	if err == nil {
		a.checkpoints, err = store.Open(store.Checkpoints(state))
	}
	if err == nil {
		opts.Checkpoints = a.checkpoints
	} else {
		a.opts.Logger.Warn("There is nowhere to keep checkpoints, so a restart will forget what was learned", "err", err)
	}
	a.loop = loop.New(opts)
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

// Reload reads the configuration again. If it is bad, the old one stays.
func (a *App) Reload() error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	cfg, err := config.Load(a.opts.ConfigFile, a.opts.Env, a.opts.Kinds)
	if err == nil {
		err = a.inFile(a.needsRestart(cfg))
	}
	if err == nil {
		err = a.inFile(a.apply(cfg))
	}
	if err != nil {
		a.opts.Logger.Error("Could not reload; keeping the old configuration", "err", err)
		a.reloadOK.Set(0)
		a.reloadErr.Store(&err)
		return err
	}
	a.announce(cfg)
	return nil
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
		next.receivers, err = cfg.Receivers()
	}
	// At the first load, Start does this. The old providers go on until the new ones work.
	if err == nil && old.cfg != nil {
		err = a.startProviders(next)
	}
	if err == nil {
		err = a.loop.Configure(next.loop)
	}
	if err != nil {
		next.closeExcept(old)
		return err
	}
	a.parts.Store(next)
	a.platforms.SetPools(next.reportingPools())
	if a.notifies() {
		a.notifier.SetReceivers(next.receivers)
	}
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
	a.closeJournal()
	a.loop.Save(context.Background())
	a.loop.Close()
	a.parts.Load().closeExcept(&parts{})
	for _, s := range []store.Store{a.store, a.checkpoints, a.notifications} {
		if s != nil {
			_ = s.Close()
		}
	}
}
