{{- define "addon-deploy.clusterRules" }}
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [addon.open-cluster-management.io]
  resources: [clustermanagementaddons, addontemplates, addondeploymentconfigs]
  verbs: [get, list, watch]
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons/status, clustermanagementaddons/status]
  verbs: [patch]
# An owner reference that blocks deletion needs this right to the owner.
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons/finalizers, clustermanagementaddons/finalizers]
  verbs: [update]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters]
  verbs: [get, list, watch]
- apiGroups: [work.open-cluster-management.io]
  resources: [manifestworks]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}

{{- include "pennant.rbac" (dict "root" . "cluster" (include "addon-deploy.clusterRules" .)) }}
