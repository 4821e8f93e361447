# Spillway's rules. They are the same for everybody: each threshold and interval
# is a gauge that the scaler publishes from its configuration, joined on the
# label "target". Nothing here depends on a job or instance name.
#
# They work on Prometheus 2.42 and later.
groups:
  # Decisions, for the scaler. They are one group so that a scrape becomes a
  # decision in one evaluation.
  #
  # Each policy records what it wants as target:spillway_proposed:workers, with
  # the labels target, revision, spillway_action and policy. The alerts at the
  # end add the guards that all policies share.
  #
  # The revision names the state that a proposal was computed from, and the
  # scaler drops a decision for any other. Replicas of the scaler can be a moment
  # apart, so conditions on state match on all labels, which pairs each gauge
  # with the revision from the same scrape. count_values then turns the revision
  # into a label.
  #
  # A rule with a static "policy" label is skipped by the embedded evaluator
  # when no target uses that policy.
  - name: spillway.scaling
    rules:
      # When each target was last measured.
      - record: target:spillway_measured:timestamp_seconds
        expr: max by (target) (timestamp(spillway_target_latency_seconds))

      # Policy "step". Its proposals name no count: the scaler adds one worker,
      # or returns to the baseline.
      #
      # Above the threshold: one worker at once, and another after each interval.
      - record: target:spillway_proposed:workers
        labels:
          policy: step
          spillway_action: scale_up
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision
            and spillway_target_latency_threshold_seconds
              < on (target) group_left () max by (target) (spillway_target_latency_seconds)
            and spillway_target_workers < spillway_target_max_workers
            and (
              spillway_target_depth == 0
              or time() - spillway_target_last_scale_up_timestamp_seconds >= spillway_target_alert_interval_seconds
            )
            and spillway_target_held == 0
            and on (target) spillway_target_policy_info{policy="step", signal="queue"}
          )

      # At or below the restored threshold, an interval after the last step up.
      - record: target:spillway_proposed:workers
        labels:
          policy: step
          spillway_action: scale_down
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision
            and spillway_target_restored_threshold_seconds
              >= on (target) group_left () max by (target) (spillway_target_latency_seconds)
            and spillway_target_workers > spillway_target_min_workers
            and time() - spillway_target_last_scale_up_timestamp_seconds >= spillway_target_alert_interval_seconds
            and spillway_target_held == 0
            and on (target) spillway_target_policy_info{policy="step", signal="queue"}
          )

      # DRAFTS: each file in draft/ is a list of rules, indented like these, and is spliced in here. A policy records target:spillway_proposed:workers with an absolute count as its value, static labels policy (rate or limiter) and spillway_action, and only while spillway_target_held == 0. Put the static policy label on its helper rules too. The limiter policy also records target:spillway_measured:timestamp_seconds for its targets. spillway_target_policy_info has the labels policy (step or rate) and signal (queue or limiter); spillway_target_limiter_info has limiter. Alerts for people may be here too.

      # Since when a policy has wanted to shrink a target that waits for long jobs.
      - record: target:spillway_shrink_wanted:timestamp_seconds
        expr: |
          (
            target:spillway_shrink_wanted:timestamp_seconds
            or max by (target) (spillway_target_long_job_seconds) * 0 + time()
          )
          and on (target) target:spillway_proposed:workers{spillway_action="scale_down"}

      - alert: SpillwayScaleUp
        expr: target:spillway_proposed:workers{spillway_action="scale_up"}
        annotations:
          summary: Add workers.
          workers: '{{ if ne $labels.policy "step" }}{{ $value }}{{ end }}'

      # Shrinking needs evidence: a recent measurement, of every watched queue.
      # measured_at lets the scaler refuse a decision that was delivered late.
      - alert: SpillwayScaleDown
        expr: |
          target:spillway_proposed:workers{spillway_action="scale_down"}
          and on (target) time() - target:spillway_measured:timestamp_seconds <= 65
          unless on (target) spillway_target_unknown_queues > 0
          unless on (target) (
            max by (target) (spillway_target_longest_job_seconds) >= max by (target) (spillway_target_long_job_seconds)
            and time() - target:spillway_shrink_wanted:timestamp_seconds
              < max by (target) (spillway_target_long_job_max_hold_seconds)
          )
        annotations:
          summary: Remove workers.
          workers: '{{ if ne $labels.policy "step" }}{{ $value }}{{ end }}'
          measured_at: '{{ range printf "max(target:spillway_measured:timestamp_seconds{target=%q})" $labels.target | query }}{{ printf "%.3f" .Value }}{{ end }}'

      # After a minute without data, rise to the floor, if one is set.
      - alert: SpillwayScaleToFloor
        expr: |
          count_values by (target) ("revision",
            spillway_target_revision
            and spillway_target_workers < spillway_target_no_data_workers
            and spillway_target_workers < spillway_target_max_workers
            and spillway_target_held == 0
            unless on (target) time() - target:spillway_measured:timestamp_seconds <= 120
          ) * 0 + on (target) group_left () max by (target) (spillway_target_no_data_workers)
        for: 1m
        labels:
          spillway_action: scale_up
        annotations:
          summary: Rise to the no-data floor.
          workers: '{{ $value }}'

      # Tells the scaler that scrapes, rules and delivery all work. Alertmanager
      # repeats an alert for minutes after Prometheus has died, so the label
      # changes every 10 seconds, and only a new value counts.
      - alert: SpillwayHeartbeat
        expr: count_values("spillway_heartbeat", floor(max(timestamp(spillway_target_policy_info)) / 10) * 10)
        annotations:
          summary: The alert pipeline is alive.

  # Alerts for people. Each has a section in docs/runbooks.md.
  - name: spillway.health
    rules:
      - alert: SpillwaySourceDown
        expr: max by (source) (spillway_source_up) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Spillway cannot read a job system.
          description: No exporter can read the source {{ $labels.source }}. Its targets are held at their present size.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaysourcedown

      - alert: SpillwayNoData
        expr: |
          max by (target) (spillway_target_policy_info)
          unless on (target) time() - target:spillway_measured:timestamp_seconds <= 120
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Spillway has no latency for a target.
          description: Nothing measures the target {{ $labels.target }}. It will not shrink, and cannot grow with its load.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaynodata

      - alert: SpillwayScalerAbsent
        expr: |
          (max by (target) (spillway_target_source_info) unless on (target) spillway_target_policy_info)
          or (absent(spillway_target_policy_info) unless on () spillway_target_source_info)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No Spillway scaler is being scraped.
          description: No scaler reports {{ with $labels.target }}the target {{ . }}{{ else }}any target{{ end }}, so nothing is scaling it.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayscalerabsent

      - alert: SpillwayAtMaximumAndLate
        expr: |
          max by (target) (spillway_target_latency_seconds) > max by (target) (spillway_target_latency_threshold_seconds)
          and on (target) spillway_target_workers >= spillway_target_max_workers
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A pool is at its maximum and its jobs are still late.
          description: The target {{ $labels.target }} may not grow any further, and its oldest job has waited {{ $value | humanizeDuration }}.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayatmaximumandlate

      - alert: SpillwayProviderFailing
        expr: min by (target) (spillway_target_provider_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Spillway cannot read or change a worker count.
          description: Calls to the provider of the target {{ $labels.target }} keep failing. The scaler's log and status page give the error.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayproviderfailing

      - alert: SpillwayOverdueWithoutWorkers
        expr: |
          max by (target) (spillway_target_overdue_seconds) > 60
          unless on (target) spillway_target_processes > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Jobs are due, and no worker is there to start them.
          description: A scheduled or retried job of the target {{ $labels.target }} has been due for {{ $value | humanizeDuration }}.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayoverduewithoutworkers

      - alert: SpillwayStateUnavailable
        expr: min by (target) (spillway_target_state_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Spillway cannot use its stored state.
          description: The state of the target {{ $labels.target }} cannot be read or written, so the target is not being scaled.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaystateunavailable

      - alert: SpillwayTargetAbandoned
        expr: max by (target) (spillway_abandoned_workers) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A target was removed while it was scaled up.
          description: The target {{ $labels.target }} is no longer configured, and was left {{ $value }} above its baseline.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaytargetabandoned

      - alert: SpillwayPipelineSilent
        expr: max(spillway_pipeline_up) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Alerts do not reach the Spillway scaler.
          description: No scaler receives the heartbeat alert, so scaling decisions do not arrive either.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwaypipelinesilent

      - alert: SpillwayReloadFailed
        expr: min(spillway_config_last_reload_successful) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Spillway refused its new configuration.
          description: A reload failed. The old configuration is still in use, and the next start will fail.
          runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayreloadfailed
