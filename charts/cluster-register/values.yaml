# The values that every service takes are in pennant-library/values.yaml.

# Required: standalone. Beside stock OCM, its own controllers register clusters.
mode: ""

# GOMEMLIMIT is 90% of the memory limit.
resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 512Mi
