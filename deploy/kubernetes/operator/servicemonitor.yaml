# Add the labels that your Prometheus selects ServiceMonitors by.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: spillway
  labels:
    app.kubernetes.io/name: spillway
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: spillway
  endpoints:
    - port: http
      # A decision waits for up to one scrape.
      interval: 2s
      authorization:
        credentials:
          name: spillway
          key: SPILLWAY_READ_TOKEN
