# Spillway's configuration, in the demo and under Docker Compose. The times are
# seconds, so that there is something to watch; in production most are minutes.
poll_interval: 500ms

sources:
  jobs:
    kind: sidekiq
    url: ${REDIS_URL}
  web:
    kind: overload
    url: ${REDIS_URL}

targets:
  worker:
    source: jobs
    provider:
      kind: process
      command: ["${DEMO_PROGRAM}", worker, --redis-url, "${REDIS_URL}"]
      grace_period: 5s
    policy:
      kind: step
      latency_threshold: 2s
      restored_threshold: 500ms
      alert_interval: 3s
      max_additional_workers: 3
