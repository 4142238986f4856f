# The values that every service takes are in pennant-library/values.yaml.

# Required: standalone, or beside-ocm where Open Cluster Management's own controllers run.
mode: ""

resources:
  limits:
    memory: 512Mi
