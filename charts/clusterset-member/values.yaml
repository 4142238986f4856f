# The values that every service takes are in pennant-library/values.yaml.

# GOMEMLIMIT is 90% of the memory limit.
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi
