# The rate policy. Most cases give one rule its inputs directly, with a target
# on each side of each boundary. The last ones go from scrapes to alerts.
rule_files: [../spillway.rules.yml]
evaluation_interval: 5s

tests:
  - name: replicas count once, and other policies not at all
    interval: 5s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", instance="a",policy="rate",signal="queue"}', values: '1x1'}
      - {series: 'spillway_target_policy_info{target="w", instance="b",policy="rate",signal="queue"}', values: '1x1'}
      - {series: 'spillway_target_policy_info{target="s", policy="step",signal="queue"}', values: '1x1'}
      - {series: 'spillway_target_policy_info{target="l", policy="rate",signal="limiter"}', values: '1x1'}
      - {series: 'spillway_target_workers{target="w", instance="a"}', values: '3x1'}
      - {series: 'spillway_target_workers{target="s"}', values: '3x1'}
      - {series: 'spillway_target_workers{target="l"}', values: '3x1'}
      - {series: 'spillway_target_workers{target="w", instance="b"}', values: '4x1'}
      - {series: 'spillway_target_latency_seconds{target="w", instance="a"}', values: '1x1'}
      - {series: 'spillway_target_latency_seconds{target="s"}', values: '1x1'}
      - {series: 'spillway_target_latency_seconds{target="l"}', values: '1x1'}
      - {series: 'spillway_target_latency_seconds{target="w", instance="b"}', values: '2x1'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w", instance="a"}', values: '10x1'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w", instance="b"}', values: '10x1'}
      - {series: 'spillway_target_latency_threshold_seconds{target="s"}', values: '10x1'}
      - {series: 'spillway_target_jobs{target="w", instance="a"}', values: '7x1'}
      - {series: 'spillway_target_jobs{target="s"}', values: '7x1'}
      - {series: 'spillway_target_jobs{target="w", instance="b"}', values: '8x1'}
      - {series: 'spillway_target_busy_slots{target="w", instance="a"}', values: '5x1'}
      - {series: 'spillway_target_busy_slots{target="w", instance="b"}', values: '5x1'}
      - {series: 'spillway_target_busy_slots{target="s"}', values: '5x1'}
      - {series: 'spillway_target_slots{target="w", instance="a"}', values: '20x1'}
      - {series: 'spillway_target_slots{target="w", instance="b"}', values: '20x1'}
      - {series: 'spillway_target_slots{target="s"}', values: '20x1'}
      - {series: 'spillway_target_processed_jobs_total{target="w", instance="a"}', values: '100x1'}
      - {series: 'spillway_target_processed_jobs_total{target="s"}', values: '100x1'}
      - {series: 'spillway_target_processed_jobs_total{target="w", instance="b"}', values: '101x1'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_workers:max), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="w"}', value: 4}]
      - expr: 'round(sum by (target) (target:spillway_latency_seconds:max), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="w"}', value: 2}]
      - expr: 'round(sum by (target) (target:spillway_latency_threshold_seconds:max), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="w"}', value: 10}]
      - expr: 'round(sum by (target) (target:spillway_jobs:max), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="w"}', value: 8}]
      - expr: 'round(sum by (target) (target:spillway_busy_slots:max), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="w"}', value: 5}]
      - expr: 'round(sum by (target) (target:spillway_busy_slots:ratio), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="w"}', value: 0.25}]
      - expr: 'round(sum by (target) (target:spillway_processed_jobs:max), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="w"}', value: 101}]

  - name: with no slots none is free, and without a latency nothing is known
    interval: 5s
    input_series:
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="zero"}', values: '0x1'}
      - {series: 'spillway_target_busy_slots{target="zero"}', values: '0x1'}
      - {series: 'spillway_target_busy_slots{target="unmeasured"}', values: '0x1'}
      - {series: 'spillway_target_slots{target="zero"}', values: '0x1'}
      - {series: 'spillway_target_slots{target="unmeasured"}', values: '0x1'}
      - {series: 'spillway_target_jobs{target="unmeasured"}', values: '5x1'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_busy_slots:ratio), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="zero"}', value: 1}]
      - expr: 'round(sum by (target) (target:spillway_jobs:max), 0.01)'
        eval_time: 0s
        exp_samples: []

  - name: throughput is unknown after its counter falls or ends
    interval: 5s
    input_series:
      - {series: 'target:spillway_processed_jobs:max{policy="rate", target="steady"}', values: '100+50x4'}
      - {series: 'target:spillway_processed_jobs:max{policy="rate", target="reset"}', values: '100 150 200 50 100'}
      - {series: 'target:spillway_processed_jobs:max{policy="rate", target="gone"}', values: '100 150 200 250 stale'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_processed_jobs:rate10s), 0.01)'
        eval_time: 20s
        exp_samples: [{labels: '{target="steady"}', value: 10}]

  - name: latency has a slope only during a backlog, at fast and slow scrapes
    interval: 5s
    input_series:
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="fast"}', values: '9x8'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="slow"}', values: '9x8'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="dipped"}', values: '9x8'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="short"}', values: '0.25x8'}
      - {series: 'spillway_target_latency_seconds{target="fast"}', values: '1+2.5x8'}
      - {series: 'spillway_target_latency_seconds{target="slow"}', values: '1 _ _ 16 _ _ 31 _ _'}
      - {series: 'spillway_target_latency_seconds{target="dipped"}', values: '9 9 9 9 9 9 9 0.25 9'}
      - {series: 'spillway_target_latency_seconds{target="short"}', values: '0.25x8'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_latency_seconds:deriv), 0.01)'
        eval_time: 40s
        exp_samples: [{labels: '{target="fast"}', value: 0.5}, {labels: '{target="slow"}', value: 1}]

  - name: a backlog shows the speed of a slot
    interval: 5s
    input_series:
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="burst"}', values: '10x2'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="batch"}', values: '10x2'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="noslots"}', values: '10x2'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="stuck"}', values: '10x2'}
      - {series: 'target:spillway_latency_seconds:deriv{policy="rate", target="burst"}', values: '0.8x2'}
      - {series: 'target:spillway_latency_seconds:deriv{policy="rate", target="noslots"}', values: '0.8x2'}
      - {series: 'target:spillway_latency_seconds:deriv{policy="rate", target="batch"}', values: '1x2'}
      - {series: 'target:spillway_latency_seconds:deriv{policy="rate", target="stuck"}', values: '1.5x2'}
      - {series: 'spillway_target_jobs{target="burst"}', values: '100+200x2'}
      - {series: 'spillway_target_jobs{target="noslots"}', values: '100+200x2'}
      - {series: 'spillway_target_jobs{target="stuck"}', values: '100+200x2'}
      - {series: 'spillway_target_jobs{target="batch"}', values: '600-50x2'}
      - {series: 'spillway_target_slots{target="burst"}', values: '10x2'}
      - {series: 'spillway_target_slots{target="batch"}', values: '10x2'}
      - {series: 'spillway_target_slots{target="stuck"}', values: '10x2'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="noslots"}', values: '5x2'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_slot_speed:backlog), 0.01)'
        eval_time: 10s
        exp_samples: [{labels: '{target="burst"}', value: 1}, {labels: '{target="batch"}', value: 1}, {labels: '{target="noslots"}', value: 2}, {labels: '{target="stuck"}', value: 0}]

  - name: job time comes from the counter once it has counted enough, else from a backlog
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="counted"}', values: '1x30'}
      - {series: 'target:spillway_workers:max{policy="rate", target="few"}', values: '1x30'}
      - {series: 'target:spillway_workers:max{policy="rate", target="long"}', values: '1x30'}
      - {series: 'target:spillway_workers:max{policy="rate", target="backlog"}', values: '1x30'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="counted"}', values: '0 3x29'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="few"}', values: '0 3x29'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="long"}', values: '3x30'}
      - {series: 'target:spillway_processed_jobs:rate10s{policy="rate", target="counted"}', values: '0 0.3x29'}
      - {series: 'target:spillway_processed_jobs:rate10s{policy="rate", target="few"}', values: '0.25x30'}
      - {series: 'target:spillway_processed_jobs:rate10s{policy="rate", target="long"}', values: '0x30'}
      - {series: 'target:spillway_slot_speed:backlog{policy="rate", target="counted"}', values: '4 stale'}
      - {series: 'target:spillway_slot_speed:backlog{policy="rate", target="backlog"}', values: '4 4 100 stale'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_job_seconds:estimate), 0.01)'
        eval_time: 10s
        exp_samples: [{labels: '{target="counted"}', value: 0.25}, {labels: '{target="backlog"}', value: 0.25}]
      - expr: 'round(sum by (target) (target:spillway_job_seconds:estimate), 0.01)'
        eval_time: 15s
        exp_samples: [{labels: '{target="counted"}', value: 0.25}, {labels: '{target="backlog"}', value: 0.25}, {labels: '{target="long"}', value: 30}]
      - expr: 'round(sum by (target) (target:spillway_job_seconds:estimate), 0.01)'
        eval_time: 60s
        exp_samples: [{labels: '{target="counted"}', value: 10}, {labels: '{target="long"}', value: 30}, {labels: '{target="backlog"}', value: 0.25}]

  - name: job time is remembered until the target goes
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="kept"}', values: '1x40'}
      - {series: 'target:spillway_workers:max{policy="rate", target="gone"}', values: '1x35 stale'}
      - {series: 'target:spillway_slot_speed:backlog{policy="rate", target="kept"}', values: '2 stale'}
      - {series: 'target:spillway_slot_speed:backlog{policy="rate", target="gone"}', values: '2 stale'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_job_seconds:estimate), 0.01)'
        eval_time: 200s
        exp_samples: [{labels: '{target="kept"}', value: 0.5}]

  - name: slots per worker are counted only in a settled pool
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="plain"}', values: '4x30'}
      - {series: 'target:spillway_workers:max{policy="rate", target="swarm"}', values: '4x30'}
      - {series: 'target:spillway_workers:max{policy="rate", target="halfup"}', values: '4x30'}
      - {series: 'target:spillway_workers:max{policy="rate", target="surge"}', values: '4x30'}
      - {series: 'target:spillway_workers:max{policy="rate", target="shrunk"}', values: '4 2x29'}
      - {series: 'target:spillway_workers:max{policy="rate", target="asleep"}', values: '4 0x29'}
      - {series: 'spillway_target_slots{target="plain"}', values: '20x30'}
      - {series: 'spillway_target_slots{target="swarm"}', values: '60x30'}
      - {series: 'spillway_target_slots{target="halfup"}', values: '10x30'}
      - {series: 'spillway_target_slots{target="surge"}', values: '20x24 40x5'}
      - {series: 'spillway_target_slots{target="shrunk"}', values: '20 18x29'}
      - {series: 'spillway_target_slots{target="asleep"}', values: '20 0x29'}
      - {series: 'spillway_target_processes{target="plain"}', values: '4x30'}
      - {series: 'spillway_target_processes{target="swarm"}', values: '12x30'}
      - {series: 'spillway_target_processes{target="halfup"}', values: '2x30'}
      - {series: 'spillway_target_processes{target="surge"}', values: '4x24 8x5'}
      - {series: 'spillway_target_processes{target="shrunk"}', values: '4 2x29'}
      - {series: 'spillway_target_processes{target="asleep"}', values: '4 0x29'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_slots_per_worker:estimate), 0.01)'
        eval_time: 115s
        exp_samples: [{labels: '{target="plain"}', value: 5}, {labels: '{target="halfup"}', value: 5}, {labels: '{target="surge"}', value: 5}, {labels: '{target="shrunk"}', value: 5}, {labels: '{target="asleep"}', value: 5}, {labels: '{target="swarm"}', value: 15}]
      - expr: 'round(sum by (target) (target:spillway_slots_per_worker:estimate), 0.01)'
        eval_time: 130s
        exp_samples: [{labels: '{target="plain"}', value: 5}, {labels: '{target="halfup"}', value: 5}, {labels: '{target="surge"}', value: 5}, {labels: '{target="asleep"}', value: 5}, {labels: '{target="swarm"}', value: 15}, {labels: '{target="shrunk"}', value: 9}]

  - name: without slots, a worker has as many as it filled in ten minutes
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="w"}', values: '4x130'}
      - {series: 'target:spillway_workers:max{policy="rate", target="idle"}', values: '4x130'}
      - {series: 'target:spillway_workers:max{policy="rate", target="shrunk"}', values: '4 1x129'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="w"}', values: '17 4x129'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="idle"}', values: '0x130'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="shrunk"}', values: '8 8 2x128'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_busy_slots_per_worker:ceil), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="w"}', value: 5}, {labels: '{target="shrunk"}', value: 2}]
      - expr: 'round(sum by (target) (target:spillway_slots_per_worker:estimate), 0.01)'
        eval_time: 595s
        exp_samples: [{labels: '{target="w"}', value: 5}, {labels: '{target="shrunk"}', value: 2}]
      - expr: 'round(sum by (target) (target:spillway_slots_per_worker:estimate), 0.01)'
        eval_time: 605s
        exp_samples: [{labels: '{target="w"}', value: 1}, {labels: '{target="shrunk"}', value: 2}]

  - name: load leaves out the work on a backlog
    interval: 5s
    input_series:
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="steady"}', values: '40x8'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="draining"}', values: '40x8'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="filling"}', values: '40x8'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="untimed"}', values: '40x8'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="steady"}', values: '2x8'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="draining"}', values: '2x8'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="filling"}', values: '2x8'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="steady"}', values: '0x8'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="draining"}', values: '900-50x8'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="untimed"}', values: '900-50x8'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="filling"}', values: '0+50x8'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_load_slots:avg35s), 0.01)'
        eval_time: 40s
        exp_samples: [{labels: '{target="steady"}', value: 40}, {labels: '{target="filling"}', value: 40}, {labels: '{target="untimed"}', value: 40}, {labels: '{target="draining"}', value: 20}]

  - name: the load to keep is the highest of 30 seconds, or what is busy now
    interval: 5s
    input_series:
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="peak"}', values: '50 2x20'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="busy"}', values: '2x19 30'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_load_slots:max30s), 0.01)'
        eval_time: 25s
        exp_samples: [{labels: '{target="peak"}', value: 50}, {labels: '{target="busy"}', value: 2}]
      - expr: 'round(sum by (target) (target:spillway_load_slots:max30s), 0.01)'
        eval_time: 70s
        exp_samples: [{labels: '{target="peak"}', value: 2}, {labels: '{target="busy"}', value: 2}]
      - expr: 'round(sum by (target) (target:spillway_load_slots:max30s), 0.01)'
        eval_time: 100s
        exp_samples: [{labels: '{target="peak"}', value: 2}, {labels: '{target="busy"}', value: 30}]

  - name: pressed by the oldest job, or by the newest
    interval: 5s
    input_series:
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="at4"}', values: '10x1'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="past4"}', values: '10x1'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="at8"}', values: '10x1'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="past8"}', values: '10x1'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="at4"}', values: '4x1'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="past4"}', values: '4.01x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="at8"}', values: '80x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="past8"}', values: '81x1'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="at8"}', values: '1x1'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="past8"}', values: '1x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="at8"}', values: '2x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="past8"}', values: '2x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="at8"}', values: '5x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="past8"}', values: '5x1'}
    promql_expr_test:
      - expr: 'count by (target) (target:spillway_pressed:present)'
        eval_time: 0s
        exp_samples: [{labels: '{target="past4"}', value: 1}, {labels: '{target="past8"}', value: 1}]

  - name: demand and backlog in slots
    interval: 5s
    input_series:
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="burst"}', values: '5x1'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="young"}', values: '0.5x1'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="calm"}', values: '10x1'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="unpressed"}', values: '1x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="burst"}', values: '120x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="young"}', values: '120x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="calm"}', values: '12x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="unpressed"}', values: '1x1'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="burst"}', values: '2x1'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="young"}', values: '2x1'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="calm"}', values: '2x1'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="unpressed"}', values: '2x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="burst"}', values: '5x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="young"}', values: '5x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="calm"}', values: '5x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="unpressed"}', values: '5x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="burst"}', values: '1x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="young"}', values: '1x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="calm"}', values: '1x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="unpressed"}', values: '1x1'}
      - {series: 'target:spillway_load_slots:avg35s{policy="rate", target="burst"}', values: '10x1'}
      - {series: 'target:spillway_load_slots:avg35s{policy="rate", target="young"}', values: '10x1'}
      - {series: 'target:spillway_load_slots:avg35s{policy="rate", target="calm"}', values: '10x1'}
      - {series: 'target:spillway_load_slots:avg35s{policy="rate", target="unpressed"}', values: '10x1'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="burst"}', values: '1x1'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="young"}', values: '10x1'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="unpressed"}', values: '10x1'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="calm"}', values: '20x1'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_demand_slots:estimate), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="burst"}', value: 48}, {labels: '{target="young"}', value: 120}, {labels: '{target="calm"}', value: 10}]
      - expr: 'round(sum by (target) (target:spillway_backlog_slots:estimate), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="burst"}', value: 8}, {labels: '{target="young"}', value: 8}, {labels: '{target="calm"}', value: 0.4}]

  - name: throttled below 60% busy, through a minute of backlog
    interval: 5s
    input_series:
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="at"}', values: '0.625x14'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="below"}', values: '0.5x14'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="cleared"}', values: '0.5x14'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="at"}', values: '3600x14'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="below"}', values: '3600x14'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="cleared"}', values: '0 3600x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="at"}', values: '10x14'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="below"}', values: '10x14'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="cleared"}', values: '10x14'}
    promql_expr_test:
      - expr: 'count by (target) (target:spillway_throttled:present)'
        eval_time: 55s
        exp_samples: [{labels: '{target="below"}', value: 1}]
      - expr: 'count by (target) (target:spillway_throttled:present)'
        eval_time: 65s
        exp_samples: [{labels: '{target="below"}', value: 1}, {labels: '{target="cleared"}', value: 1}]

  - name: grow for demand, backlog and boot, but not past the jobs
    interval: 5s
    input_series:
      - {series: 'target:spillway_pressed:present{policy="rate", target="burst"}', values: '1x1'}
      - {series: 'target:spillway_pressed:present{policy="rate", target="enough"}', values: '1x1'}
      - {series: 'target:spillway_pressed:present{policy="rate", target="short"}', values: '1x1'}
      - {series: 'target:spillway_pressed:present{policy="rate", target="fewjobs"}', values: '1x1'}
      - {series: 'target:spillway_demand_slots:estimate{policy="rate", target="burst"}', values: '51x1'}
      - {series: 'target:spillway_demand_slots:estimate{policy="rate", target="fewjobs"}', values: '51x1'}
      - {series: 'target:spillway_demand_slots:estimate{policy="rate", target="enough"}', values: '18x1'}
      - {series: 'target:spillway_demand_slots:estimate{policy="rate", target="short"}', values: '19x1'}
      - {series: 'target:spillway_backlog_slots:estimate{policy="rate", target="burst"}', values: '4x1'}
      - {series: 'target:spillway_backlog_slots:estimate{policy="rate", target="fewjobs"}', values: '4x1'}
      - {series: 'target:spillway_backlog_slots:estimate{policy="rate", target="enough"}', values: '3x1'}
      - {series: 'target:spillway_backlog_slots:estimate{policy="rate", target="short"}', values: '3x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="burst"}', values: '4x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="enough"}', values: '4x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="short"}', values: '4x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="fewjobs"}', values: '4x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="burst"}', values: '5x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="enough"}', values: '5x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="short"}', values: '5x1'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="fewjobs"}', values: '5x1'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="burst"}', values: '20x1'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="enough"}', values: '20x1'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="short"}', values: '20x1'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="fewjobs"}', values: '20x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="burst"}', values: '500x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="enough"}', values: '500x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="short"}', values: '500x1'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="fewjobs"}', values: '6x1'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_grow_to:workers), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="burst"}', value: 16}, {labels: '{target="short"}', value: 6}, {labels: '{target="fewjobs"}', value: 6}]

  - name: free slots forbid growth, unless the backlog is new
    interval: 5s
    input_series:
      - {series: 'target:spillway_demand_slots:estimate{policy="rate", target="busy"}', values: '34x2'}
      - {series: 'target:spillway_demand_slots:estimate{policy="rate", target="fresh"}', values: '34x2'}
      - {series: 'target:spillway_demand_slots:estimate{policy="rate", target="old"}', values: '34x2'}
      - {series: 'target:spillway_demand_slots:estimate{policy="rate", target="lately"}', values: '34x2'}
      - {series: 'target:spillway_backlog_slots:estimate{policy="rate", target="busy"}', values: '0x2'}
      - {series: 'target:spillway_backlog_slots:estimate{policy="rate", target="fresh"}', values: '0x2'}
      - {series: 'target:spillway_backlog_slots:estimate{policy="rate", target="old"}', values: '0x2'}
      - {series: 'target:spillway_backlog_slots:estimate{policy="rate", target="lately"}', values: '0x2'}
      - {series: 'target:spillway_workers:max{policy="rate", target="busy"}', values: '2x2'}
      - {series: 'target:spillway_workers:max{policy="rate", target="fresh"}', values: '2x2'}
      - {series: 'target:spillway_workers:max{policy="rate", target="old"}', values: '2x2'}
      - {series: 'target:spillway_workers:max{policy="rate", target="lately"}', values: '2x2'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="busy"}', values: '5x2'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="fresh"}', values: '5x2'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="old"}', values: '5x2'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="lately"}', values: '5x2'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="busy"}', values: '1x2'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="fresh"}', values: '1x2'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="old"}', values: '1x2'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="lately"}', values: '1x2'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="busy"}', values: '500x2'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="fresh"}', values: '500x2'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="old"}', values: '500x2'}
      - {series: 'target:spillway_jobs:max{policy="rate", target="lately"}', values: '500x2'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="busy"}', values: '10x2'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="fresh"}', values: '10x2'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="old"}', values: '10x2'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="lately"}', values: '10x2'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="busy"}', values: '0.6x2'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="fresh"}', values: '0.59x2'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="old"}', values: '0.59x2'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="lately"}', values: '0.59x2'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="busy"}', values: '0 99 99'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="fresh"}', values: '0 15 15'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="old"}', values: '0 15.1 15.1'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="lately"}', values: '99 0 15'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_grow_to:workers), 0.01)'
        eval_time: 10s
        exp_samples: [{labels: '{target="busy"}', value: 11}, {labels: '{target="fresh"}', value: 11}]

  - name: latency alone grows the pool by 25% to 100%, once a minute
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="falling"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="level"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="racing"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="slow"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="slowok"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="waiting"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="booting"}', values: '8x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="falling"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="level"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="racing"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="slow"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="slowok"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="waiting"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="booting"}', values: '10x13'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="falling"}', values: '10x13'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="level"}', values: '10x13'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="racing"}', values: '10x13'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="slowok"}', values: '10x13'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="waiting"}', values: '10x13'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="booting"}', values: '10x13'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="slow"}', values: '10.1x13'}
      - {series: 'target:spillway_latency_seconds:deriv{policy="rate", target="falling"}', values: '-0.01x13'}
      - {series: 'target:spillway_latency_seconds:deriv{policy="rate", target="level"}', values: '0x13'}
      - {series: 'target:spillway_latency_seconds:deriv{policy="rate", target="racing"}', values: '1x13'}
      - {series: 'target:spillway_latency_seconds:deriv{policy="rate", target="waiting"}', values: '1x13'}
      - {series: 'target:spillway_latency_seconds:deriv{policy="rate", target="booting"}', values: '1x13'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="racing"}', values: '0x13'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="waiting"}', values: '1x13'}
      - {series: 'spillway_target_processes{target="booting"}', values: '0x13'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_grow_to:workers), 0.01)'
        eval_time: 60s
        exp_samples: [{labels: '{target="level"}', value: 10}, {labels: '{target="racing"}', value: 16}, {labels: '{target="slow"}', value: 16}]

  - name: shrink to the load with room for its swings, after a minute of watching
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="short"}', values: '10x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="long"}', values: '10x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="untimed"}', values: '10x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="pressed"}', values: '10x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="small"}', values: '7x13'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="short"}', values: '5x13'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="long"}', values: '5x13'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="untimed"}', values: '5x13'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="small"}', values: '5x13'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="pressed"}', values: '5x13'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="short"}', values: '30x13'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="long"}', values: '30x13'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="untimed"}', values: '30x13'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="small"}', values: '30x13'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="pressed"}', values: '30x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="short"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="long"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="untimed"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="small"}', values: '10x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="pressed"}', values: '10x13'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="short"}', values: '1x13'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="small"}', values: '1x13'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="pressed"}', values: '1x13'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="long"}', values: '30x13'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="pressed"}', values: '5x13'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="short"}', values: '0.75x13'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="long"}', values: '0.75x13'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="untimed"}', values: '0.75x13'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="small"}', values: '0.75x13'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="pressed"}', values: '0.75x13'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_shrink_to:workers), 0.01)'
        eval_time: 55s
        exp_samples: []
      - expr: 'round(sum by (target) (target:spillway_shrink_to:workers), 0.01)'
        eval_time: 60s
        exp_samples: [{labels: '{target="short"}', value: 7}, {labels: '{target="untimed"}', value: 7}, {labels: '{target="long"}', value: 8}]

  - name: a throttled pool shrinks to twice its busy slots
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="w"}', values: '20x13'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="w"}', values: '5x13'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="w"}', values: '8x13'}
      - {series: 'target:spillway_busy_slots:ratio{policy="rate", target="w"}', values: '0.08x13'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="w"}', values: '3600x13'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="w"}', values: '10x13'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_shrink_to:workers), 0.01)'
        eval_time: 60s
        exp_samples: [{labels: '{target="w"}', value: 4}]

  - name: the last worker goes after two minutes with no sign of work
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="idle"}', values: '1x25'}
      - {series: 'target:spillway_workers:max{policy="rate", target="counted"}', values: '1x25'}
      - {series: 'target:spillway_workers:max{policy="rate", target="queued"}', values: '1x25'}
      - {series: 'target:spillway_workers:max{policy="rate", target="overdue"}', values: '1x25'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="idle"}', values: '5x25'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="counted"}', values: '5x25'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="queued"}', values: '5x25'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="overdue"}', values: '5x25'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="idle"}', values: '0x25'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="counted"}', values: '0x25'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="queued"}', values: '0x25'}
      - {series: 'target:spillway_busy_slots:max{policy="rate", target="overdue"}', values: '0x25'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="idle"}', values: '0x25'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="counted"}', values: '0x25'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="overdue"}', values: '0x25'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="queued"}', values: '0 0 0.1 0x22'}
      - {series: 'target:spillway_processed_jobs:rate10s{policy="rate", target="counted"}', values: '0 0 0.1 0x22'}
      - {series: 'spillway_target_overdue_jobs{target="overdue"}', values: '1x25'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_shrink_to:workers), 0.01)'
        eval_time: 115s
        exp_samples: []
      - expr: 'round(sum by (target) (target:spillway_shrink_to:workers), 0.01)'
        eval_time: 120s
        exp_samples: [{labels: '{target="idle"}', value: 0}]

  - name: latency alone shrinks the pool by a tenth every two minutes
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="low"}', values: '20x25'}
      - {series: 'target:spillway_workers:max{policy="rate", target="high"}', values: '20x25'}
      - {series: 'target:spillway_workers:max{policy="rate", target="recent"}', values: '20x25'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="low"}', values: '10x25'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="high"}', values: '10x25'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="recent"}', values: '10x25'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="low"}', values: '2x25'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="recent"}', values: '2x25'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="high"}', values: '2.01x25'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="low"}', values: '0x25'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="recent"}', values: '1x25'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_shrink_to:workers), 0.01)'
        eval_time: 115s
        exp_samples: []
      - expr: 'round(sum by (target) (target:spillway_shrink_to:workers), 0.01)'
        eval_time: 120s
        exp_samples: [{labels: '{target="low"}', value: 18}]
      - expr: 'count by (target) (target:spillway_latency_only:present)'
        eval_time: 120s
        exp_samples: [{labels: '{target="low"}', value: 1}, {labels: '{target="high"}', value: 1}, {labels: '{target="recent"}', value: 1}]

  - name: proposals to grow
    interval: 5s
    input_series:
      - {series: 'spillway_target_revision{target="more"}', values: '7x1'}
      - {series: 'spillway_target_revision{target="same"}', values: '7x1'}
      - {series: 'spillway_target_revision{target="atmax"}', values: '7x1'}
      - {series: 'spillway_target_revision{target="held"}', values: '7x1'}
      - {series: 'spillway_target_revision{target="belowmin"}', values: '7x1'}
      - {series: 'spillway_target_revision{target="job"}', values: '7x1'}
      - {series: 'spillway_target_revision{target="overdue"}', values: '7x1'}
      - {series: 'spillway_target_revision{target="asleep"}', values: '7x1'}
      - {series: 'spillway_target_held{target="more"}', values: '0x1'}
      - {series: 'spillway_target_held{target="same"}', values: '0x1'}
      - {series: 'spillway_target_held{target="atmax"}', values: '0x1'}
      - {series: 'spillway_target_held{target="belowmin"}', values: '0x1'}
      - {series: 'spillway_target_held{target="job"}', values: '0x1'}
      - {series: 'spillway_target_held{target="overdue"}', values: '0x1'}
      - {series: 'spillway_target_held{target="asleep"}', values: '0x1'}
      - {series: 'spillway_target_held{target="held"}', values: '1x1'}
      - {series: 'spillway_target_workers{target="more"}', values: '3x1'}
      - {series: 'spillway_target_workers{target="same"}', values: '3x1'}
      - {series: 'spillway_target_workers{target="held"}', values: '3x1'}
      - {series: 'spillway_target_workers{target="belowmin"}', values: '3x1'}
      - {series: 'spillway_target_workers{target="atmax"}', values: '9x1'}
      - {series: 'spillway_target_workers{target="job"}', values: '0x1'}
      - {series: 'spillway_target_workers{target="overdue"}', values: '0x1'}
      - {series: 'spillway_target_workers{target="asleep"}', values: '0x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="more"}', values: '3x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="same"}', values: '3x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="held"}', values: '3x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="belowmin"}', values: '3x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="atmax"}', values: '9x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="job"}', values: '0x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="overdue"}', values: '0x1'}
      - {series: 'target:spillway_workers:max{policy="rate", target="asleep"}', values: '0x1'}
      - {series: 'spillway_target_min_workers{target="more"}', values: '0x1'}
      - {series: 'spillway_target_min_workers{target="same"}', values: '0x1'}
      - {series: 'spillway_target_min_workers{target="atmax"}', values: '0x1'}
      - {series: 'spillway_target_min_workers{target="held"}', values: '0x1'}
      - {series: 'spillway_target_min_workers{target="job"}', values: '0x1'}
      - {series: 'spillway_target_min_workers{target="overdue"}', values: '0x1'}
      - {series: 'spillway_target_min_workers{target="asleep"}', values: '0x1'}
      - {series: 'spillway_target_min_workers{target="belowmin"}', values: '4x1'}
      - {series: 'spillway_target_max_workers{target="more"}', values: '9x1'}
      - {series: 'spillway_target_max_workers{target="same"}', values: '9x1'}
      - {series: 'spillway_target_max_workers{target="atmax"}', values: '9x1'}
      - {series: 'spillway_target_max_workers{target="held"}', values: '9x1'}
      - {series: 'spillway_target_max_workers{target="belowmin"}', values: '9x1'}
      - {series: 'spillway_target_max_workers{target="job"}', values: '9x1'}
      - {series: 'spillway_target_max_workers{target="overdue"}', values: '9x1'}
      - {series: 'spillway_target_max_workers{target="asleep"}', values: '9x1'}
      - {series: 'target:spillway_grow_to:workers{policy="rate", target="more"}', values: '4x1'}
      - {series: 'target:spillway_grow_to:workers{policy="rate", target="held"}', values: '4x1'}
      - {series: 'target:spillway_grow_to:workers{policy="rate", target="same"}', values: '3x1'}
      - {series: 'target:spillway_grow_to:workers{policy="rate", target="atmax"}', values: '12x1'}
      - {series: 'spillway_target_jobs{target="job"}', values: '1x1'}
      - {series: 'spillway_target_jobs{target="asleep"}', values: '0x1'}
      - {series: 'spillway_target_overdue_jobs{target="overdue"}', values: '1x1'}
      - {series: 'spillway_target_overdue_jobs{target="asleep"}', values: '0x1'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_proposed:workers{spillway_action="scale_up", revision="7"}), 0.01)'
        eval_time: 0s
        exp_samples: [{labels: '{target="more"}', value: 4}, {labels: '{target="belowmin"}', value: 4}, {labels: '{target="job"}', value: 1}, {labels: '{target="overdue"}', value: 1}]

  - name: proposals to shrink
    interval: 5s
    input_series:
      - {series: 'spillway_target_revision{target="rested"}', values: '7x13'}
      - {series: 'spillway_target_revision{target="recent"}', values: '7x13'}
      - {series: 'spillway_target_revision{target="slowjobs"}', values: '7x13'}
      - {series: 'spillway_target_revision{target="atmin"}', values: '7x13'}
      - {series: 'spillway_target_revision{target="held"}', values: '7x13'}
      - {series: 'spillway_target_revision{target="abovemax"}', values: '7x13'}
      - {series: 'spillway_target_held{target="rested"}', values: '0x13'}
      - {series: 'spillway_target_held{target="recent"}', values: '0x13'}
      - {series: 'spillway_target_held{target="slowjobs"}', values: '0x13'}
      - {series: 'spillway_target_held{target="atmin"}', values: '0x13'}
      - {series: 'spillway_target_held{target="abovemax"}', values: '0x13'}
      - {series: 'spillway_target_held{target="held"}', values: '1x13'}
      - {series: 'spillway_target_workers{target="rested"}', values: '8x13'}
      - {series: 'spillway_target_workers{target="recent"}', values: '8x13'}
      - {series: 'spillway_target_workers{target="slowjobs"}', values: '8x13'}
      - {series: 'spillway_target_workers{target="atmin"}', values: '8x13'}
      - {series: 'spillway_target_workers{target="held"}', values: '8x13'}
      - {series: 'spillway_target_workers{target="abovemax"}', values: '10x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="rested"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="recent"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="slowjobs"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="atmin"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="held"}', values: '8x13'}
      - {series: 'target:spillway_workers:max{policy="rate", target="abovemax"}', values: '10x13'}
      - {series: 'spillway_target_min_workers{target="rested"}', values: '0x13'}
      - {series: 'spillway_target_min_workers{target="recent"}', values: '0x13'}
      - {series: 'spillway_target_min_workers{target="slowjobs"}', values: '0x13'}
      - {series: 'spillway_target_min_workers{target="held"}', values: '0x13'}
      - {series: 'spillway_target_min_workers{target="abovemax"}', values: '0x13'}
      - {series: 'spillway_target_min_workers{target="atmin"}', values: '8x13'}
      - {series: 'spillway_target_max_workers{target="rested"}', values: '9x13'}
      - {series: 'spillway_target_max_workers{target="recent"}', values: '9x13'}
      - {series: 'spillway_target_max_workers{target="slowjobs"}', values: '9x13'}
      - {series: 'spillway_target_max_workers{target="atmin"}', values: '9x13'}
      - {series: 'spillway_target_max_workers{target="held"}', values: '9x13'}
      - {series: 'spillway_target_max_workers{target="abovemax"}', values: '9x13'}
      - {series: 'target:spillway_shrink_to:workers{policy="rate", target="rested"}', values: '5x13'}
      - {series: 'target:spillway_shrink_to:workers{policy="rate", target="recent"}', values: '5x13'}
      - {series: 'target:spillway_shrink_to:workers{policy="rate", target="slowjobs"}', values: '5x13'}
      - {series: 'target:spillway_shrink_to:workers{policy="rate", target="atmin"}', values: '5x13'}
      - {series: 'target:spillway_shrink_to:workers{policy="rate", target="held"}', values: '5x13'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="rested"}', values: '30x13'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="recent"}', values: '31x13'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="slowjobs"}', values: '0x13'}
      - {series: 'spillway_target_last_action_timestamp_seconds{target="abovemax"}', values: '60x13'}
      - {series: 'target:spillway_slot_speed:backlog{policy="rate", target="slowjobs"}', values: '0.08x13'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_proposed:workers{spillway_action="scale_down", revision="7"}), 0.01)'
        eval_time: 60s
        exp_samples: [{labels: '{target="rested"}', value: 5}, {labels: '{target="abovemax"}', value: 9}]

  - name: size and capacity are kept from when jobs were last on time
    interval: 5s
    input_series:
      - {series: 'target:spillway_workers:max{policy="rate", target="ontime"}', values: '2 2 8x18'}
      - {series: 'target:spillway_workers:max{policy="rate", target="late"}', values: '2 2 8x18'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="ontime"}', values: '10x20'}
      - {series: 'target:spillway_latency_seconds:max{policy="rate", target="late"}', values: '10 10 10 10.1x17'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="ontime"}', values: '10x20'}
      - {series: 'target:spillway_latency_threshold_seconds:max{policy="rate", target="late"}', values: '10x20'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="ontime"}', values: '5x20'}
      - {series: 'target:spillway_slots_per_worker:estimate{policy="rate", target="late"}', values: '5x20'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="ontime"}', values: '0.5x20'}
      - {series: 'target:spillway_job_seconds:estimate{policy="rate", target="late"}', values: '0.5x20'}
    promql_expr_test:
      - expr: 'round(sum by (target) (target:spillway_workers:on_time), 0.01)'
        eval_time: 100s
        exp_samples: [{labels: '{target="ontime"}', value: 8}, {labels: '{target="late"}', value: 2}]
      - expr: 'round(sum by (target) (target:spillway_capacity_jobs_per_second:on_time), 0.01)'
        eval_time: 100s
        exp_samples: [{labels: '{target="ontime"}', value: 80}, {labels: '{target="late"}', value: 20}]

  - name: a burst, from scrapes to a decision
    interval: 5s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate",signal="queue"}', values: '1x14'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x14'}
      - {series: 'spillway_target_held{target="w"}', values: '0x14'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x14'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x14'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x14'}
      - {series: 'spillway_target_workers{target="w"}', values: '3x14'}
      - {series: 'spillway_target_slots{target="w"}', values: '15x14'}
      - {series: 'spillway_target_processes{target="w"}', values: '3x14'}
      - {series: 'spillway_target_busy_slots{target="w"}', values: '12x14'}
      - {series: 'spillway_target_processed_jobs_total{target="w"}', values: '0+60x14'}
      - {series: 'spillway_target_jobs{target="w"}', values: '0x12 40 196'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x12 1 4'}
    alert_rule_test:
      - {eval_time: 65s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 70s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "17"}
      - {eval_time: 70s, alertname: SpillwayScaleDown, exp_alerts: []}

  - name: a light load, from scrapes to a decision
    interval: 5s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate",signal="queue"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x12'}
      - {series: 'spillway_target_held{target="w"}', values: '0x12'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x12'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x12'}
      - {series: 'spillway_target_workers{target="w"}', values: '9x12'}
      - {series: 'spillway_target_slots{target="w"}', values: '45x12'}
      - {series: 'spillway_target_processes{target="w"}', values: '9x12'}
      - {series: 'spillway_target_busy_slots{target="w"}', values: '12x12'}
      - {series: 'spillway_target_processed_jobs_total{target="w"}', values: '0+60x12'}
      - {series: 'spillway_target_jobs{target="w"}', values: '0x12'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '0x12'}
    alert_rule_test:
      - {eval_time: 55s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 60s
        alertname: SpillwayScaleDown
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_down}
            exp_annotations: {summary: Remove workers., workers: "3", measured_at: "60.000"}

  - name: five times the workers for less than twice the throughput
    interval: 5s
    input_series:
      - {series: 'spillway_target_policy_info{target="nogain", policy="rate",signal="queue"}', values: '1x120'}
      - {series: 'spillway_target_policy_info{target="gain", policy="rate",signal="queue"}', values: '1x120'}
      - {series: 'spillway_target_policy_info{target="barely", policy="rate",signal="queue"}', values: '1x120'}
      - {series: 'spillway_target_revision{target="nogain"}', values: '7x120'}
      - {series: 'spillway_target_revision{target="gain"}', values: '7x120'}
      - {series: 'spillway_target_revision{target="barely"}', values: '7x120'}
      - {series: 'spillway_target_held{target="nogain"}', values: '0x120'}
      - {series: 'spillway_target_held{target="gain"}', values: '0x120'}
      - {series: 'spillway_target_held{target="barely"}', values: '0x120'}
      - {series: 'spillway_target_min_workers{target="nogain"}', values: '1x120'}
      - {series: 'spillway_target_min_workers{target="gain"}', values: '1x120'}
      - {series: 'spillway_target_min_workers{target="barely"}', values: '1x120'}
      - {series: 'spillway_target_max_workers{target="nogain"}', values: '20x120'}
      - {series: 'spillway_target_max_workers{target="gain"}', values: '20x120'}
      - {series: 'spillway_target_max_workers{target="barely"}', values: '20x120'}
      - {series: 'spillway_target_latency_threshold_seconds{target="nogain"}', values: '10x120'}
      - {series: 'spillway_target_latency_threshold_seconds{target="gain"}', values: '10x120'}
      - {series: 'spillway_target_latency_threshold_seconds{target="barely"}', values: '10x120'}
      - {series: 'spillway_target_workers{target="nogain"}', values: '10x12 50x107'}
      - {series: 'spillway_target_workers{target="gain"}', values: '10x12 50x107'}
      - {series: 'spillway_target_workers{target="barely"}', values: '10x12 14x107'}
      - {series: 'spillway_target_slots{target="nogain"}', values: '10x12 50x107'}
      - {series: 'spillway_target_slots{target="gain"}', values: '10x12 50x107'}
      - {series: 'spillway_target_slots{target="barely"}', values: '10x12 14x107'}
      - {series: 'spillway_target_processes{target="nogain"}', values: '10x12 50x107'}
      - {series: 'spillway_target_processes{target="gain"}', values: '10x12 50x107'}
      - {series: 'spillway_target_processes{target="barely"}', values: '10x12 14x107'}
      - {series: 'spillway_target_busy_slots{target="nogain"}', values: '10x12 50x107'}
      - {series: 'spillway_target_busy_slots{target="gain"}', values: '10x12 50x107'}
      - {series: 'spillway_target_busy_slots{target="barely"}', values: '10x12 14x107'}
      - {series: 'spillway_target_processed_jobs_total{target="nogain"}', values: '0+50x12 695+95x107'}
      - {series: 'spillway_target_processed_jobs_total{target="gain"}', values: '0+50x12 705+105x107'}
      - {series: 'spillway_target_processed_jobs_total{target="barely"}', values: '0+50x120'}
      - {series: 'spillway_target_latency_seconds{target="nogain"}', values: '0x12 60x107'}
      - {series: 'spillway_target_latency_seconds{target="gain"}', values: '0x12 60x107'}
      - {series: 'spillway_target_latency_seconds{target="barely"}', values: '0x12 60x107'}
    alert_rule_test:
      - {eval_time: 6m, alertname: SpillwayScalingIneffective, exp_alerts: []}
      - eval_time: 10m
        alertname: SpillwayScalingIneffective
        exp_alerts:
          - exp_labels: {target: nogain, policy: rate, severity: warning}
            exp_annotations:
              summary: More workers bring no more throughput.
              description: The oldest job of the target nogain has waited 1m 0s, and something other than the number of workers holds the jobs up.
              runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayscalingineffective

  - name: late beside free slots for five minutes
    interval: 5s
    input_series:
      - {series: 'spillway_target_policy_info{target="w", policy="rate",signal="queue"}', values: '1x60'}
      - {series: 'spillway_target_revision{target="w"}', values: '7x60'}
      - {series: 'spillway_target_held{target="w"}', values: '0x60'}
      - {series: 'spillway_target_min_workers{target="w"}', values: '1x60'}
      - {series: 'spillway_target_max_workers{target="w"}', values: '20x60'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w"}', values: '10x60'}
      - {series: 'spillway_target_workers{target="w"}', values: '4x60'}
      - {series: 'spillway_target_slots{target="w"}', values: '20x60'}
      - {series: 'spillway_target_processes{target="w"}', values: '4x60'}
      - {series: 'spillway_target_busy_slots{target="w"}', values: '1x60'}
      - {series: 'spillway_target_jobs{target="w"}', values: '900x60'}
      - {series: 'spillway_target_latency_seconds{target="w"}', values: '60x60'}
    alert_rule_test:
      - {eval_time: 4m55s, alertname: SpillwayScalingIneffective, exp_alerts: []}
      - {eval_time: 4m55s, alertname: SpillwayScaleUp, exp_alerts: []}
      - eval_time: 5m
        alertname: SpillwayScalingIneffective
        exp_alerts:
          - exp_labels: {target: w, policy: rate, severity: warning}
            exp_annotations:
              summary: More workers bring no more throughput.
              description: The oldest job of the target w has waited 1m 0s, and something other than the number of workers holds the jobs up.
              runbook_url: https://github.com/spillway/spillway/blob/main/docs/runbooks.md#spillwayscalingineffective

  # 52 jobs a second need 12 workers, the backlog 4, and the boot 4 more.
  - name: a burst, from two replicas that are scraped less often than the rules run
    interval: 15s
    input_series:
      - {series: 'spillway_target_revision{target="w", instance="a"}', values: '7x12'}
      - {series: 'spillway_target_held{target="w", instance="a"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="w", instance="a"}', values: '3x12'}
      - {series: 'spillway_target_min_workers{target="w", instance="a"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="w", instance="a"}', values: '40x12'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w", instance="a"}', values: '10x12'}
      - {series: 'spillway_target_slots{target="w", instance="a"}', values: '15x12'}
      - {series: 'spillway_target_processes{target="w", instance="a"}', values: '3x12'}
      - {series: 'spillway_target_busy_slots{target="w", instance="a"}', values: '12x12'}
      - {series: 'spillway_target_processed_jobs_total{target="w", instance="a"}', values: '9000+180x12'}
      - {series: 'spillway_target_jobs{target="w", instance="a"}', values: '0x11 577'}
      - {series: 'spillway_target_latency_seconds{target="w", instance="a"}', values: '0x11 11'}
      - {series: 'spillway_target_policy_info{target="w", instance="a", policy="rate", signal="queue"}', values: '1x12'}
      - {series: 'spillway_target_revision{target="w", instance="b"}', values: '7x12'}
      - {series: 'spillway_target_held{target="w", instance="b"}', values: '0x12'}
      - {series: 'spillway_target_workers{target="w", instance="b"}', values: '3x12'}
      - {series: 'spillway_target_min_workers{target="w", instance="b"}', values: '1x12'}
      - {series: 'spillway_target_max_workers{target="w", instance="b"}', values: '40x12'}
      - {series: 'spillway_target_latency_threshold_seconds{target="w", instance="b"}', values: '10x12'}
      - {series: 'spillway_target_slots{target="w", instance="b"}', values: '15x12'}
      - {series: 'spillway_target_processes{target="w", instance="b"}', values: '3x12'}
      - {series: 'spillway_target_busy_slots{target="w", instance="b"}', values: '12x12'}
      - {series: 'spillway_target_processed_jobs_total{target="w", instance="b"}', values: '9000+180x12'}
      - {series: 'spillway_target_jobs{target="w", instance="b"}', values: '0x11 577'}
      - {series: 'spillway_target_latency_seconds{target="w", instance="b"}', values: '0x11 11'}
      - {series: 'spillway_target_policy_info{target="w", instance="b", policy="rate", signal="queue"}', values: '1x12'}
    alert_rule_test:
      - {eval_time: 175s, alertname: SpillwayScaleUp, exp_alerts: []}
      - {eval_time: 175s, alertname: SpillwayScaleDown, exp_alerts: []}
      - eval_time: 180s
        alertname: SpillwayScaleUp
        exp_alerts:
          - exp_labels: {target: w, revision: "7", policy: rate, spillway_action: scale_up}
            exp_annotations: {summary: Add workers., workers: "20"}
