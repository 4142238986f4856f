# The values that every service takes are in pennant-library/values.yaml.

# Required: standalone. Beside stock OCM, its own agent registers the cluster.
mode: ""

# Required: this cluster's name on the hub.
clusterName: ""

# What "kubectl pennant token create" printed. A cluster that has joined needs none.
joinToken: ""

# The Secret whose key "token" holds the join token. Without joinToken, you may make it yourself.
joinTokenSecret: pennant-join-token

# The Secret that the other agents mount. This service writes it.
hubKubeconfigSecret: pennant-hub-kubeconfig

# To run outside the managed cluster: the Secret whose key "kubeconfig" reaches it.
managedKubeconfigSecret: ""

# GOMEMLIMIT is 90% of the memory limit.
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi
