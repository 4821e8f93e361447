rule_files: [../spillway.rules.yml]
evaluation_interval: 10s
group_eval_order: [spillway.scaling, spillway.health]

tests:
  - name: over 1% rejected for 20s adds one process
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+989x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+11x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
    alert_rule_test:
      - {eval_time: 20s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 30s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "2"}

  - name: exactly 1% rejected, a p90 at the target and another limiter add nothing
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+990x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+10x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '125x12'}
      - {series: 'spillway_overload_requests_total{limiter="admin", instance="a", priority="normal", outcome="admitted"}', values: '0+100x12'}
      - {series: 'spillway_overload_requests_total{limiter="admin", instance="a", priority="normal", outcome="rejected"}', values: '0+900x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="admin", instance="a"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="admin", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="admin", instance="a"}', values: '100x12'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwayScaleUp, exp_alerts: []}

  - name: a break in the shedding restarts the wait
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x6'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x6'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x6'}
      - {series: 'spillway_target_held{target="web"}', values: '0x6'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x6'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x6'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x6'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x6'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x6'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x6'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+900x6'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0 100 200 200 300 400 500'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.05x6'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x6'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x6'}
    alert_rule_test:
      - {eval_time: 30s, alertname: SpillwayScaleUp, exp_alerts: []}
      - {eval_time: 50s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 60s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "2"}

  - name: half the replicas above the target add one, an interval after the last, and none goes
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '2x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+10x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.101x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+10x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '100x12'}
    alert_rule_test:
      - {eval_time: 50s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 60s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "3"}
      - {eval_time: 100s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: one slow replica of three adds nothing
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '3x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+800x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '1x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+800x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '100x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="c", priority="normal", outcome="admitted"}', values: '0+800x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="c", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="c"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="c"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="c"}', values: '100x12'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwayScaleUp, exp_alerts: []}

  - name: nothing is added at the maximum
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+1000x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+1000x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwayScaleUp, exp_alerts: []}

  - name: nothing is added to a held target
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '1x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+1000x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+1000x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwayScaleUp, exp_alerts: []}

  - name: rate goes to 80% busy, and counts a replica once however it is published
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="e1", replica="web.1", priority="normal", outcome="admitted"}', values: '0+1000x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="e1", replica="web.1", priority="normal", outcome="rejected"}', values: '0+1400x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="e1", replica="web.1"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="e1", replica="web.1"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="e1", replica="web.1"}', values: '100x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="e2", replica="web.1", priority="normal", outcome="admitted"}', values: '0+1000x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="e2", replica="web.1", priority="normal", outcome="rejected"}', values: '0+1400x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="e2", replica="web.1"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="e2", replica="web.1"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="e2", replica="web.1"}', values: '100x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+1000x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+1400x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
    alert_rule_test:
      - eval_time: 30s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "3"}

  - name: rate grows at most fourfold, at 15s scrapes
    interval: 15s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+15x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+15000x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '0x12'}
    alert_rule_test:
      - {eval_time: 30s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 40s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "4"}

  - name: rate rises to its minimum without data
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '2x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
    alert_rule_test:
      - eval_time: 0s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "2"}

  - name: rate falls to its maximum however busy
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '3x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '2x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+1000x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+1000x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
    alert_rule_test:
      - eval_time: 30s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "2", measured_at: "30.000"}

  - name: traffic that fits at 70% for a minute removes a process
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '2x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+350x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+350x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '40x12'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 70s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "1", measured_at: "70.000"}

  - name: low latency with more traffic than that removes none
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '2x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+351x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.001x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+350x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0.001x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '100x12'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: step removes one at a time, an interval after the last change
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="step", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '3x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '30x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '30x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="c", priority="normal", outcome="admitted"}', values: '0+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="c", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="c"}', values: '0x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="c"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="c"}', values: '0x12'}
    alert_rule_test:
      - {eval_time: 80s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 90s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "2", measured_at: "90.000"}

  - name: rate goes straight down, but never to zero
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '3x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '0x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="c", priority="normal", outcome="admitted"}', values: '0+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="c", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="c"}', values: '0x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="c"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="c"}', values: '0x12'}
    alert_rule_test:
      - eval_time: 70s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "1", measured_at: "70.000"}

  - name: nothing goes while a process is silent
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '2x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+10x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0+0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.05x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+10x4'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="rejected"}', values: '0+0x4'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0.05x4'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x4'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '100x4'}
    alert_rule_test:
      - eval_time: 70s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "1", measured_at: "70.000"}
      - {eval_time: 80s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: with no model, over 80% of the capacity adds a process once latency has risen
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+850x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.04x4 0.06x7'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
    alert_rule_test:
      - {eval_time: 50s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 60s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "2"}

  - name: with no model, what was served is remembered when the replicas forget it
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '2x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+1000x2 2300+300x9'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.04x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x2 32x9'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+1000x2 2300+300x9'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0.04x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '100x2 32x9'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 100s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "1", measured_at: "100.000"}

  - name: a passing claim of capacity removes nothing
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x18'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x18'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x18'}
      - {series: 'spillway_target_held{target="web"}', values: '0x18'}
      - {series: 'spillway_target_workers{target="web"}', values: '2x18'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x18'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x18'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x18'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x18'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x18'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+300x18'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0x18'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.04x18'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x18'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '50x7 996 50x9'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+300x18'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0.04x18'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x18'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '50x18'}
    alert_rule_test:
      - {eval_time: 80s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 180s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: nor does the claim of a replica with hardly any traffic
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '2x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+600x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.04x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '70x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '0+1x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0.001x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '996x12'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: nothing goes for a minute after a silent process returns
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x24'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x24'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x24'}
      - {series: 'spillway_target_held{target="web"}', values: '0x24'}
      - {series: 'spillway_target_workers{target="web"}', values: '2x24'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x24'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x24'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x24'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x24'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x24'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+10x24'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0x24'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.04x24'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x24'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x24'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="b", priority="normal", outcome="admitted"}', values: '_x14 0+10x10'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="b"}', values: '0.04x24'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="b"}', values: '0.1x24'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="b"}', values: '_x14 100x10'}
    alert_rule_test:
      - {eval_time: 150s, alertname: SpillwayScaleDown, exp_alerts: []}
      - {eval_time: 200s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 210s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "1", measured_at: "210.000"}

  - name: 10s of queue time above its threshold adds a process
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{target="web", policy="rate", signal="limiter"}', values: '1x12'}
      - {series: 'spillway_target_limiter_info{target="web", limiter="api"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="web"}', values: '7x12'}
      - {series: 'spillway_target_held{target="web"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_min_workers{target="web"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="web"}', values: '10x12'}
      - {series: 'spillway_target_alert_interval_seconds{target="web"}', values: '60x12'}
      - {series: 'spillway_target_last_scale_up_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="web"}', values: '-1000+0x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="admitted"}', values: '0+500x12'}
      - {series: 'spillway_overload_requests_total{limiter="api", instance="a", priority="normal", outcome="rejected"}', values: '0x12'}
      - {series: 'spillway_overload_latency_p90_seconds{limiter="api", instance="a"}', values: '0.04x12'}
      - {series: 'spillway_overload_latency_target_seconds{limiter="api", instance="a"}', values: '0.1x12'}
      - {series: 'spillway_overload_capacity_requests_per_second{limiter="api", instance="a"}', values: '100x12'}
      - {series: 'spillway_target_queue_time_threshold_seconds{target="web"}', values: '0.1x12'}
      - {series: 'spillway_overload_queue_time_p90_seconds{limiter="api", instance="a"}', values: '0.1x4 0.2x7'}
    alert_rule_test:
      - {eval_time: 50s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 60s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: web, revision: "7", policy: limiter, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "2"}
