global:
  # Required: standalone, or beside-ocm where Open Cluster Management's own controllers run.
  mode: ""
  # Required: this cluster's name on the hub.
  clusterName: ""
  # Default: the registry that the chart was packaged for.
  imageRegistry: ""
  # Names of Secrets.
  imagePullSecrets: []

# Each section takes all the values of the chart that it is named after.

addon-lease:
  enabled: true
  image:
    tag: ""

work-status:
  enabled: true
  image:
    tag: ""

# Left out with beside-ocm.
work-apply:
  enabled: true
  image:
    tag: ""

# Needed by add-ons with renderOn: Cluster. It is an administrator of the cluster.
chart-release:
  enabled: true
  image:
    tag: ""

clusterset-member:
  enabled: true
  image:
    tag: ""

pennant-crds:
  enabled: true
  hub: false

# Left out with beside-ocm.
cluster-identity:
  enabled: true
  # What "kubectl pennant token create" printed. A cluster that has joined needs none.
  joinToken: ""
  image:
    tag: ""

pennant-monitoring:
  enabled: false
