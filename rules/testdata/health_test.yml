rule_files: [../spillway.rules.yml]
evaluation_interval: 10s
group_eval_order: [spillway.scaling, spillway.health]

tests:
  - name: a source is down when no exporter can read it
    interval: 10s
    input_series:
      - {series: 'spillway_source_up{job="any", instance="a", source="jobs"}', values: '0x40'}
      - {series: 'spillway_source_up{job="any", instance="b", source="jobs"}', values: '1 0x40'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwaySourceDown, exp_alerts: []}
      - eval_time: 70s
        alertname: SpillwaySourceDown
        exp_alerts:
          - exp_labels: {source: jobs, severity: critical}
            exp_annotations:
              summary: "Spillway cannot read a job system."
              description: "No exporter can read the source jobs. Its targets are held at their present size."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwaysourcedown"

  - name: no data
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="x", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '0 stale'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="x"}', values: '0x40'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayNoData, exp_alerts: []}
      - eval_time: 130s
        alertname: SpillwayNoData
        exp_alerts:
          - exp_labels: {target: w, severity: critical}
            exp_annotations:
              summary: "Spillway has no latency for a target."
              description: "Nothing measures the target w. It will not shrink, and may not grow with its load."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwaynodata"

  - name: the scaler of one target is absent
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1 stale'}
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="x", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_source_info{job="any", instance="e", target="w", source="jobs"}', values: '1x40'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayScalerAbsent, exp_alerts: []}
      - eval_time: 130s
        alertname: SpillwayScalerAbsent
        exp_alerts:
          - exp_labels: {target: w, severity: critical}
            exp_annotations:
              summary: "No Spillway scaler is being scraped."
              description: "No scaler reports the target w, so nothing is scaling it."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayscalerabsent"

  - name: all of Spillway is absent
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1 stale'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayScalerAbsent, exp_alerts: []}
      - eval_time: 130s
        alertname: SpillwayScalerAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No Spillway scaler is being scraped."
              description: "No scaler reports any target, so nothing is scaling it."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayscalerabsent"

  - name: at the maximum and late
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '2 3x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '90x31 10'}
    alert_rule_test:
      - {eval_time: 300s, alertname: SpillwayAtMaximumAndLate, exp_alerts: []}
      - eval_time: 310s
        alertname: SpillwayAtMaximumAndLate
        exp_alerts:
          - exp_labels: {target: w, severity: warning}
            exp_annotations:
              summary: "A pool is at its maximum and its jobs are still late."
              description: "The target w may not grow any further, and its oldest job has waited 1m 30s."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayatmaximumandlate"
      - {eval_time: 320s, alertname: SpillwayAtMaximumAndLate, exp_alerts: []}

  - name: a provider fails for one replica
    interval: 10s
    input_series:
      - {series: 'spillway_target_provider_up{job="any", instance="a", target="w"}', values: '1 0x40'}
      - {series: 'spillway_target_provider_up{job="any", instance="b", target="w"}', values: '1x40'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayProviderFailing, exp_alerts: []}
      - eval_time: 130s
        alertname: SpillwayProviderFailing
        exp_alerts:
          - exp_labels: {target: w, severity: critical}
            exp_annotations:
              summary: "Spillway cannot read or change a worker count."
              description: "Calls to the provider of the target w keep failing. The scaler's log and status page give the error."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayproviderfailing"

  - name: overdue jobs with no worker
    interval: 10s
    input_series:
      - {series: 'spillway_target_overdue_seconds{job="any", instance="a", target="w"}', values: '60 61x40'}
      - {series: 'spillway_target_processes{job="any", instance="a", target="w"}', values: '0x13 1'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayOverdueWithoutWorkers, exp_alerts: []}
      - eval_time: 130s
        alertname: SpillwayOverdueWithoutWorkers
        exp_alerts:
          - exp_labels: {target: w, severity: warning}
            exp_annotations:
              summary: "Jobs are due, and no worker is there to start them."
              description: "A scheduled or retried job of the target w has been due for 1m 1s."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayoverduewithoutworkers"
      - {eval_time: 140s, alertname: SpillwayOverdueWithoutWorkers, exp_alerts: []}

  - name: the state is unavailable
    interval: 10s
    input_series:
      - {series: 'spillway_target_state_up{job="any", instance="a", target="w"}', values: '1 0x40'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayStateUnavailable, exp_alerts: []}
      - eval_time: 130s
        alertname: SpillwayStateUnavailable
        exp_alerts:
          - exp_labels: {target: w, severity: critical}
            exp_annotations:
              summary: "Spillway cannot use its stored state."
              description: "The state of the target w cannot be read or written, so the target is not being scaled."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwaystateunavailable"

  - name: a target is abandoned
    interval: 10s
    input_series:
      - {series: 'spillway_abandoned_workers{job="any", instance="a", target="w"}', values: '0 2x40'}
    alert_rule_test:
      - {eval_time: 300s, alertname: SpillwayTargetAbandoned, exp_alerts: []}
      - eval_time: 310s
        alertname: SpillwayTargetAbandoned
        exp_alerts:
          - exp_labels: {target: w, severity: warning}
            exp_annotations:
              summary: "A target was removed while it was scaled up."
              description: "The target w is no longer configured, and was left 2 above its baseline."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwaytargetabandoned"

  - name: no replica hears the pipeline
    interval: 10s
    input_series:
      - {series: 'spillway_pipeline_up{job="any", instance="a"}', values: '0x40'}
      - {series: 'spillway_pipeline_up{job="any", instance="b"}', values: '1 0x40'}
    alert_rule_test:
      - {eval_time: 300s, alertname: SpillwayPipelineSilent, exp_alerts: []}
      - eval_time: 310s
        alertname: SpillwayPipelineSilent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Alerts do not reach the Spillway scaler."
              description: "No scaler receives the heartbeat alert, so scaling decisions do not arrive either."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwaypipelinesilent"

  - name: a reload failed on one replica
    interval: 10s
    input_series:
      - {series: 'spillway_config_last_reload_successful{job="any", instance="a"}', values: '1 0x40'}
      - {series: 'spillway_config_last_reload_successful{job="any", instance="b"}', values: '1x40'}
    alert_rule_test:
      - {eval_time: 300s, alertname: SpillwayReloadFailed, exp_alerts: []}
      - eval_time: 310s
        alertname: SpillwayReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Spillway refused its new configuration."
              description: "A reload failed. The old configuration is still in use, and the next start will fail."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayreloadfailed"

  - name: late, and more workers do not help, under either policy
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="saturated", policy="step", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_sizing_info{target="saturated", basis="saturated"}', values: '1x60'}
      - {series: 'spillway_target_latency_seconds{target="saturated"}', values: '60x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="saturated"}', values: '10x60'}
      - {series: 'spillway_target_policy_info{target="throttled", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_sizing_info{target="throttled", basis="throttled"}', values: '1x60'}
      - {series: 'spillway_target_latency_seconds{target="throttled"}', values: '60x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="throttled"}', values: '10x60'}
      - {series: 'spillway_target_policy_info{target="crashing", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_sizing_info{target="crashing", basis="missing_workers"}', values: '1x60'}
      - {series: 'spillway_target_latency_seconds{target="crashing"}', values: '60x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="crashing"}', values: '10x60'}
      - {series: 'spillway_target_policy_info{target="busy", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_sizing_info{target="busy", basis="backlog"}', values: '1x60'}
      - {series: 'spillway_target_latency_seconds{target="busy"}', values: '60x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="busy"}', values: '10x60'}
      - {series: 'spillway_target_policy_info{target="patient", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_sizing_info{target="patient", basis="throttled"}', values: '1x60'}
      - {series: 'spillway_target_latency_seconds{target="patient"}', values: '10x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="patient"}', values: '10x60'}
    alert_rule_test:
      - {eval_time: 110s, alertname: SpillwayScalingIneffective, exp_alerts: []}
      - eval_time: 120s
        alertname: SpillwayScalingIneffective
        exp_alerts:
          - exp_labels: {target: saturated, policy: step, severity: warning}
            exp_annotations:
              summary: "More workers bring no more throughput."
              description: 'The oldest job of the target saturated has waited 1m 0s, and something other than the number of workers holds the jobs up.'
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayscalingineffective"
          - exp_labels: {target: throttled, policy: rate, severity: warning}
            exp_annotations:
              summary: "More workers bring no more throughput."
              description: 'The oldest job of the target throttled has waited 1m 0s, and something other than the number of workers holds the jobs up.'
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayscalingineffective"
          - exp_labels: {target: crashing, policy: rate, severity: warning}
            exp_annotations:
              summary: "More workers bring no more throughput."
              description: 'The oldest job of the target crashing has waited 1m 0s, and something other than the number of workers holds the jobs up.'
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayscalingineffective"

  - name: a queue that the pool does not serve
    interval: 10s
    input_series:
      - {series: 'spillway_target_unserved_jobs{target="w", queue="exports"}', values: '1x6 stale'}
    alert_rule_test:
      - {eval_time: 50s, alertname: SpillwayQueueUnserved, exp_alerts: []}
      - eval_time: 60s
        alertname: SpillwayQueueUnserved
        exp_alerts:
          - exp_labels: {target: w, queue: exports, severity: warning}
            exp_annotations:
              summary: "Jobs wait in a queue that the pool does not serve."
              description: 'The target w watches the queue "exports", whose jobs are late, but none of its workers serves it.'
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayqueueunserved"
      - {eval_time: 70s, alertname: SpillwayQueueUnserved, exp_alerts: []}

  - name: overdue jobs beside live workers
    interval: 10s
    input_series:
      - {series: 'spillway_target_overdue_seconds{target="w"}', values: '1500x60'}
      - {series: 'spillway_target_latency_ratio{target="w"}', values: '144x12 0.4'}
      - {series: 'spillway_target_processes{target="w"}', values: '2x60'}
    alert_rule_test:
      - {eval_time: 110s, alertname: SpillwayOverdueDespiteWorkers, exp_alerts: []}
      - eval_time: 120s
        alertname: SpillwayOverdueDespiteWorkers
        exp_alerts:
          - exp_labels: {target: w, severity: warning}
            exp_annotations:
              summary: "Jobs are due, and the workers do not move them to their queue."
              description: 'A scheduled or retried job of the target w has been due for 25m 0s, though workers are running.'
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayoverduedespiteworkers"
      - {eval_time: 130s, alertname: SpillwayOverdueDespiteWorkers, exp_alerts: []}

  - name: at the maximum, with a queue that is within its own threshold
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{target="w"}', values: '3x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '3x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '600x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="slow"}', values: '3600x60'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="slow"}', values: '600x60'}
    alert_rule_test:
      - {eval_time: 400s, alertname: SpillwayAtMaximumAndLate, exp_alerts: []}

  - name: a drain that fails, and whose workers are not missing
    interval: 10s
    input_series:
      - {series: 'spillway_target_drain_up{target="w"}', values: '0x30'}
      - {series: 'spillway_target_workers{target="w"}', values: '2x30'}
      - {series: 'spillway_target_draining_workers{target="w"}', values: '2x30'}
      - {series: 'spillway_target_alive_workers{target="w"}', values: '0x30'}
    alert_rule_test:
      - {eval_time: 110s, alertname: SpillwayDrainFailing, exp_alerts: []}
      - {eval_time: 300s, alertname: SpillwayWorkersMissing, exp_alerts: []}
      - eval_time: 120s
        alertname: SpillwayDrainFailing
        exp_alerts:
          - exp_labels: {target: w, severity: warning}
            exp_annotations:
              summary: Spillway cannot drain or restart a worker.
              description: The drain of the target w keeps failing, so workers may be quiet, or go with their jobs. The scaler's log and status page give the error.
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwaydrainfailing"
