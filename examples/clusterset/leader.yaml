# On the leader: an identity that may announce members, and nothing else.
apiVersion: v1
kind: Namespace
metadata:
  name: clusterset-leader
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: member
  namespace: clusterset-leader
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: member
  namespace: clusterset-leader
rules:
  - apiGroups: [multicluster.crd.antrea.io]
    resources: [memberclusterannounces]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: member
  namespace: clusterset-leader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: member
subjects:
  - kind: ServiceAccount
    name: member
    namespace: clusterset-leader
