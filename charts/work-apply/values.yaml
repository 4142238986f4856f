# The values that every service takes are in pennant-library/values.yaml.

# Required, and only standalone: beside Open Cluster Management its own agent applies works.
mode: ""

# Required: this cluster's name on the hub.
clusterName: ""

# The Secret whose key "kubeconfig" reaches the hub as this cluster.
hubKubeconfigSecret: pennant-hub-kubeconfig

# To run outside the managed cluster: the Secret whose key "kubeconfig" reaches it.
managedKubeconfigSecret: ""

# GOMEMLIMIT is 90% of the memory limit.
resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 512Mi
