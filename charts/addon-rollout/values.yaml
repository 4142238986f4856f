# The values that every service takes are in pennant-library/values.yaml.

# Required: standalone, or beside-ocm where Open Cluster Management's own controllers run.
mode: ""

# GOMEMLIMIT is 90% of the memory limit.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 512Mi
