apiVersion: v2
name: work-status
description: Reports the status of a managed cluster's ManifestWorks to the hub
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
