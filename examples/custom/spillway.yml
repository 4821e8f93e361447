poll_interval: 1s
sources:
  inbox: {kind: spool, dir: spool}
targets:
  worker:
    provider: {kind: file, path: workers}
    policy: {latency_threshold: 2s, alert_interval: 2s}
