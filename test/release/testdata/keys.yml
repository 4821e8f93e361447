# Every kind and every key of the release's configuration. Recording checks that
# the release knows no other key.
enabled: true
hostname_regex: "."
poll_interval: 2s
heartbeat_timeout: 90s
state: {url: "${REDIS_URL}", insecure_skip_verify: false, name: shop}

sources:
  sidekiq: {kind: sidekiq, url: "${REDIS_URL}", namespace: shop, insecure_skip_verify: false, skip_running_jobs: true}
  rq: {kind: rq, url: "${REDIS_URL}", insecure_skip_verify: false}
  bullmq: {kind: bullmq, url: "${REDIS_URL}", prefix: bull, queues: [mail], insecure_skip_verify: false}
  limiters: {kind: overload, url: "${REDIS_URL}", insecure_skip_verify: false}
  delayed_job:
    {kind: delayed_job, url: &db "postgres://shop@${NOWHERE}/shop", schema: public, table: jobs, max_run_time: 4h, time_zone: UTC, statement_timeout: 1s}
  good_job: {kind: good_job, url: *db, schema: public, time_zone: UTC, statement_timeout: 1s}
  solid_queue: {kind: solid_queue, url: *db, schema: public, process_alive_threshold: 5m, time_zone: UTC, statement_timeout: 1s}
  oban: {kind: oban, url: *db, schema: public, statement_timeout: 1s}
  pg_boss: {kind: pg_boss, url: *db, schema: pgboss, statement_timeout: 1s}
  river: {kind: river, url: *db, schema: public, statement_timeout: 1s}
  sql: {kind: sql, url: *db, query: "SELECT 'mail' AS queue, 0 AS jobs, 0 AS latency", statement_timeout: 1s}

targets:
  step:
    source: sidekiq
    queues: ["mail*"]
    exclude_queues: [mail_reports]
    provider: {kind: heroku, app: my-app, formation: worker, token: "${HEROKU_API_KEY}", token_id: "7", api_url: "${HEROKU_API_URL}"}
    policy:
      kind: step
      latency_threshold: 10s
      restored_threshold: 1s
      alert_interval: 3m
      max_additional_workers: 2
      max_workers: 10
      no_data_workers: 3
      long_job: 5m
      long_job_max_hold: 1h
  rate:
    source: sidekiq
    provider: {kind: log, workers: 2}
    policy:
      kind: rate
      latency_threshold: 10s
      alert_interval: 3m
      min_workers: 0
      max_workers: 10
      no_data_workers: 3
      long_job: 5m
      long_job_max_hold: 1h
      manual_hold: 15m
      schedules:
        - {days: [mon-fri], from: "08:00", to: "18:00", time_zone: America/New_York, min_workers: 4, max_workers: 8}
  web:
    source: limiters
    limiter: api
    provider: {kind: http, url: "http://${NOWHERE}/web", token: secret, timeout: 10s}
  script:
    source: external
    provider: {kind: command, workers: [echo, "1"], scale_up: ["true"], scale_down: ["true"], env: {POOL: a}, dir: ., timeout: 10s}
  local:
    source: rq
    provider: {kind: process, command: [sleep, "60"], env: {POOL: a}, dir: ., workers: 1, grace_period: 1s}
  deployment:
    source: bullmq
    provider: {kind: kubernetes, deployment: worker, namespace: shop, kubeconfig: kubeconfig, context: test}
  statefulset:
    source: river
    provider: {kind: kubernetes, statefulset: indexer, kubeconfig: kubeconfig}
