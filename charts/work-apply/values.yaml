# The values that every service takes are in pennant-library/values.yaml.

# Required, and only standalone: beside Open Cluster Management its own agent applies works.
mode: ""

# Required: this cluster's name on the hub.
clusterName: ""

# The Secret whose key "kubeconfig" reaches the hub as this cluster.
hubKubeconfigSecret: pennant-hub-kubeconfig

# To run outside the managed cluster: the Secret whose key "kubeconfig" reaches it.
managedKubeconfigSecret: ""

resources:
  limits:
    memory: 512Mi
