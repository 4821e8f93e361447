package scaler

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/internal/base/metric"
)

type metrics struct {
	decisions, webhooks *prometheus.CounterVec
	policy              []policyGauge

	active, mode, pipelineUp, heartbeat, abandoned       metric.Family
	policyInfo, poolInfo, limiterInfo, holdInfo          metric.Family
	providerUp, stateUp, held, revision                  metric.Family
	draining, drainingAlive, drainUp, cutOff, cutOffAt   metric.Family
	workers, baseline, depth, min, max, lastUp, lastMove metric.Family
	pinned, shrinkTo, budgetHold, perWorker, limit, used metric.Family
}

func newMetrics() *metrics {
	target := func(name, help string, labels ...string) metric.Family {
		return metric.Gauge(name, help, append([]string{"target"}, labels...)...)
	}
	return &metrics{
		decisions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spillway_scaler_decisions_total", Help: "Alerts handled, by what became of them.",
		}, []string{"target", "action", "outcome"}),
		webhooks: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spillway_scaler_webhooks_total", Help: "Webhook requests, by the status code of the reply.",
		}, []string{"code"}),
		policy: newPolicyGauges(),

		active:     metric.Gauge("spillway_scaler_active", "Whether this process acts on decisions."),
		mode:       metric.Gauge("spillway_scaler_mode_info", "Whether this process is active, or else why not.", "mode"),
		pipelineUp: metric.Gauge("spillway_pipeline_up", "Whether a heartbeat alert arrived within the timeout."),
		heartbeat:  metric.Gauge("spillway_pipeline_heartbeat_timestamp_seconds", "When the last heartbeat alert arrived; 0 if none has."),
		abandoned:  target("spillway_abandoned_workers", "Workers above its baseline that a removed target was left with."),

		policyInfo:  target("spillway_target_policy_info", "The kind of policy, and whether queues or a limiter drive it.", "policy", "signal"),
		poolInfo:    target("spillway_target_pool_info", "The provider and pool; log means that decisions are only logged.", "pool"),
		limiterInfo: target("spillway_target_limiter_info", "The limiter that drives the target.", "limiter"),
		holdInfo:    target("spillway_target_hold_info", "Why the target is held.", "reason"),
		providerUp:  target("spillway_target_provider_up", "Whether the last calls to the provider worked."),
		stateUp:     target("spillway_target_state_up", "Whether the stored state can be used."),
		held:        target("spillway_target_held", "Whether no decision can be carried out now."),
		revision:    target("spillway_target_revision", "Revision of the target's state."),
		workers:     target("spillway_target_workers", "Workers that the provider is set to run."),
		baseline:    target("spillway_target_baseline_workers", "The count from before the event."),
		depth:       target("spillway_target_depth", "Steps up in this event; 0 outside one."),
		min:         target("spillway_target_min_workers", "Lowest count that Spillway may write now."),
		max:         target("spillway_target_max_workers", "Highest count that Spillway may write now."),
		lastUp:      target("spillway_target_last_scale_up_timestamp_seconds", "When Spillway last added workers; 0 if never."),
		lastMove:    target("spillway_target_last_action_timestamp_seconds", "When Spillway last changed the count; 0 if never."),

		draining:      target("spillway_target_draining_workers", "Workers that a drain is to remove. They are part of the count."),
		drainingAlive: target("spillway_target_draining_alive_workers", "Workers that a drain has picked, and that the job system lists."),
		cutOff:        target("spillway_target_drain_cut_off_jobs", "Jobs that were running at the last timeout of a drain that found any."),
		cutOffAt:      target("spillway_target_drain_cut_off_timestamp_seconds", "When that timeout was."),
		drainUp:       target("spillway_target_drain_up", "Whether the last step of a drain worked."),

		pinned:     target("spillway_target_pinned_workers", "The count at which a person has pinned the target."),
		shrinkTo:   target("spillway_target_shrink_to_workers", "The count that a pin or a budget asks the target to come down to."),
		budgetHold: target("spillway_target_budget_hold_info", "The budget that keeps the target below the count that it asks for.", "budget"),
		perWorker:  target("spillway_target_budget_per_worker", "What each worker of the target uses of a budget.", "budget"),
		limit:      metric.Gauge("spillway_budget_limit", "The limit of a budget.", "budget"),
		used:       metric.Gauge("spillway_budget_used", "The use of a budget, with workers that are about to start or may not have stopped yet.", "budget"),
	}
}

// initCounters starts a target's counters at 0, so that increase() sees its first change.
func (m *metrics) initCounters(target string) {
	for _, action := range []direction{scaleUp, scaleDown} {
		m.decisions.WithLabelValues(target, string(action), string(outcomeApplied))
	}
}

// Describe sends nothing, since the series depend on the configuration.
func (s *Scaler) Describe(chan<- *prometheus.Desc) {}

// Collect sends each target's state and policy, and the scaler's counters.
func (s *Scaler) Collect(ch chan<- prometheus.Metric) {
	m := s.metrics
	m.decisions.Collect(ch)
	m.webhooks.Collect(ch)
	ch <- m.active.Of(metric.Bool(s.opts.Mode == Active))
	ch <- m.mode.Of(1, string(s.opts.Mode))
	if s.opts.HeartbeatTimeout > 0 {
		last, alive := s.Heartbeat()
		ch <- m.pipelineUp.Of(metric.Bool(alive))
		ch <- m.heartbeat.Of(metric.Timestamp(last))
	}
	for name, extra := range s.Abandoned() {
		ch <- m.abandoned.Of(float64(extra), name)
	}
	for _, t := range s.Status() {
		m.collectTarget(ch, t)
	}
	for _, b := range s.Budgets() {
		m.collectBudget(ch, b)
	}
}

func (m *metrics) collectBudget(ch chan<- prometheus.Metric, b BudgetStatus) {
	ch <- m.limit.Of(b.Limit, b.Name)
	if b.Unknown == "" {
		ch <- m.used.Of(b.Used, b.Name)
	}
	for name, use := range b.PerWorker {
		ch <- m.perWorker.Of(use, name, b.Name)
	}
}

func (m *metrics) collectTarget(ch chan<- prometheus.Metric, t Status) {
	signal := "queue"
	if t.Limiter != "" {
		signal = "limiter"
		ch <- m.limiterInfo.Of(1, t.Name, t.Limiter)
	}
	ch <- m.policyInfo.Of(1, t.Name, t.Policy.Kind, signal)
	ch <- m.poolInfo.Of(1, t.Name, t.Pool)
	for _, g := range m.policy {
		if value, ok := g.value(t.Policy); ok {
			ch <- g.Of(value, t.Name)
		}
	}
	ch <- m.providerUp.Of(metric.Bool(t.ProviderError == ""), t.Name)
	ch <- m.stateUp.Of(metric.Bool(t.StateError == ""), t.Name)
	ch <- m.held.Of(metric.Bool(t.Hold != nil), t.Name)
	if t.Hold != nil {
		ch <- m.holdInfo.Of(1, t.Name, string(t.Hold.Outcome))
	}
	if t.BudgetHold != nil {
		ch <- m.budgetHold.Of(1, t.Name, t.BudgetHold.Budget)
	}
	if t.Pin != nil {
		ch <- m.pinned.Of(float64(t.Pin.Workers), t.Name)
	}
	if !t.Known {
		return
	}
	if t.shrinkTo != nil {
		ch <- m.shrinkTo.Of(float64(*t.shrinkTo), t.Name)
	}
	if t.Drain.Active {
		ch <- m.draining.Of(float64(t.Workers-t.Drain.To), t.Name)
		ch <- m.drainingAlive.Of(float64(t.Drain.Alive), t.Name)
	}
	if t.Drain.CutOffJobs > 0 {
		ch <- m.cutOff.Of(float64(t.Drain.CutOffJobs), t.Name)
		ch <- m.cutOffAt.Of(metric.Timestamp(t.Drain.CutOffAt), t.Name)
	}
	if t.Drain.Active || t.Drain.Error != "" {
		ch <- m.drainUp.Of(metric.Bool(t.Drain.Error == ""), t.Name)
	}
	ch <- m.revision.Of(float64(t.Revision), t.Name)
	ch <- m.workers.Of(float64(t.Workers), t.Name)
	ch <- m.baseline.Of(float64(t.Baseline), t.Name)
	ch <- m.depth.Of(float64(t.Depth), t.Name)
	ch <- m.min.Of(float64(t.MinWorkers), t.Name)
	ch <- m.max.Of(float64(t.MaxWorkers), t.Name)
	ch <- m.lastUp.Of(metric.Timestamp(t.LastScaleUp), t.Name)
	ch <- m.lastMove.Of(metric.Timestamp(t.LastAction), t.Name)
}
