# A template with variables and a pre-delete hook, installed by a selector:
#   kubectl apply -f examples/template
#   kubectl label managedcluster cluster1 web=on
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: web
spec:
  addonName: web
  agentSpec:
    workload:
      manifests:
        - apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: web
            namespace: open-cluster-management-agent-addon
          spec:
            replicas: "{{REPLICAS|int}}"
            selector:
              matchLabels:
                app: web
            template:
              metadata:
                labels:
                  app: web
              spec:
                containers:
                  - name: web
                    image: busybox:{{VERSION}}
                    command: [httpd, -f, -p, "8080"]
        - apiVersion: batch/v1
          kind: Job
          metadata:
            name: web-goodbye
            namespace: open-cluster-management-agent-addon
            annotations:
              addon.open-cluster-management.io/addon-pre-delete: ""
          spec:
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: goodbye
                    image: busybox:{{VERSION}}
                    command: [echo, "Leaving {{CLUSTER_NAME}}"]
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnDeploymentConfig
metadata:
  name: web
  namespace: default
spec:
  customizedVariables:
    - {name: VERSION, value: "1.37"}
    - {name: REPLICAS, value: "2"}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: web
  annotations:
    pennant.dev/cluster-selector: web=on
    # A cluster's own config may then set REPLICAS alone, and keep VERSION.
    pennant.dev/merge-variables: "true"
spec:
  supportedConfigs:
    - group: addon.open-cluster-management.io
      resource: addontemplates
      defaultConfig:
        name: web
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
      defaultConfig:
        name: web
        namespace: default
