# On each member, in clusterset-member's namespace. Fill in the variables, with
# envsubst for instance. LEADER_CA is in base64, as a kubeconfig holds it, and
# LEADER_TOKEN is a token of the ServiceAccount in leader.yaml.
apiVersion: v1
kind: Secret
metadata:
  name: leader
  namespace: pennant
data:
  ca.crt: "${LEADER_CA}"
stringData:
  token: "${LEADER_TOKEN}"
---
apiVersion: multicluster.crd.antrea.io/v1alpha2
kind: ClusterSet
metadata:
  name: fleet
  namespace: pennant
spec:
  clusterID: "${CLUSTER_ID}"
  namespace: clusterset-leader
  leaders:
    - clusterID: hub
      server: "${LEADER_SERVER}"
      secret: leader
