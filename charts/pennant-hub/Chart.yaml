apiVersion: v2
name: pennant-hub
description: Everything that Pennant runs on a hub
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: addon-deploy
    version: ">=0.0.0-0"
    condition: addon-deploy.enabled
  - name: addon-healthcheck
    version: ">=0.0.0-0"
    condition: addon-healthcheck.enabled
  - name: pennant-crds
    version: ">=0.0.0-0"
    condition: pennant-crds.enabled
  - name: pennant-monitoring
    version: ">=0.0.0-0"
    condition: pennant-monitoring.enabled
