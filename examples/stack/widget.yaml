apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: widget
spec:
  addonName: widget
  agentSpec:
    workload:
      manifests:
        - apiVersion: stack.example/v1
          kind: Widget
          metadata: {namespace: widgets, name: main}
          spec:
            size: "{{SIZE|int}}"
            region: "{{cluster.labels.region}}"
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnDeploymentConfig
metadata: {namespace: pennant, name: widget-small}
spec:
  agentInstallNamespace: widgets
  customizedVariables:
    - {name: SIZE, value: "1"}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnDeploymentConfig
metadata: {namespace: pennant, name: widget-large}
spec:
  agentInstallNamespace: widgets
  customizedVariables:
    - {name: SIZE, value: "10"}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: widget
  annotations:
    pennant.dev/cluster-selector: env in (dev,staging,prod),region
    pennant.dev/depends-on: operator
    pennant.dev/configs-by-label: |
      - clusterSelector: env in (staging,prod)
        configs:
          - {group: addon.open-cluster-management.io, resource: addondeploymentconfigs, namespace: pennant, name: widget-large}
spec:
  supportedConfigs:
    - group: addon.open-cluster-management.io
      resource: addontemplates
      defaultConfig: {name: widget}
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
      defaultConfig: {namespace: pennant, name: widget-small}
