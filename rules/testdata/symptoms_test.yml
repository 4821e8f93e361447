rule_files: [../spillway.rules.yml]
evaluation_interval: 10s
group_eval_order: [spillway.scaling, spillway.health]

tests:
  - name: jobs are late for five minutes, under either policy, with room to grow
    interval: 10s
    input_series:
      - {series: 'spillway_target_policy_info{instance="a", target="s", policy="step", signal="queue"}', values: '1x50'}
      - {series: 'spillway_target_policy_info{instance="a", target="r", policy="rate", signal="queue"}', values: '1x50'}
      - {series: 'spillway_target_latency_threshold_seconds{instance="a", target="s"}', values: '10x50'}
      - {series: 'spillway_target_latency_threshold_seconds{instance="a", target="r"}', values: '10x50'}
      - {series: 'spillway_target_latency_threshold_seconds{instance="a", target="on-time"}', values: '10x50'}
      - {series: 'spillway_target_latency_threshold_seconds{instance="a", target="twice"}', values: '10x50'}
      # One dip does not begin the five minutes anew, and a minute on time does.
      - {series: 'spillway_target_latency_seconds{instance="e", target="s"}', values: '0 90x9 0 90x20 0x17'}
      - {series: 'spillway_target_latency_seconds{instance="e", target="twice"}', values: '90x19 0x5 90x24'}
      - {series: 'spillway_target_latency_seconds{instance="e", target="on-time"}', values: '10x50'}
      # The queue that is late counts, and not the one that has waited longest.
      - {series: 'spillway_target_latency_seconds{instance="e", target="r"}', values: '600x50'}
      - {series: 'spillway_target_queue_latency_seconds{instance="e", target="r", queue="urgent"}', values: '0 7x31 0x17'}
      - {series: 'spillway_target_queue_threshold_seconds{instance="e", target="r", queue="urgent"}', values: '5x50'}
    alert_rule_test:
      - {eval_time: 300s, alertname: SpillwayJobsLate, exp_alerts: []}
      - eval_time: 310s
        alertname: SpillwayJobsLate
        exp_alerts:
          - exp_labels: {target: s, severity: warning}
            exp_annotations:
              summary: "Jobs have been late for five minutes."
              description: "Jobs of the target s have been late for five minutes or more, with a wait of 1m 30s."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayjobslate"
          - exp_labels: {target: r, severity: warning}
            exp_annotations:
              summary: "Jobs have been late for five minutes."
              description: "Jobs of the target r have been late for five minutes or more, with a wait of 7s."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayjobslate"
      - {eval_time: 360s, alertname: SpillwayJobsLate, exp_alerts: []}
      - {eval_time: 500s, alertname: SpillwayJobsLate, exp_alerts: []}

  - name: the job system lacks workers that were asked for
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '1 3x40'}
      - {series: 'spillway_target_alive_workers{instance="e", target="w"}', values: '1x9 2x9 3x20'}
      # The platform runs them, but they never reach the job system.
      - {series: 'spillway_target_platform_alive_workers{instance="a", target="w"}', values: '1 3x40'}
    alert_rule_test:
      - {eval_time: 140s, alertname: SpillwayWorkersMissing, exp_alerts: []}
      - eval_time: 150s
        alertname: SpillwayWorkersMissing
        exp_alerts: &one
          - exp_labels: {target: w, severity: critical}
            exp_annotations:
              summary: "Workers that were asked for are not alive."
              description: "The target w lacks 1 of the workers that were asked for."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayworkersmissing"
      - {eval_time: 200s, alertname: SpillwayWorkersMissing, exp_alerts: []}

  - name: a quick boot is given two minutes
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '1 2x40'}
      - {series: 'spillway_target_alive_workers{instance="e", target="w"}', values: '1x40'}
      - {series: 'spillway_target_boot_seconds{instance="e", target="w"}', values: '20x40'}
    alert_rule_test:
      - {eval_time: 120s, alertname: SpillwayWorkersMissing, exp_alerts: []}
      - {eval_time: 130s, alertname: SpillwayWorkersMissing, exp_alerts: *one}

  - name: a slow boot is given twice its time
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '1 2x60'}
      - {series: 'spillway_target_platform_alive_workers{instance="a", target="w"}', values: '1x60'}
      - {series: 'spillway_target_boot_seconds{instance="e", target="w"}', values: '240x60'}
    alert_rule_test:
      - {eval_time: 480s, alertname: SpillwayWorkersMissing, exp_alerts: []}
      - {eval_time: 490s, alertname: SpillwayWorkersMissing, exp_alerts: *one}

  - name: the platform's word that they crash needs only a minute, and no list of workers
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '1 3x40'}
      - {series: 'spillway_target_boot_seconds{instance="e", target="w"}', values: '240x40'}
      - {series: 'spillway_target_platform_alive_workers{instance="a", target="w"}', values: '1x9 2x9 3x20'}
      - {series: 'spillway_target_platform_failing_workers{instance="a", target="w"}', values: '0 0 2x7 0x30'}
      - {series: 'spillway_target_platform_reason_info{instance="a", target="w", reason="crashed"}', values: '_ _ 1x7 stale'}
    alert_rule_test:
      - {eval_time: 60s, alertname: SpillwayWorkersMissing, exp_alerts: []}
      - eval_time: 70s
        alertname: SpillwayWorkersMissing
        exp_alerts:
          - exp_labels: {target: w, severity: critical}
            exp_annotations:
              summary: "Workers that were asked for are not alive."
              description: "The target w lacks 2 of the workers that were asked for. The platform says: crashed."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayworkersmissing"
      # It goes on while the platform tries again.
      - {eval_time: 110s, alertname: SpillwayWorkersMissing, exp_alerts: *one}
      - {eval_time: 200s, alertname: SpillwayWorkersMissing, exp_alerts: []}

  - name: a pool that keeps growing always has some that boot
    interval: 1m
    input_series:
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '2+2x10'}
      - {series: 'spillway_target_alive_workers{instance="e", target="w"}', values: '1 2+2x9'}
    alert_rule_test:
      - {eval_time: 3m, alertname: SpillwayWorkersMissing, exp_alerts: []}
      - {eval_time: 10m, alertname: SpillwayWorkersMissing, exp_alerts: []}

  - name: counts that are only pretended, and workers that nothing shows
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{instance="a", target="logged"}', values: '3x40'}
      - {series: 'spillway_target_pool_info{instance="a", target="logged", pool="log"}', values: '1x40'}
      - {series: 'spillway_target_alive_workers{instance="e", target="logged"}', values: '1x40'}
      - {series: 'spillway_target_workers{instance="dry", target="tried"}', values: '3x40'}
      - {series: 'spillway_scaler_mode_info{instance="dry", mode="dry_run"}', values: '1x40'}
      - {series: 'spillway_target_alive_workers{instance="e", target="tried"}', values: '1x40'}
      - {series: 'spillway_target_workers{instance="a", target="unseen"}', values: '3x40'}
      # A dry run beside the real scaler hides nothing.
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '2x40'}
      - {series: 'spillway_target_alive_workers{instance="e", target="w"}', values: '1x40'}
    alert_rule_test:
      - {eval_time: 300s, alertname: SpillwayWorkersMissing, exp_alerts: *one}

  - name: a slow source's reading counts as of its own time
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '1 2x60'}
      - {series: 'spillway_target_alive_workers{instance="e", target="w"}', values: '1x60'}
      - {series: 'spillway_target_reading_age_seconds{instance="e", target="w"}', values: '0+10x29 0+10x29'}
    alert_rule_test:
      - {eval_time: 290s, alertname: SpillwayWorkersMissing, exp_alerts: []}
      - {eval_time: 300s, alertname: SpillwayWorkersMissing, exp_alerts: *one}
      - {eval_time: 590s, alertname: SpillwayWorkersMissing, exp_alerts: *one}

  - name: workers that a drain is to remove do not stand in for those that stay
    interval: 10s
    input_series:
      - {series: 'spillway_target_workers{instance="a", target="w"}', values: '10x40'}
      - {series: 'spillway_target_draining_workers{instance="a", target="w"}', values: '6x40'}
      - {series: 'spillway_target_draining_alive_workers{instance="a", target="w"}', values: '6x40'}
      - {series: 'spillway_target_alive_workers{instance="e", target="w"}', values: '10 6x39'}
      - {series: 'spillway_target_workers{instance="a", target="p"}', values: '10x40'}
      - {series: 'spillway_target_draining_workers{instance="a", target="p"}', values: '6x40'}
      - {series: 'spillway_target_draining_alive_workers{instance="a", target="p"}', values: '6x40'}
      - {series: 'spillway_target_platform_alive_workers{instance="e", target="p"}', values: '10 6x39'}
      - {series: 'spillway_target_workers{instance="a", target="leavers-died"}', values: '10x40'}
      - {series: 'spillway_target_draining_workers{instance="a", target="leavers-died"}', values: '6x40'}
      - {series: 'spillway_target_draining_alive_workers{instance="a", target="leavers-died"}', values: '0x40'}
      - {series: 'spillway_target_alive_workers{instance="e", target="leavers-died"}', values: '4x40'}
      - {series: 'spillway_target_workers{instance="a", target="well"}', values: '10x40'}
      - {series: 'spillway_target_draining_workers{instance="a", target="well"}', values: '6x40'}
      - {series: 'spillway_target_draining_alive_workers{instance="a", target="well"}', values: '6x40'}
      - {series: 'spillway_target_alive_workers{instance="e", target="well"}', values: '10x40'}
    alert_rule_test:
      - eval_time: 150s
        alertname: SpillwayWorkersMissing
        exp_alerts:
          - exp_labels: {target: w, severity: critical}
            exp_annotations:
              summary: "Workers that were asked for are not alive."
              description: "The target w lacks 4 of the workers that were asked for."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayworkersmissing"
          - exp_labels: {target: p, severity: critical}
            exp_annotations:
              summary: "Workers that were asked for are not alive."
              description: "The target p lacks 4 of the workers that were asked for."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayworkersmissing"

  - name: a drain's timeout with running jobs is told for a quarter of an hour
    interval: 1m
    input_series:
      - {series: 'spillway_target_drain_cut_off_jobs{instance="a", target="w"}', values: '_ 3x20'}
      - {series: 'spillway_target_drain_cut_off_timestamp_seconds{instance="a", target="w"}', values: '_ 60x20'}
    alert_rule_test:
      - {eval_time: 50s, alertname: SpillwayJobsCutOff, exp_alerts: []}
      - eval_time: 60s
        alertname: SpillwayJobsCutOff
        exp_alerts: &cut
          - exp_labels: {target: w, severity: warning}
            exp_annotations:
              summary: "A drain timed out while jobs were running."
              description: "A drain of the target w timed out, and workers were stopped with up to 3 of their jobs running."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwayjobscutoff"
      - {eval_time: 950s, alertname: SpillwayJobsCutOff, exp_alerts: *cut}
      - {eval_time: 960s, alertname: SpillwayJobsCutOff, exp_alerts: []}
