rule_files: [../spillway.rules.yml]
evaluation_interval: 10s
group_eval_order: [spillway.scaling, spillway.health]

tests:
  - name: two targets compete for a budget
    interval: 10s
    input_series:
      - {series: 'spillway_budget_limit{instance="a", budget="db"}', values: '50x20'}
      - {series: 'spillway_target_budget_per_worker{instance="a", target="w", budget="db"}', values: '10x20'}
      - {series: 'spillway_target_budget_per_worker{instance="a", target="x", budget="db"}', values: '5x20'}
      - {series: 'spillway_target_policy_info{instance="a", target="w", policy="rate", signal="queue"}', values: '1x20'}
      - {series: 'spillway_target_policy_info{instance="a", target="x", policy="step", signal="queue"}', values: '1x20'}
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '2x20'}
      - {series: 'spillway_target_workers{instance="a", target="x"}', values: '2x20'}
      - {series: 'spillway_target_revision{instance="a", target="w"}', values: '7x20'}
      - {series: 'spillway_target_held{instance="a", target="w"}', values: '0x20'}
      - {series: 'spillway_target_max_workers{instance="a", target="w"}', values: '9x20'}
      - {series: 'spillway_target_latency_threshold_seconds{instance="a", target="x"}', values: '10x20'}
      - {series: 'spillway_target_sizing_info{instance="e", target="w", basis="load"}', values: '1x20'}
      - {series: 'spillway_target_needed_workers{instance="e", target="w"}', values: '3 5x19'}
      - {series: 'spillway_target_headroom_workers{instance="e", target="w"}', values: '2x20'}
      - {series: 'spillway_target_latency_ratio{instance="e", target="w"}', values: '0.1x20'}
      - {series: 'spillway_target_latency_seconds{instance="e", target="w"}', values: '1x20'}
      - {series: 'spillway_target_latency_seconds{instance="e", target="x"}', values: '30x20'}
    alert_rule_test:
      # At first all fits.
      - {eval_time: 0s, alertname: SpillwayBudgetDemand, exp_alerts: []}
      - eval_time: 0s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: &up {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: "Add workers.", workers: "3"}
      - eval_time: 10s
        alertname: SpillwayBudgetDemand
        exp_alerts:
          - exp_labels: {target: w, wanted: "5", needed: "3", late: "0", spillway_action: report_demand}
            exp_annotations: {summary: &summary "Say what a target asks of a budget that is short.", latency_ratio: "0.100", measured_at: "10.000"}
          - exp_labels: {target: x, wanted: "3", needed: "3", late: "1", spillway_action: report_demand}
            exp_annotations: {summary: *summary, latency_ratio: "3.000", measured_at: "10.000"}
      - {eval_time: 10s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 20s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: *up
            exp_annotations: {summary: "Add workers.", workers: "5"}

  - name: the scaler's count is proposed, but only on a measurement
    interval: 10s
    input_series:
      - {series: 'spillway_target_shrink_to_workers{instance="a", target="w"}', values: '3x20'}
      - {series: 'spillway_target_revision{instance="a", target="w"}', values: '7x20'}
      - {series: 'spillway_target_held{instance="a", target="w"}', values: '0x20'}
      - {series: 'spillway_target_latency_seconds{instance="e", target="w"}', values: '1 1 stale'}
    alert_rule_test:
      - eval_time: 10s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", spillway_action: scale_down}
            exp_annotations: {summary: "Remove workers.", workers: "3", measured_at: "10.000"}
      - {eval_time: 20s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: a hold is an alert only while the target is late
    interval: 10s
    input_series:
      - {series: 'spillway_target_budget_hold_info{instance="a", target="w", budget="db"}', values: '1x40'}
      - {series: 'spillway_target_budget_per_worker{instance="a", target="w", budget="db"}', values: '10x40'}
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '5x40'}
      - {series: 'spillway_target_latency_ratio{instance="e", target="w"}', values: '1x14 2x25'}
    alert_rule_test:
      - {eval_time: 260s, alertname: SpillwayHeldByBudgetAndLate, exp_alerts: []}
      - eval_time: 270s
        alertname: SpillwayHeldByBudgetAndLate
        exp_alerts:
          - exp_labels: {target: w, budget: db, severity: warning}
            exp_annotations:
              summary: "A budget keeps a pool from growing, and it is late."
              description: "The target w is late, and the budget db has no room for the workers that it needs."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayheldbybudgetandlate"

  - name: a full budget is not exceeded
    interval: 10s
    input_series:
      - {series: 'spillway_budget_limit{instance="a", budget="db"}', values: '50x40'}
      - {series: 'spillway_budget_used{instance="a", budget="db"}', values: '50x9 55x30'}
    alert_rule_test:
      - {eval_time: 150s, alertname: SpillwayBudgetExceeded, exp_alerts: []}
      - eval_time: 160s
        alertname: SpillwayBudgetExceeded
        exp_alerts:
          - exp_labels: {budget: db, severity: warning}
            exp_annotations:
              summary: "A budget is in use beyond its limit."
              description: "The use of the budget db is 55, which is above its limit. Someone raised a count, or lowered the limit."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwaybudgetexceeded"

  - name: a hold below the minimum is an alert, though nothing is late
    interval: 10s
    input_series:
      - {series: 'spillway_target_budget_hold_info{instance="a", target="w", budget="db"}', values: '1x40'}
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '2x29 8x10'}
      - {series: 'spillway_target_min_workers{instance="a", target="w"}', values: '2x14 8x25'}
      - {series: 'spillway_target_workers{instance="a", target="unheld"}', values: '2x40'}
      - {series: 'spillway_target_min_workers{instance="a", target="unheld"}', values: '8x40'}
    alert_rule_test:
      - {eval_time: 260s, alertname: SpillwayHeldBelowMinimum, exp_alerts: []}
      - eval_time: 270s
        alertname: SpillwayHeldBelowMinimum
        exp_alerts:
          - exp_labels: {target: w, budget: db, severity: warning}
            exp_annotations:
              summary: "A budget keeps a pool below its minimum or its pin."
              description: "The target w is 6 short of its minimum or its pin, and the budget db has no room for more workers."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayheldbelowminimum"
      - {eval_time: 300s, alertname: SpillwayHeldBelowMinimum, exp_alerts: []}

  - name: a pinned pool that is late is not said to be at its maximum
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_max_workers{instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_pinned_workers{instance="a", target="w"}', values: '3x40'}
      - {series: 'spillway_target_latency_threshold_seconds{instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_latency_seconds{instance="e", target="w"}', values: '90x31 10'}
    alert_rule_test:
      - {eval_time: 290s, alertname: SpillwayPinnedAndLate, exp_alerts: []}
      - {eval_time: 310s, alertname: SpillwayAtMaximumAndLate, exp_alerts: []}
      - eval_time: 310s
        alertname: SpillwayPinnedAndLate
        exp_alerts:
          - exp_labels: {target: w, severity: warning}
            exp_annotations:
              summary: "A pool is pinned and its jobs are late."
              description: "The target w is pinned, and its oldest job has waited 1m 30s. Unpin it, or pin it higher."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwaypinnedandlate"
      - {eval_time: 320s, alertname: SpillwayPinnedAndLate, exp_alerts: []}
