global:
  # Required: standalone, or beside-ocm where Open Cluster Management's own controllers run.
  mode: ""
  # Default: the registry that the chart was packaged for.
  imageRegistry: ""
  # Names of Secrets.
  imagePullSecrets: []

# Each section takes all the values of the chart that it is named after.

addon-deploy:
  enabled: true
  image:
    tag: ""

addon-healthcheck:
  enabled: true
  image:
    tag: ""

addon-rollout:
  enabled: true
  image:
    tag: ""

pennant-crds:
  enabled: true
  agent: false

# Left out with beside-ocm.
cluster-register:
  enabled: true
  image:
    tag: ""

pennant-tenancy:
  enabled: true
  # Refuse an author who lacks a right that their add-on uses. Otherwise they get a warning.
  enforce: false

pennant-monitoring:
  enabled: false
