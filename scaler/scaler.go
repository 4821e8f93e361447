package scaler

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Mode says whether a scaler acts, and if not, why.
type Mode string

const (
	// Active scales.
	Active Mode = "active"
	// DryRun decides and logs as if it scaled, but writes to no provider and no store.
	DryRun Mode = "dry_run"
	// Disabled reports the status, and acknowledges alerts without acting.
	Disabled Mode = "disabled"
	// WrongHost reports the status, and has alerts sent again, to reach another host.
	WrongHost Mode = "wrong_host"
)

func (m Mode) acts() bool { return m == Active || m == DryRun }

// lockWait is how long a decision waits for another on the same target.
const lockWait = 5 * time.Second

// Options are what a Scaler keeps for its whole life.
type Options struct {
	Store  Store
	Logger *slog.Logger
	Now    func() time.Time
	// Mode is Active if empty.
	Mode Mode
	// HeartbeatTimeout is how long the alert pipeline may be silent and still
	// count as alive. Zero means that there is no pipeline.
	HeartbeatTimeout time.Duration
	// NoOtherEvaluator says that nothing decides while the pipeline is silent,
	// so that the scaler must apply each no-data floor itself.
	NoOtherEvaluator bool
}

// A Scaler guards decisions and carries them out. Any number may share a Store.
// It is a prometheus.Collector of the gauges that the rules need.
type Scaler struct {
	opts      Options
	targets   atomic.Pointer[map[string]*target]
	metrics   *metrics
	pipeline  pipeline
	abandoned abandoned
	budgets   budgetCache
}

// New returns a Scaler with no targets.
func New(opts Options) *Scaler {
	opts.Mode = cmp.Or(opts.Mode, Active)
	if opts.Mode == DryRun {
		opts.Store = &dryRunStore{real: opts.Store, written: map[string][]byte{}}
		opts.Logger = opts.Logger.With("dry_run", true)
	}
	s := &Scaler{opts: opts, metrics: newMetrics()}
	s.pipeline.since = opts.Now()
	s.targets.Store(&map[string]*target{})
	return s
}

// SetTargets replaces the targets, or returns an error and changes nothing.
// Two targets whose providers give the same identity are an error, and so are minimums
// that do not fit in a budget. Calls must not overlap.
func (s *Scaler) SetTargets(targets []Target) error {
	if err := checkDistinctPools(targets); err != nil {
		return err
	}
	old, next := *s.targets.Load(), make(map[string]*target, len(targets))
	for _, cfg := range targets {
		if err := cfg.Policy.Validate(); err != nil {
			return fmt.Errorf("target %s: %w", cfg.Name, err)
		}
		t := &target{
			Target: cfg, primaryKey: cfg.Name + keySeparator + cfg.Pool,
			identity: hashIdentity(cmp.Or(cfg.providerIdentity(), cfg.Identity)),
			store:    s.opts.Store, mode: s.opts.Mode, now: s.opts.Now,
			logger: s.opts.Logger.With("target", cfg.Name),
		}
		t.windows, _ = cfg.Policy.windows() // Validate has checked them.
		if before := old[cfg.Name]; before != nil && before.primaryKey == t.primaryKey && before.identity == t.identity {
			t.cache = before.cache
			t.updateSnapshot(func(v *snapshot) { v.reads.retryAt = time.Time{} }) // The credentials may be new.
		} else {
			t.cache = &cache{locked: make(chan struct{}, 1)}
			t.snapshot = snapshot{key: t.primaryKey, state: initialState()}
		}
		if t.mode == DryRun && t.Provider != nil {
			t.Provider = &dryRunProvider{t.Provider, &t.dryRunCount}
		}
		next[cfg.Name] = t
	}
	if err := joinBudgets(next, &s.budgets, s.opts.Now()); err != nil {
		return err
	}
	s.targets.Store(&next)
	for name := range next {
		s.metrics.initCounters(name)
	}
	return nil
}

func (s *Scaler) sorted() []*target {
	byName := *s.targets.Load()
	targets := make([]*target, 0, len(byName))
	for _, t := range byName {
		targets = append(targets, t)
	}
	slices.SortFunc(targets, func(a, b *target) int { return strings.Compare(a.Name, b.Name) })
	return targets
}

// Sync takes in what other replicas have stored, and reads the providers that
// are due. Call it every second or two. Calls may overlap, and should, so that a
// slow provider delays no other: a target that is in use is skipped.
func (s *Scaler) Sync(ctx context.Context) {
	loadCtx, cancel := context.WithTimeout(ctx, storeTimeout)
	records, err := s.opts.Store.LoadAll(loadCtx)
	cancel()
	if ctx.Err() != nil {
		return
	}
	targets := *s.targets.Load()
	if err != nil {
		for _, t := range targets {
			_ = t.loadFailed(err)
		}
		return
	}
	floor := s.syncPipeline(ctx, records) && s.appliesFloors()
	s.abandoned.sync(records, targets, s.opts.Logger)
	s.budgets.takeIn(records)

	var wg sync.WaitGroup
	for _, t := range targets {
		if !t.tryLock() {
			continue
		}
		wg.Go(func() {
			defer s.stepDrain(ctx, t, floor)
			defer s.followPin(ctx, t) // It takes the lock for itself.
			defer t.unlock()
			t.refresh(ctx, records)
			t.expirePin(ctx)
			t.freeReservation(ctx)
			if floor {
				s.applyFloor(ctx, t)
			}
		})
	}
	wg.Wait()
}

// Handle acts on one firing alert. The webhook and the embedded evaluator both
// end here.
func (s *Scaler) Handle(ctx context.Context, labels, annotations map[string]string) Result {
	if labels["spillway_heartbeat"] != "" {
		return s.handleHeartbeat(ctx, labels, annotations)
	}
	if labels["spillway_action"] == demandAction {
		return s.handleDemand(ctx, labels, annotations)
	}
	if labels["spillway_action"] == "" {
		return s.report(nil, decision{}, refuse(outcomeIgnored, "the alert has no label spillway_action"))
	}
	d, err := parseDecision(labels, annotations)
	t := (*s.targets.Load())[d.target]
	switch {
	case isGrafanaNotice(labels, annotations):
		return s.report(t, d, refuse(outcomeIgnored, "Grafana's no-data, error and test alerts say nothing about load"))
	case err != nil:
		return s.report(t, decision{}, refuse(outcomeInvalid, err.Error()))
	case t == nil:
		return s.report(nil, d, refuse(outcomeUnknown, fmt.Sprintf("no target is named %s", quote(d.target))))
	}
	return s.report(t, d, s.decide(ctx, t, d))
}

func (s *Scaler) decide(ctx context.Context, t *target, d decision) *Result {
	switch s.opts.Mode {
	case Disabled:
		return refuse(outcomeDisabled, "scaling is disabled")
	case WrongHost:
		return refuse(outcomeWrongHost, "the host name regex excludes this host")
	}
	// Most alerts are repeats, and need no trip to the store.
	if st := t.current().state; d.revision != nil && *d.revision < st.Revision {
		return staleRevision(d, st)
	}
	t.readNeighbours(ctx, d)
	wait, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if !t.lock(wait) {
		return refuse(outcomeBusy, "another call for this target is under way")
	}
	defer t.unlock()
	// A sender that hangs up must not cut a change short.
	return t.decide(context.WithoutCancel(ctx), d)
}

// report counts and logs a result. A refusal that repeats the target's last one
// within a minute is logged at debug level only.
func (s *Scaler) report(t *target, d decision, r *Result) Result {
	logger, level, message := s.opts.Logger, slog.LevelInfo, "Did not scale"
	switch r.Outcome {
	case outcomeApplied:
		message = "Scaled"
	case outcomeDrainStarted:
		message = "Began a drain"
	case outcomeDrainRaised:
		message = "Raised a drain"
	case outcomeDrainCancelled:
		message = "Cancelled a drain"
	case outcomeFailed, outcomeRejected, outcomeStoreDown, outcomeUnreadable:
		level = slog.LevelError
	case outcomeInvalid, outcomeUnknown, outcomeOldEvidence:
		level = slog.LevelWarn
	}
	if t != nil {
		r.Target, logger = t.Name, t.logger
		t.updateSnapshot(func(v *snapshot) {
			this := fmt.Sprint(d.action, r.Outcome, v.state.Serial)
			if this == v.logged && r.Outcome != outcomeApplied && t.now().Sub(v.loggedAt) < time.Minute {
				level = slog.LevelDebug
			} else {
				v.logged, v.loggedAt = this, t.now()
			}
		})
	}
	if d.action != scaleUp && d.action != scaleDown {
		d.action = ""
	}
	s.metrics.decisions.WithLabelValues(r.Target, string(d.action), string(r.Outcome)).Inc()
	logger.Log(context.Background(), level, message, "action", d.action, "outcome", r.Outcome, "reason", r.Reason)
	return *r
}
