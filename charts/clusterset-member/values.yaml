# The values that every service takes are in pennant-library/values.yaml.

# The Secrets with leaders' tokens that it may read. "*" is all in its namespace, which is also
# the default in a namespace of its own. Beside the agents, the default is hub-token, leader,
# default-member-token, and those that its ClusterSets name when Helm runs.
tokenSecrets: []

# GOMEMLIMIT is 90% of the memory limit.
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi
