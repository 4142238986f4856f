apiVersion: v2
name: cluster-register
description: Admits clusters to a standalone hub, and issues and revokes their credentials
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
