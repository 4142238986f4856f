apiVersion: v2
name: clusterset-member
description: Joins a cluster to an Antrea ClusterSet, and elects one of its leaders
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
