# A ManagedClusterAddOn in a cluster's hub namespace installs the add-on there.
# Its status is where the hub says whether the add-on works.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata:
  name: hello
  namespace: cluster1
spec: {}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata:
  name: hello
  namespace: cluster2
spec: {}
