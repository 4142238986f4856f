apiVersion: v2
name: pennant-monitoring
description: Pennant's alert rules and Grafana dashboard, once for a cluster
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
