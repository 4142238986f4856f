apiVersion: v2
name: cluster-identity
description: Joins a standalone hub, and renews the credentials of a cluster and its add-ons
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
