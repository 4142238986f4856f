{{- define "addon-deploy.clusterRules" }}
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons]
  verbs: [get, list, watch, patch]
- apiGroups: [addon.open-cluster-management.io]
  resources: [clustermanagementaddons, addontemplates, addondeploymentconfigs]
  verbs: [get, list, watch]
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons/status, clustermanagementaddons/status]
  verbs: [patch]
# An owner reference that blocks deletion needs this right to the owner.
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons/finalizers]
  verbs: [update]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters]
  verbs: [get, list, watch]
# A cluster's namespace that is being deleted must not wait for hooks or agents.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
- apiGroups: [work.open-cluster-management.io]
  resources: [manifestworks]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [pennant.dev]
  resources: [addoncharts]
  verbs: [get, list, watch]
- apiGroups: [pennant.dev]
  resources: [addoncharts/status]
  verbs: [patch]
# It records the revisions of a rollout, and clears away what a deleted one has left.
- apiGroups: [pennant.dev]
  resources: [addonrollouts]
  verbs: [get, list, watch]
- apiGroups: [pennant.dev]
  resources: [addonledgers]
  verbs: [get, list, watch, delete]
- apiGroups: [pennant.dev]
  resources: [addonrevisions]
  verbs: [list, watch, create, delete]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- if eq (include "pennant.mode" .) "standalone" }}
# The cluster selector installs and removes add-ons, and uses up a confirmation.
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons]
  verbs: [create, delete]
- apiGroups: [addon.open-cluster-management.io]
  resources: [clustermanagementaddons]
  verbs: [patch]
- apiGroups: [addon.open-cluster-management.io]
  resources: [clustermanagementaddons/finalizers]
  verbs: [update]
{{- else }}
- apiGroups: [cluster.open-cluster-management.io]
  resources: [placementdecisions]
  verbs: [list, watch]
# Stock's webhook asks for this when a template names an executor.
- apiGroups: [work.open-cluster-management.io]
  resources: [manifestworks]
  verbs: [execute-as]
{{- end }}
{{- end }}

{{- define "addon-deploy.namespaceRules" }}
# An AddOnChart's values and credentials, its stored archive, the records of its releases,
# the copies of pre-delete hooks, and a revision's copies of values.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, delete]
# Lets a cluster that renders charts itself read its own of those Secrets.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [list, watch, create, patch, delete]
{{- end }}

{{- $cluster := print (include "addon-deploy.clusterRules" .) (include "addon-deploy.registrationRules" .) }}
{{- include "pennant.rbac" (dict "root" . "cluster" $cluster "namespace" (include "addon-deploy.namespaceRules" .)) }}
