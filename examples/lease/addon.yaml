# An add-on with no template is healthy for as long as its agent renews a Lease
# that has the add-on's name, in the add-on's install namespace.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata:
  name: pulse
  namespace: cluster2
spec:
  installNamespace: open-cluster-management-agent-addon
---
# The agent can get to its cluster by any means. Here a plain work delivers it.
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata:
  name: pulse
  namespace: cluster2
spec:
  workload:
    manifests:
      - apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: pulse
          namespace: open-cluster-management-agent-addon
          annotations:
            # The local fleet's simulator renews the Lease, as a real agent would.
            simulator.pennant.dev/lease: pulse
        spec:
          selector:
            matchLabels:
              app: pulse
          template:
            metadata:
              labels:
                app: pulse
            spec:
              containers:
                - name: agent
                  image: example.com/your-agent
