# The values that every service takes are in pennant-library/values.yaml.

# Required: standalone, or beside-ocm where Open Cluster Management's own controllers run.
mode: ""

# Required: this cluster's name on the hub.
clusterName: ""

# The Secret whose key "kubeconfig" reaches the hub as this cluster.
hubKubeconfigSecret: pennant-hub-kubeconfig

# To run outside the managed cluster: the Secret whose key "kubeconfig" reaches it.
managedKubeconfigSecret: ""

# GOMEMLIMIT is 90% of the memory limit, which also has to hold three renderings of 256 MiB.
resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 1Gi
