# The whole loop, on a sample workload:
#
#   docker compose up --build
#
#   Grafana        http://127.0.0.1:3000
#   Status page    http://127.0.0.1:10763
#   Prometheus     http://127.0.0.1:9090
#   Alertmanager   http://127.0.0.1:9093
#
# This is for trying Spillway out. The token is public, and nothing is kept.
name: spillway

x-demo: &demo
  build:
    context: .
    target: demo
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:7.4.6-alpine
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 1s
      retries: 30

  # Bursts of jobs, and a web app under bursts of requests.
  workload:
    <<: *demo
    command: [spillway-demo, workload, "--redis-url=redis://redis:6379/0"]

  # The workers are processes in this container.
  spillway:
    <<: *demo
    command: [spillway, run, --evaluator=external, --config.file=/etc/spillway/spillway.yml]
    environment:
      REDIS_URL: redis://redis:6379/0
      DEMO_PROGRAM: spillway-demo
      # The same as the secret spillway_token, which Alertmanager sends.
      SPILLWAY_WEBHOOK_TOKEN: spillway-demo
    volumes:
      - ./internal/command/demo/spillway.yml:/etc/spillway/spillway.yml:ro
    ports: ["127.0.0.1:10763:10763"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus, --storage.tsdb.retention.time=1d]
    volumes:
      - ./rules/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./rules/spillway.rules.yml:/etc/prometheus/spillway.rules.yml:ro
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command: [--config.file=/etc/alertmanager/alertmanager.yml, --storage.path=/alertmanager, --cluster.listen-address=]
    volumes:
      - ./rules/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
    secrets: [spillway_token]
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/spillway.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/json:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]

secrets:
  spillway_token:
    file: ./deploy/compose/token.txt
