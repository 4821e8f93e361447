package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// perTarget is a gauge as one series for each target, however many replicas report it.
func perTarget(name string) string { return "max by (target) (spillway_target_" + name + "{@target})" }

func scaling() board {
	lastUp, lastAction := perTarget("last_scale_up_timestamp_seconds"), perTarget("last_action_timestamp_seconds")
	return board{
		uid: "spillway", title: "Spillway",
		description: "Are jobs late, what did Spillway do about it and why, and is the loop healthy?",
		subject:     "target", subjects: "spillway_target_policy_info", scraped: "spillway_build_info",
		events: []event{
			{"Scaled up", "orange", "1000 * (" + lastUp + " > 0)"},
			{"Scaled down", "blue", "1000 * (" + lastAction + " > " + lastUp + ")"},
		},
		rows: []row{lateness(), actions(), promise(), loop()},
	}
}

func lateness() row {
	latency, threshold := perTarget("latency_seconds"), perTarget("latency_threshold_seconds")
	// A target with an external source has no ratio of its own.
	ratio := "(" + perTarget("latency_ratio") + " or " + latency + " / " + threshold + ")"
	perQueue := func(name string) string {
		return "max by (target, queue) (spillway_target_queue_" + name + "{@target})"
	}
	// One threshold means nothing beside the latency of queues that have their own.
	uniform := " unless on (target) " + perQueue("threshold_seconds")
	const ofTheTargets = " and on (source) spillway_target_source_info{@target}"
	return row{"Are we late?", []panel{
		trouble("Targets late", "Targets with a queue that has waited longer than its threshold.", units.Short, "sum("+ratio+" > bool 1)"),
		figure("Longest wait", "Age of the oldest ready job.", units.Seconds, "max("+latency+")"),
		figure("Jobs waiting", "Ready jobs in the watched queues.", units.Short, "sum("+perTarget("jobs")+")"),
		figure("Workers", "Workers that the providers are set to run.", units.Short, "sum("+perTarget("workers")+")"),
		figure("Above baseline", "Workers that Spillway has added, and will take away again.", units.Short,
			"sum(clamp_min("+perTarget("workers")+" - "+perTarget("baseline_workers")+", 0))"),
		// The heartbeat always fires, so 0 is shown only while the rules run.
		trouble("Alerts firing", "Spillway's alerts for people, on any target. Each has a runbook.", units.Short,
			`count(ALERTS{alertname=~"Spillway.+", alertstate="firing", severity!=""}) or 0 * count(ALERTS{alertname="SpillwayHeartbeat"})`).
			NoValue("No rules"),

		chart("Latency against its thresholds",
			"Above the threshold, workers are added. Under the step policy they are removed at or below the restored threshold, and between the two nothing happens. A gap means unknown.",
			units.Seconds, 8,
			line{legend: "{{target}}", expr: latency},
			line{legend: "{{target}} threshold", expr: threshold + uniform, color: "red", limit: true},
			line{legend: "{{target}} restored", expr: perTarget("restored_threshold_seconds"), color: "green", limit: true}),
		chart("Share of the threshold used", "Each target's worst queue and, where queues have thresholds of their own, the ten worst of those. Above 100% is late.",
			units.PercentUnit, 8,
			line{legend: "{{target}}", expr: ratio},
			line{legend: "{{target}} / {{queue}}", expr: "topk(10, " + perQueue("latency_seconds") + " / " + perQueue("threshold_seconds") + ")"}),
		chart("Slowest queues", "The ten queues with the oldest jobs in the targets' sources, watched or not.", units.Seconds, 8,
			line{legend: "{{source}} / {{queue}}", expr: "topk(10, max by (source, queue) (spillway_queue_latency_seconds{@scraped})" + ofTheTargets + ")"}),

		chart("Backlog", "Overdue jobs are scheduled or retried ones that are due, but not in their queue yet. They do not count as latency.", units.Short, 8,
			line{legend: "{{target}} ready", expr: perTarget("jobs")},
			line{legend: "{{target}} overdue", expr: perTarget("overdue_jobs")}),
		chart("Jobs finished", "By the job system's own counter, where it has one. If this stays flat as workers are added, something else holds the jobs up.", units.OpsPerSecond, 8,
			line{legend: "{{source}}", expr: "max by (source) (rate(spillway_source_processed_jobs_total{@scraped}[$__rate_interval]))" + ofTheTargets}),
		chart("Busy slots", "A slot is one thread of one worker. Late jobs beside free slots point to a rate limit or a lock.", units.Short, 8,
			line{legend: "{{target}} busy", expr: perTarget("busy_slots")},
			line{legend: "{{target}} slots", expr: perTarget("slots"), limit: true}),
	}}
}

func actions() row {
	return row{"What did Spillway do, and why?", []panel{
		chart("Worker count", "The count that the provider is set to, within its bounds. Live processes lag behind it while workers boot.", units.Short, 12,
			line{legend: "{{target}}", expr: perTarget("workers")},
			line{legend: "{{target}} needed", expr: perTarget("needed_workers"), color: "orange", limit: true},
			line{legend: "{{target}} live processes", expr: perTarget("processes"), limit: true},
			line{legend: "{{target}} maximum", expr: perTarget("max_workers"), color: "red", limit: true},
			line{legend: "{{target}} minimum", expr: perTarget("min_workers"), color: "green", limit: true}).
			LineInterpolation(common.LineInterpolationStepAfter).Decimals(0),
		chart("What became of each decision", "Applied, or the reason why not. stale_revision is a repeat of a decision that was already applied, and is harmless.", units.OpsPerMinute, 12,
			line{legend: "{{action}}: {{outcome}}", expr: `60 * sum by (action, outcome) (rate(spillway_scaler_decisions_total{@target, action!=""}[$__rate_interval]))`}),

		chart("What the pool needs", "The model's estimates for rate targets: the slots that arriving jobs keep busy, and those that waiting jobs need on top.", units.Short, 12,
			line{legend: "{{target}} load", expr: perTarget("load_slots")},
			line{legend: "{{target}} backlog", expr: perTarget("backlog_slots")}),
		timeline("What the estimate rests on", "With saturated, throttled or missing_workers, more workers do not help.", "No model", 12,
			line{legend: "{{target}}: {{basis}}", color: "green", expr: "max by (target, basis) (max_over_time(spillway_target_sizing_info{@target}[$__rate_interval]))"}),

		timeline("What the rules asked for", "Each decision is an alert, which fires until it is applied. Empty when only the embedded evaluator runs the rules.", "No decisions", 12,
			line{legend: "{{target}}: {{alertname}} {{policy}}", color: "orange",
				expr: `max by (target, alertname, policy) (max_over_time(ALERTS{target=~"$target", alertstate="firing", spillway_action!=""}[$__rate_interval]))`}),
		timeline("Why a target was held", "While a target is held, no decision is carried out: it is paused, was set to 0 by someone else, or its provider or state is failing.", "Not held", 12,
			line{legend: "{{target}}: {{reason}}", color: "purple",
				expr: "max by (target, reason) (max_over_time(spillway_target_hold_info{@target}[$__rate_interval]))"}),
	}}
}

func promise() row {
	return row{"Is the promise kept?", []panel{
		chart("Jobs on time", "For rate targets: the estimated share of the last hour's jobs that started within their threshold, and on_time.", units.PercentUnit, 12,
			line{legend: "{{target}}", expr: perTarget("on_time_ratio")},
			line{legend: "{{target}} promised", expr: perTarget("on_time_objective_ratio"), color: "red", limit: true}),
		chart("Workers for jobs that have not come", "Headroom is for swings, recurring bursts and scheduled jobs. A broken promise shows the constant pool that would have kept it, and the limit.", units.Short, 12,
			line{legend: "{{target}} headroom", expr: perTarget("headroom_workers")},
			line{legend: "{{target}} next burst", expr: perTarget("next_burst_workers"), limit: true},
			line{legend: "{{target}} needs, for {{limit}}", expr: "max by (target, limit) (spillway_target_promise_needs_workers{@target})", color: "red", limit: true}).
			LineInterpolation(common.LineInterpolationStepAfter).Decimals(0),
		chart("Time to the next burst", "Empty unless a burst has been seen to recur.", units.Seconds, 12,
			line{legend: "{{target}}", expr: "clamp_min(" + perTarget("next_burst_timestamp_seconds") + " - time(), 0)"}),
		chart("Boot time", "From a rise of the count to a new worker's first sign of life.", units.Seconds, 12,
			line{legend: "{{target}}", expr: perTarget("boot_seconds")}),
	}}
}

func loop() row {
	return row{"Is the loop healthy?", []panel{
		health("Sources", "Whether every source can be read by some exporter.", "Up", "Down", "min(max by (source) (spillway_source_up{@scraped}))"),
		health("Alert pipeline", "Whether the heartbeat alert gets from Prometheus through Alertmanager to a scaler. The embedded evaluator has none.",
			"Alive", "Silent", "max(spillway_pipeline_up{@scraped})"),
		health("Scaler", "Whether some scaler acts. One that is disabled, on a dry run or on the wrong host does not.", "Active", "Idle", "max(spillway_scaler_active{@scraped})"),
		health("State store", "Whether each target's stored state can be used.", "Up", "Down", "min(spillway_target_state_up{@target})"),
		health("Providers", "Whether the last calls to each provider worked.", "Up", "Failing", "min(spillway_target_provider_up{@target})"),
		health("Configuration", "Whether the last reload worked.", "Loaded", "Refused", "min(spillway_config_last_reload_successful{@scraped})"),

		timeline("Alerts", "Spillway's alerts for people. SpillwayHeartbeat should have no gap: it fires whenever the rules run.", "No rules", 24,
			line{legend: "{{alertname}} {{target}}{{source}} {{queue}}", color: "blue",
				expr: `max by (alertname, target, source, queue) (ALERTS{alertname=~"Spillway.+", alertstate="firing", spillway_action=""})`}).Height(5),

		chart("Time to read a source", "A source that is slower than a scrape is read at its own pace, and scaling lags by as much.", units.Seconds, 8,
			line{legend: "{{source}}", expr: "max by (source) (spillway_source_read_duration_seconds{@scraped})"}),
		chart("Age of the last heartbeat", "A new one is sent every 10 seconds, or with each evaluation if those are further apart.", units.Seconds, 8,
			line{legend: "{{instance}}", expr: "time() - (spillway_pipeline_heartbeat_timestamp_seconds{@scraped} > 0)"}),
		chart("Webhooks", "By the status of the reply. 401 is a wrong token. Alertmanager retries after a 5xx.", units.RequestsPerSecond, 8,
			line{legend: "{{code}}", expr: "sum by (code) (rate(spillway_scaler_webhooks_total{@scraped}[$__rate_interval]))"}),
	}}
}
