# An add-on, defined once on the hub. The template says what each cluster runs,
# and the add-on is healthy where its Deployment has a ready pod.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: hello
spec:
  addonName: hello
  agentSpec:
    workload:
      manifests:
        - apiVersion: v1
          kind: ConfigMap
          metadata:
            name: hello
            namespace: open-cluster-management-agent-addon
          data:
            GREETING: Hello from {{CLUSTER_NAME}}
        - apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: hello
            namespace: open-cluster-management-agent-addon
          spec:
            replicas: 1
            selector:
              matchLabels:
                app: hello
            template:
              metadata:
                labels:
                  app: hello
              spec:
                containers:
                  - name: hello
                    image: busybox:1.37
                    command: [sh, -c, 'trap exit TERM; echo "$GREETING"; sleep infinity & wait']
                    envFrom:
                      - configMapRef:
                          name: hello
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: hello
spec:
  supportedConfigs:
    - group: addon.open-cluster-management.io
      resource: addontemplates
      defaultConfig:
        name: hello
