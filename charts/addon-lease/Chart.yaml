apiVersion: v2
name: addon-lease
description: Reports add-on Leases and the heartbeat of a managed cluster to the hub
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
