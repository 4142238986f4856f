{{- define "addon-healthcheck.clusterRules" }}
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters]
  verbs: [get, list, watch]
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons]
  verbs: [get, list, watch]
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons/status]
  verbs: [patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- if eq (include "pennant.mode" .) "standalone" }}
# The heartbeat, and the labels that mirror add-on health.
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters, managedclusters/status]
  verbs: [patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [managed-cluster-lease]
  verbs: [get, list, watch]
# RBAC cannot narrow a create to one name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
{{- end }}
{{- end }}

{{- include "pennant.rbac" (dict "root" . "cluster" (include "addon-healthcheck.clusterRules" .)) }}
