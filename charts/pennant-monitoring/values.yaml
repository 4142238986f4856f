# A PrometheusRule, for the Prometheus Operator.
alerts:
  enabled: true
  labels: {}

# A ConfigMap, for Grafana's dashboard sidecar.
dashboard:
  enabled: true
  labels:
    grafana_dashboard: "1"
