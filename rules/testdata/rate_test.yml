rule_files: [../spillway.rules.yml]
evaluation_interval: 10s
group_eval_order: [spillway.scaling, spillway.health]

tests:
  - name: up to the need at once, and not if it is met or unknown
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '10 11 30 stale'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "11"}
      - eval_time: 20s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "30"}
      - {eval_time: 30s, alertname: SpillwayScaleUp, exp_alerts: []}
      - {eval_time: 30s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: no up at the maximum, or while held
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0 1 0'}
      - {series: 'spillway_target_workers{target="w"}', values: '20 10 10'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '30x60'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - {eval_time: 10s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 20s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "30"}

  - name: down only if that saves a tenth
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '19 18 0'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "18", measured_at: "10.000"}
      - eval_time: 20s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "0", measured_at: "20.000"}

  - name: no down at the minimum, while held, or beside a queue of unknown age
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0 1 0 0'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '10 1 1 1'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_unknown_queues{target="w"}', values: '0 0 1 0'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 10s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 20s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 30s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "1", measured_at: "30.000"}

  - name: down waits 30s after the last change
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '5x60'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 20s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 30s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "5", measured_at: "30.000"}

  - name: down waits five jobs' time
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '5x60'}
      - {series: 'spillway_target_job_duration_seconds{target="w"}', values: '12x60'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 50s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 60s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "5", measured_at: "60.000"}

  - name: but at most 150s, also by a guess
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '5x60'}
      - {series: 'spillway_target_job_duration_guess_seconds{target="w"}', values: '600x60'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 140s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 150s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "5", measured_at: "150.000"}

  - name: no down while jobs are late, unless the workers are of no use
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '5x60'}
      - {series: 'spillway_target_latency_ratio{target="w"}', values: '1 1.01x3'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1 1 stale'}
      - {series: 'spillway_target_sizing_info{target="w", basis="saturated"}', values: '_ _ 1 stale'}
      - {series: 'spillway_target_sizing_info{target="w", basis="throttled"}', values: '_ _ _ 1'}
    alert_rule_test:
      - eval_time: 0s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "5", measured_at: "0.000"}
      - {eval_time: 10s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 20s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "5", measured_at: "20.000"}
      - eval_time: 30s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "5", measured_at: "30.000"}

  - name: growth that bought nothing is undone beside a queue of unknown age
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x20'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x20'}
      - {series: 'spillway_target_held{target="w"}', values: '0x20'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x20'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x20'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '2x20'}
      - {series: 'spillway_target_unknown_queues{target="w"}', values: '1x20'}
      - {series: 'spillway_target_sizing_info{target="w", basis="saturated"}', values: '1x20'}
    alert_rule_test:
      - eval_time: 0s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "2", measured_at: "0.000"}
      - eval_time: 120s
        alertname: SpillwayScalingIneffective
        exp_alerts:
          - exp_labels: {target: w, policy: rate, severity: warning}
            exp_annotations:
              summary: More workers bring no more throughput.
              description: The oldest job of the target w has waited for an unknown time, and something other than the number of workers holds the jobs up.
              runbook_url: http://localhost:10763/docs/runbooks.md#spillwayscalingineffective

  - name: overdue jobs keep no workers
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x2'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x2'}
      - {series: 'spillway_target_held{target="w"}', values: '0x2'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x2'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x2'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '2x2'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x2'}
      - {series: 'spillway_target_latency_ratio{target="w"}', values: '144x2'}
      - {series: 'spillway_target_overdue_seconds{target="w"}', values: '60 1500'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x2'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "2", measured_at: "10.000"}

  - name: no down on an old reading of a slow source
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '5x60'}
      - {series: 'spillway_target_reading_age_seconds{target="w"}', values: '0x9 65 66'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - eval_time: 100s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "5", measured_at: "35.000"}
      - {eval_time: 110s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: no down once the exporter is no longer scraped
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0 0'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '5 5'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - eval_time: 70s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "5", measured_at: "10.000"}
      - {eval_time: 80s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: into the bounds at once, whatever the need
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '12 1'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20 8'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_sizing_info{target="w", basis="learning"}', values: '1x60'}
    alert_rule_test:
      - eval_time: 0s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "12"}
      - eval_time: 10s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "8", measured_at: "10.000"}

  - name: the highest exporter counts, and each scaler speaks for its own revision
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue", instance="a"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w", instance="a"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w", instance="a"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w", instance="a"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w", instance="a"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w", instance="a"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w", instance="a"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w", instance="a"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w", instance="a"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w", instance="a"}', values: '12 5'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load", instance="a"}', values: '1x60'}
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue", instance="b"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w", instance="b"}', values: '8x60'}
      - {series: 'spillway_target_held{target="w", instance="b"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w", instance="b"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w", instance="b"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w", instance="b"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w", instance="b"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w", instance="b"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w", instance="b"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w", instance="b"}', values: '14 10'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load", instance="b"}', values: '1x60'}
    alert_rule_test:
      - eval_time: 0s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "14"}
          - exp_labels: {target: w, revision: "8", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "14"}
      - {eval_time: 10s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: the need of a step target decides nothing
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="step", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '15 1'}
      - {series: 'spillway_target_depth{target="w"}', values: '0x60'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - {eval_time: 10s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: a model that does not know yet is not overruled by latency
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '60x60'}
      - {series: 'spillway_target_sizing_info{target="w", basis="learning"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - {eval_time: 10s, alertname: SpillwayScaleUp, exp_alerts: []}

  - name: latency alone sizes a target whose exporter lacks the count
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '600x60'}
      - {series: 'spillway_target_latency_ratio{target="w"}', values: '0.2 2'}
      - {series: 'spillway_target_sizing_info{target="w", basis="no_count"}', values: '1x60'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "13"}

  - name: latency alone doubles a late pool whose trend is not known
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0 10 10.1'}
    alert_rule_test:
      - {eval_time: 10s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 20s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "20"}

  - name: latency alone adds a quarter while latency stands, above 0.4 of the threshold
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '4x5 4.01x5'}
    alert_rule_test:
      - {eval_time: 50s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 100s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "13"}

  - name: latency alone adds more the faster it rises
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '5+4x5'}
    alert_rule_test:
      - eval_time: 40s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "17"}

  - name: latency alone adds nothing while it falls
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '50-2x5'}
    alert_rule_test:
      - {eval_time: 40s, alertname: SpillwayScaleUp, exp_alerts: []}

  - name: latency alone grows once a minute
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '5+10x9'}
    alert_rule_test:
      - {eval_time: 50s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 60s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "20"}

  - name: latency alone removes a tenth after two minutes of calm
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '2.1 2x20'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 130s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "9", measured_at: "130.000"}

  - name: a gap in the latency starts the two minutes anew
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '10x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x9 stale 0x20'}
    alert_rule_test:
      - {eval_time: 130s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 220s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 230s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "9", measured_at: "230.000"}

  - name: latency alone never removes the last worker
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '0x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x60'}
    alert_rule_test:
      - {eval_time: 300s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: latency alone wakes a pool for a job that waits or is overdue
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '0x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '0x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0 0.1 0 0'}
      - {series: 'spillway_target_jobs{target="w"}', values: '0 0 1 0'}
      - {series: 'spillway_target_overdue_jobs{target="w"}', values: '0 0 0 1'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "1"}
      - eval_time: 20s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "1"}
      - eval_time: 30s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "1"}

  - name: workers that are being drained are no capacity, even at the maximum
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate", signal="queue"}', values: '1x9'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x9'}
      - {series: 'spillway_target_held{target="w"}', values: '0x9'}
      - {series: 'spillway_target_workers{target="w"}', values: '20x9'}
      - {series: 'spillway_target_draining_workers{target="w"}', values: '12x9'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x9'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x9'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="w"}', values: '-1000x9'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x9'}
      - {series: 'spillway_target_needed_workers{target="w"}', values: '8 9'}
      - {series: 'spillway_target_sizing_info{target="w", basis="load"}', values: '1x9'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - {eval_time: 0s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "9"}
