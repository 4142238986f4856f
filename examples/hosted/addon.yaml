# Hosted mode: the agent for cluster2 runs on cluster1, and cluster2 gets only
# the objects that have to be there.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: scanner
spec:
  addonName: scanner
  agentSpec:
    workload:
      manifests:
        - apiVersion: v1
          kind: ServiceAccount
          metadata:
            name: scanner
            namespace: open-cluster-management-agent-addon
        - apiVersion: apps/v1
          kind: Deployment
          metadata:
            # One cluster may host the agents of many, so each needs its own name.
            name: scanner-{{CLUSTER_NAME}}
            namespace: open-cluster-management-agent-addon
            annotations:
              addon.open-cluster-management.io/hosted-manifest-location: hosting
          spec:
            selector:
              matchLabels:
                scans: "{{CLUSTER_NAME}}"
            template:
              metadata:
                labels:
                  scans: "{{CLUSTER_NAME}}"
              spec:
                containers:
                  - name: scanner
                    image: busybox:1.37
                    command: [sleep, infinity]
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: scanner
spec:
  supportedConfigs:
    - group: addon.open-cluster-management.io
      resource: addontemplates
      defaultConfig:
        name: scanner
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata:
  name: scanner
  namespace: cluster2
  annotations:
    addon.open-cluster-management.io/hosting-cluster-name: cluster1
spec: {}
