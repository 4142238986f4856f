apiVersion: v2
name: addon-deploy
description: Renders add-ons into ManifestWorks on the hub, and judges their health
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
