# A scrape and an evaluation each wait up to one interval, so these two settings
# decide how soon Spillway acts.
global:
  scrape_interval: 1s
  evaluation_interval: 1s

rule_files:
  - spillway.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: spillway
    static_configs:
      - targets: ["spillway:10763"]
