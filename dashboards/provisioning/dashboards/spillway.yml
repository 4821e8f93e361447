apiVersion: 1

providers:
  - name: spillway
    type: file
    allowUiUpdates: false
    options:
      path: /etc/grafana/dashboards
