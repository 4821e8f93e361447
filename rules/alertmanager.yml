route:
  receiver: people
  group_by: [alertname, target, source]
  routes:
    # These two routes come first and do not continue, so no person is paged
    # for them. Grouping by all labels makes each decision a group of its own,
    # which is delivered at once.
    - receiver: spillway
      matchers: ['spillway_action!=""']
      group_by: ['...']
      group_wait: 0s
      # A repeat_interval between half and one group_interval repeats a decision
      # on every tick until it has been applied.
      group_interval: 2s
      repeat_interval: 1500ms
    - receiver: spillway
      matchers: ['spillway_heartbeat!=""']
      group_by: ['...']
      group_wait: 0s
      # The heartbeat's labels come round again, and each time is news.
      group_interval: 2s
      repeat_interval: 10s

receivers:
  # Add your pager, mail or chat here.
  - name: people

  - name: spillway
    webhook_configs:
      - url: "http://spillway:10763/webhook"
        # Only a firing alert acts.
        send_resolved: false
        http_config:
          authorization:
            credentials_file: "/run/secrets/spillway_token"
