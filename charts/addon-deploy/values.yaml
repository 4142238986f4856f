# The values that every service takes are in pennant-library/values.yaml.

# Required: standalone, or beside-ocm where Open Cluster Management's own controllers run.
mode: ""

# Hub credentials for the agents of add-ons. See docs/guides/give-an-add-on-hub-credentials.md.
registration:
  enabled: false
  # Names of the Roles and ClusterRoles that a template may give its agent. "*" is any.
  roles: []
  # Custom signers that may be approved and signed for, such as example.com/agents.
  signers: []

# GOMEMLIMIT is 90% of the memory limit.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 1Gi
