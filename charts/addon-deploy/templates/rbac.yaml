{{- define "addon-deploy.clusterRules" }}
- apiGroups: [addon.open-cluster-management.io]
  resources: [managedclusteraddons]
  verbs: [get, list, watch, patch]
- apiGroups: [addon.open-cluster-management.io]
  resources: [clustermanagementaddons, addontemplates, addondeploymentconfigs]
  verbs: [list, watch]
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
- apiGroups: [work.open-cluster-management.io]
  resources: [manifestworks]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [pennant.dev]
  resources: [addoncharts]
  verbs: [get, list, watch]
- apiGroups: [pennant.dev]
  resources: [addoncharts/status]
  verbs: [patch]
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
# An AddOnChart's values and credentials, its stored archive, and the records of its releases.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch]
{{- end }}

{{- $cluster := print (include "addon-deploy.clusterRules" .) (include "addon-deploy.registrationRules" .) }}
{{- include "pennant.rbac" (dict "root" . "cluster" $cluster "namespace" (include "addon-deploy.namespaceRules" .)) }}
