rule_files: [../spillway.rules.yml]
evaluation_interval: 1m

tests:
  - name: a receiver fails for five minutes, from every replica
    interval: 1m
    input_series:
      - {series: 'spillway_notification_receiver_up{instance="a", receiver="team"}', values: '1 0x6 1'}
      - {series: 'spillway_notification_receiver_up{instance="a", receiver="pager"}', values: '0x8'}
      - {series: 'spillway_notification_receiver_up{instance="b", receiver="pager"}', values: '1x8'}
    alert_rule_test:
      - {eval_time: 5m, alertname: SpillwayNotificationsFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: SpillwayNotificationsFailing
        exp_alerts:
          - exp_labels: {receiver: team, severity: warning}
            exp_annotations:
              summary: "Notifications do not arrive."
              description: "The last message to the receiver team failed. The status page gives the error."
              runbook_url: "http://localhost:10763/docs/runbooks.md#spillwaynotificationsfailing"
      - {eval_time: 8m, alertname: SpillwayNotificationsFailing, exp_alerts: []}
