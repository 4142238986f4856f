# The CRDs of a hub, and of a ClusterSet's leader.
hub: true

# The CRDs of a managed cluster, and of a ClusterSet's member.
agent: true

# With beside-ocm, Open Cluster Management's CRDs are left out even where they are absent.
mode: ""

# API groups to leave out. A CRD that someone else installed is left out anyway,
# but only where Helm can see the cluster: `helm template` cannot.
skipGroups: []
