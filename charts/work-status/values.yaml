# The values that every service takes are in pennant-library/values.yaml.

# Required: standalone, or beside-ocm where Open Cluster Management's own controllers run.
mode: ""

# Required: this cluster's name on the hub.
clusterName: ""

# The Secret whose key "kubeconfig" reaches the hub as this cluster.
hubKubeconfigSecret: pennant-hub-kubeconfig

# To run outside the managed cluster: the Secret whose key "kubeconfig" reaches it.
managedKubeconfigSecret: ""

# What work-status may read. Narrow it to what your works hold. A wildcard never gives it nodes/proxy or the like.
# Keep pods, events and storageclasses, from which it learns why an add-on is not ready.
readableResources:
  - apiGroups: ["*"]
    resources: ["*"]

# GOMEMLIMIT is 90% of the memory limit.
resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 512Mi
