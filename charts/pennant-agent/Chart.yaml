apiVersion: v2
name: pennant-agent
description: Everything that Pennant runs on a managed cluster
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: addon-lease
    version: ">=0.0.0-0"
    condition: addon-lease.enabled
  - name: work-status
    version: ">=0.0.0-0"
    condition: work-status.enabled
  - name: work-apply
    version: ">=0.0.0-0"
    condition: work-apply.enabled
  - name: chart-release
    version: ">=0.0.0-0"
    condition: chart-release.enabled
  - name: clusterset-member
    version: ">=0.0.0-0"
    condition: clusterset-member.enabled
  - name: pennant-crds
    version: ">=0.0.0-0"
    condition: pennant-crds.enabled
  - name: pennant-monitoring
    version: ">=0.0.0-0"
    condition: pennant-monitoring.enabled
  - name: cluster-identity
    version: ">=0.0.0-0"
    condition: cluster-identity.enabled
