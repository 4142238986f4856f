{{- define "addon-rollout.clusterRules" }}
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters]
  verbs: [list, watch]
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons, clustermanagementaddons]
  verbs: [list, watch]
- apiGroups: [pennant.dev]
  resources: [addonrollouts, addonapprovals]
  verbs: [list, watch]
- apiGroups: [pennant.dev]
  resources: [addonrollouts/status]
  verbs: [patch]
- apiGroups: [pennant.dev]
  resources: [addonledgers]
  verbs: [list, watch, create, patch]
# addon-deploy records revisions, and this service prunes them.
- apiGroups: [pennant.dev]
  resources: [addonrevisions]
  verbs: [list, watch, delete]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}

{{- include "pennant.rbac" (dict "root" . "cluster" (include "addon-rollout.clusterRules" .)) }}
