apiVersion: v2
name: chart-release
description: Renders Helm charts on a managed cluster, and runs them there as Helm releases
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
