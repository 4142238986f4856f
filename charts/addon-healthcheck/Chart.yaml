apiVersion: v2
name: addon-healthcheck
description: Judges cluster heartbeats on the hub, and marks a lost cluster's add-ons Unknown
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
