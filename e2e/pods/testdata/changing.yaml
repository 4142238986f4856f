# Add-ons whose health the test keeps changing: that of "flip" through its pod's
# readiness, and that of "blink" by creating and deleting its Lease.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata: {name: flip}
spec:
  addonName: flip
  agentSpec:
    workload:
      manifests:
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: flip, namespace: open-cluster-management-agent-addon}
          spec:
            selector: {matchLabels: {app.kubernetes.io/name: flip}}
            template:
              metadata: {labels: {app.kubernetes.io/name: flip}}
              spec:
                containers:
                  - name: agent
                    image: localhost/pennant/probe:test
                    args: [serve]
                    # A long timeout, so that only the test makes it fail.
                    readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, failureThreshold: 1, timeoutSeconds: 60}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata: {name: flip}
spec:
  supportedConfigs:
    - {group: addon.open-cluster-management.io, resource: addontemplates, defaultConfig: {name: flip}}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata: {name: flip, namespace: "${CLUSTER}"}
spec: {}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata: {name: blink, namespace: "${CLUSTER}"}
spec: {}
