# The configuration that the samples were written under. They had one more
# target, "removed", which is added at the end of this file.
poll_interval: 200ms
heartbeat_timeout: 1h
state: {url: "${STATE_URL}"}
sources: {jobs: {kind: sidekiq}}
targets:
  worker:
    provider: {kind: heroku}
    policy: &step {alert_interval: 0s}
  pods:
    provider: {kind: kubernetes, deployment: pods, namespace: shop, kubeconfig: kubeconfig}
    policy: *step
  script:
    provider:
      kind: command
      workers: [cat, count]
      scale_up: &set [sh, -c, "echo $SPILLWAY_WORKERS >next && mv next count"]
      scale_down: *set
    policy: *step
  hook: {provider: {kind: http, url: "${POOLS}/hook"}, policy: *step}
  paused: {provider: {kind: http, url: "${POOLS}/paused"}, policy: *step}
  paused_for_a_day: {provider: {kind: http, url: "${POOLS}/paused_for_a_day"}, policy: *step}
  changed: {provider: {kind: http, url: "${POOLS}/changed"}, policy: *step}
  stopped: {provider: {kind: http, url: "${POOLS}/stopped"}, policy: *step}
  killed: {provider: {kind: http, url: "${POOLS}/killed"}, policy: *step}
  rated:
    provider: {kind: http, url: "${POOLS}/rated"}
    policy: {kind: rate, max_workers: 10, alert_interval: 0s}
