apiVersion: v2
name: work-apply
description: Applies ManifestWorks to a managed cluster that has no stock work agent
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
