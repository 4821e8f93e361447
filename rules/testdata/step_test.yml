rule_files: [../spillway.rules.yml]
evaluation_interval: 10s
group_eval_order: [spillway.scaling, spillway.health]

tests:
  - name: up only above the threshold
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '10 10.001 5'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations:
              summary: "Add workers."
              workers: ""
      - {eval_time: 20s, alertname: SpillwayScaleUp, exp_alerts: []}

  - name: no step beyond the workers that the queues can keep busy
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{instance="a", target="w", policy="step", signal="queue"}', values: '1x1'}
      - {series: 'spillway_target_revision{instance="a", target="w"}', values: '7x1'}
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '2x1'}
      - {series: 'spillway_target_max_workers{instance="a", target="w"}', values: '9x1'}
      - {series: 'spillway_target_held{instance="a", target="w"}', values: '0x1'}
      - {series: 'spillway_target_latency_threshold_seconds{instance="a", target="w"}', values: '10x1'}
      - {series: 'spillway_target_latency_seconds{instance="e", target="w"}', values: '50x1'}
      - {series: 'spillway_target_max_useful_workers{instance="e", target="w"}', values: '2 3'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: ""}

  - name: the next step waits for the interval
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '10.001x7 20x9'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '50x40'}
    alert_rule_test:
      - {eval_time: 70s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 80s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations:
              summary: "Add workers."
              workers: ""

  - name: a new event does not wait
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '5x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '50x40'}
    alert_rule_test:
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations:
              summary: "Add workers."
              workers: ""

  - name: no step at the maximum, or while held
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '3 2 2'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0 1 0'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '50x40'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - {eval_time: 10s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 20s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations:
              summary: "Add workers."
              workers: ""

  - name: down only at or below the restored threshold
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '50x6 10 2.001 2 0'}
    alert_rule_test:
      - {eval_time: 70s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 70s, alertname: SpillwayScaleUp, exp_alerts: []}
      - {eval_time: 80s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 90s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations:
              summary: "Remove workers."
              workers: ""
              measured_at: "90.000"
      - eval_time: 100s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations:
              summary: "Remove workers."
              workers: ""
              measured_at: "100.000"

  - name: down waits an interval after the last step
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '10.001x7 20x9'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '0x40'}
    alert_rule_test:
      - {eval_time: 70s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 80s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations:
              summary: "Remove workers."
              workers: ""
              measured_at: "80.000"

  - name: no down at the baseline, while held, or beside a queue of unknown age
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '1x6 3x9'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x6 1 0x9'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '0x40'}
      - {series: 'spillway_target_unknown_queues{job="any", instance="e", target="w"}', values: '0x7 1 0'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 70s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 80s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 90s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations:
              summary: "Remove workers."
              workers: ""
              measured_at: "90.000"

  - name: nothing shrinks once the latency is gone
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '0x6 stale'}
    alert_rule_test:
      - eval_time: 60s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations:
              summary: "Remove workers."
              workers: ""
              measured_at: "60.000"
      - {eval_time: 70s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: nothing shrinks on an old sample
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '0x6'}
    alert_rule_test:
      - eval_time: 120s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations:
              summary: "Remove workers."
              workers: ""
              measured_at: "60.000"
      - {eval_time: 130s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: the worst exporter counts, and each replica speaks for its own revision
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '8x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '5x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_policy_info{job="any", instance="b", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="b", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="b", target="w"}', values: '1x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="b", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="b", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="b", target="w"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="b", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="b", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="b", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="b", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="b", target="w"}', values: '60x40'}
      - {series: 'spillway_target_policy_info{job="any", instance="c", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="c", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="c", target="w"}', values: '1x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="c", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="c", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="c", target="w"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="c", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="c", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="c", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="c", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="c", target="w"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '50x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="f", target="w"}', values: '0x40'}
    alert_rule_test:
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations:
              summary: "Add workers."
              workers: ""
      - eval_time: 70s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations:
              summary: "Add workers."
              workers: ""
          - exp_labels: {target: w, revision: "8", policy: step, spillway_action: scale_up}
            exp_annotations:
              summary: "Add workers."
              workers: ""
      - {eval_time: 70s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: targets are independent
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="x", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="x"}', values: '3x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="x"}', values: '1x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="x"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="x"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="x"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="x"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="x"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="x"}', values: '60x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="x"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="x"}', values: '60x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '50 0'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="x"}', values: '50 61'}
    alert_rule_test:
      - eval_time: 0s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations:
              summary: "Add workers."
              workers: ""
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: x, revision: "3", policy: step, spillway_action: scale_up}
            exp_annotations:
              summary: "Add workers."
              workers: ""

  - name: a long job holds off a scale-down, up to the longest hold
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_long_job_seconds{job="any", instance="a", target="w"}', values: '30x40'}
      - {series: 'spillway_target_long_job_max_hold_seconds{job="any", instance="a", target="w"}', values: '100x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '5x9 0x30'}
      - {series: 'spillway_target_longest_job_seconds{job="any", instance="e", target="w"}', values: '30x40'}
    alert_rule_test:
      - {eval_time: 100s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 190s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 200s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations:
              summary: "Remove workers."
              workers: ""
              measured_at: "200.000"

  - name: short jobs do not
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_long_job_seconds{job="any", instance="a", target="w"}', values: '30x40'}
      - {series: 'spillway_target_long_job_max_hold_seconds{job="any", instance="a", target="w"}', values: '100x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '0x40'}
      - {series: 'spillway_target_longest_job_seconds{job="any", instance="e", target="w"}', values: '29.9x40'}
    alert_rule_test:
      - eval_time: 60s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations:
              summary: "Remove workers."
              workers: ""
              measured_at: "60.000"

  - name: the floor applies after a minute without data
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_no_data_workers{job="any", instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_latency_seconds{job="other", instance="e", target="w"}', values: '0 stale _x6 0'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwayScaleToFloor, exp_alerts: []}
      - eval_time: 70s
        alertname: SpillwayScaleToFloor
        exp_alerts:
          - exp_labels: {target: w, revision: "7", spillway_action: scale_up}
            exp_annotations:
              summary: "Rise to the no-data floor."
              workers: "3"
      - {eval_time: 80s, alertname: SpillwayScaleToFloor, exp_alerts: []}

  - name: the floor never lowers
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{job="any", instance="a", target="w", policy="step", signal="queue"}', values: '1x40'}
      - {series: 'spillway_target_revision{job="any", instance="a", target="w"}', values: '7x40'}
      - {series: 'spillway_target_workers{job="any", instance="a", target="w"}', values: '3x10 12x20'}
      - {series: 'spillway_target_min_workers{job="any", instance="a", target="w"}', values: '1x40'}
      - {series: 'spillway_target_max_workers{job="any", instance="a", target="w"}', values: '14x40'}
      - {series: 'spillway_target_depth{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_held{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{job="any", instance="a", target="w"}', values: '0x40'}
      - {series: 'spillway_target_latency_threshold_seconds{job="any", instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_restored_threshold_seconds{job="any", instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alert_interval_seconds{job="any", instance="a", target="w"}', values: '60x40'}
      - {series: 'spillway_target_no_data_workers{job="any", instance="a", target="w"}', values: '3x40'}
    alert_rule_test:
      - {eval_time: 90s, alertname: SpillwayScaleToFloor, exp_alerts: []}
      - {eval_time: 200s, alertname: SpillwayScaleToFloor, exp_alerts: []}
      - {eval_time: 200s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: each queue is held to its own threshold
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="step", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '3x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '600x60'}
      - {series: 'spillway_target_depth{target="w"}', values: '0x60'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_alert_interval_seconds{target="w"}', values: '60x60'}
      - {series: 'spillway_target_restored_threshold_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="fast"}', values: '5x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="slow"}', values: '3600x60'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="fast"}', values: '5 5.1 0'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="slow"}', values: '3600 600 3601'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: ""}
      - eval_time: 20s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: ""}

  - name: only a queue that was late in the event holds it open
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="step", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '2x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '3x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '600x60'}
      - {series: 'spillway_target_depth{target="w"}', values: '1x60'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_alert_interval_seconds{target="w"}', values: '60x60'}
      - {series: 'spillway_target_restored_threshold_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="fast"}', values: '5x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="slow"}', values: '3600x60'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="fast"}', values: '6 3 0'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="slow"}', values: '600x60'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 10s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 20s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "", measured_at: "20.000"}

  - name: a patient queue that was late holds it open too
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="step", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '2x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '3x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '600x60'}
      - {series: 'spillway_target_depth{target="w"}', values: '1x60'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_alert_interval_seconds{target="w"}', values: '60x60'}
      - {series: 'spillway_target_restored_threshold_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="fast"}', values: '5x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="slow"}', values: '3600x60'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="fast"}', values: '1x60'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="slow"}', values: '3601 600 0'}
    alert_rule_test:
      - {eval_time: 10s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 20s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "", measured_at: "20.000"}

  - name: that is forgotten when the event ends
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="step", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '2x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '3x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '600x60'}
      - {series: 'spillway_target_depth{target="w"}', values: '1 0 1'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_alert_interval_seconds{target="w"}', values: '60x60'}
      - {series: 'spillway_target_restored_threshold_seconds{target="w"}', values: '0x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="fast"}', values: '5x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="slow"}', values: '3600x60'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="fast"}', values: '0x60'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="slow"}', values: '3601 600 600'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 20s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "", measured_at: "20.000"}

  - name: a late queue holds it open, though it is below the restored threshold
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="step", signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '2x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '3x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '600x60'}
      - {series: 'spillway_target_depth{target="w"}', values: '1x60'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="w"}', values: '-1000x60'}
      - {series: 'spillway_target_alert_interval_seconds{target="w"}', values: '60x60'}
      - {series: 'spillway_target_restored_threshold_seconds{target="w"}', values: '8x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="fast"}', values: '5x60'}
      - {series: 'spillway_target_queue_threshold_seconds{target="w", queue="slow"}', values: '3600x60'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="fast"}', values: '6 5'}
      - {series: 'spillway_target_queue_latency_seconds{target="w", queue="slow"}', values: '0x60'}
    alert_rule_test:
      - {eval_time: 0s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 10s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: step, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "", measured_at: "10.000"}

  - name: the heartbeat is the next of four alerts every ten seconds, while a scaler is scraped
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="step", signal="queue"}', values: '1x8 stale'}
    alert_rule_test:
      - eval_time: 0s
        alertname: SpillwayHeartbeat
        exp_alerts:
          - exp_labels: {spillway_heartbeat: "1"}
            exp_annotations: {summary: The alert pipeline is alive., sent_at: "0"}
      - eval_time: 10s
        alertname: SpillwayHeartbeat
        exp_alerts:
          - exp_labels: {spillway_heartbeat: "2"}
            exp_annotations: {summary: The alert pipeline is alive., sent_at: "10"}
      - eval_time: 70s
        alertname: SpillwayHeartbeat
        exp_alerts:
          - exp_labels: {spillway_heartbeat: "4"}
            exp_annotations: {summary: The alert pipeline is alive., sent_at: "70"}
      - eval_time: 80s
        alertname: SpillwayHeartbeat
        exp_alerts:
          - exp_labels: {spillway_heartbeat: "1"}
            exp_annotations: {summary: The alert pipeline is alive., sent_at: "80"}
      - {eval_time: 90s, alertname: SpillwayHeartbeat, exp_alerts: []}
