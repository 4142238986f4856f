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
  - name: addon-rollout
    version: ">=0.0.0-0"
    condition: addon-rollout.enabled
  - name: pennant-crds
    version: ">=0.0.0-0"
    condition: pennant-crds.enabled
  - name: pennant-monitoring
    version: ">=0.0.0-0"
    condition: pennant-monitoring.enabled
  - name: cluster-register
    version: ">=0.0.0-0"
    condition: cluster-register.enabled
  - name: pennant-tenancy
    version: ">=0.0.0-0"
    condition: pennant-tenancy.enabled
