# These stand in for the fleet in "kubectl pennant render --offline". Do not apply them.
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: dev
  labels: {env: dev, region: north}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: staging
  labels: {env: staging, region: north}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: prod
  labels: {env: prod, region: south}
