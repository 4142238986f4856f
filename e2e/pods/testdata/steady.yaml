# An add-on that must stay Available whatever is done to Pennant. Its pod renews
# the Lease of a second add-on, so that both kinds of health rest on it.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata: {name: steady}
spec:
  addonName: steady
  agentSpec:
    workload:
      manifests:
        - apiVersion: v1
          kind: ServiceAccount
          metadata: &steady {name: steady, namespace: open-cluster-management-agent-addon}
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata: *steady
          rules:
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch]}
            - {apiGroups: [""], resources: [configmaps], verbs: [create]}
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata: *steady
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: steady}
          subjects: [{kind: ServiceAccount, name: steady, namespace: open-cluster-management-agent-addon}]
        - apiVersion: v1
          kind: ConfigMap
          metadata: *steady
          data: {round: "{{ROUND}}"}
        - apiVersion: apps/v1
          kind: Deployment
          metadata: *steady
          spec:
            selector: {matchLabels: {app.kubernetes.io/name: steady}}
            template:
              metadata: {labels: {app.kubernetes.io/name: steady}}
              spec:
                serviceAccountName: steady
                containers: [{name: agent, image: "localhost/pennant/probe:test", args: [renew, steady-lease]}]
        - apiVersion: batch/v1
          kind: Job
          metadata:
            name: steady-farewell
            namespace: open-cluster-management-agent-addon
            annotations: {addon.open-cluster-management.io/addon-pre-delete: ""}
          spec:
            template:
              metadata: {labels: {app.kubernetes.io/name: steady}}
              spec:
                serviceAccountName: steady
                restartPolicy: Never
                containers: [{name: hook, image: "localhost/pennant/probe:test", args: [record, steady-farewell]}]
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnDeploymentConfig
metadata: {name: steady, namespace: "${CLUSTER}"}
spec:
  customizedVariables: [{name: ROUND, value: "0"}]
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata: {name: steady}
spec:
  supportedConfigs:
    - {group: addon.open-cluster-management.io, resource: addontemplates, defaultConfig: {name: steady}}
    - {group: addon.open-cluster-management.io, resource: addondeploymentconfigs, defaultConfig: {name: steady, namespace: "${CLUSTER}"}}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata: {name: steady, namespace: "${CLUSTER}"}
spec: {}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata:
  name: steady-lease
  namespace: "${CLUSTER}"
  annotations: {pennant.dev/lease-grace: 60s}
spec: {}
