# The rollout comes first, so that it paces the very first version too.
apiVersion: pennant.dev/v1alpha1
kind: AddOnRollout
metadata:
  name: operator
spec:
  waves:
    - {name: dev, clusterSelector: env=dev, soak: 5s}
    - {name: staging, clusterSelector: env=staging}
    - {name: prod, clusterSelector: env=prod, maxConcurrency: 25%}
  onFailure: Undo
---
apiVersion: pennant.dev/v1alpha1
kind: AddOnChart
metadata:
  name: operator
spec:
  renderOn: Cluster
  source:
    configMap: {name: operator-0.1.0}
  namespace: widgets
  computedValues:
    - {path: region, expression: 'cluster.labels["region"]'}
  overrides:
    - clusterSelector: env=dev
      values: {logLevel: debug}
    - clusterSelector: env=prod
      values: {replicas: 3}
      patches:
        # The chart has no value for this field.
        - target: {kind: Deployment, name: operator}
          patch: |
            spec:
              template:
                spec:
                  priorityClassName: system-cluster-critical
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: operator
  annotations:
    pennant.dev/cluster-selector: env in (dev,staging,prod),region
spec:
  supportedConfigs:
    - group: pennant.dev
      resource: addoncharts
      defaultConfig: {name: operator}
