{{- define "cluster-identity.clusterRules" }}
{{- /* Run outside the managed cluster, it has no business with the one that hosts it. */}}
{{- if not .Values.managedKubeconfigSecret }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
- apiGroups: [cluster.open-cluster-management.io]
  resources: [clusterclaims]
  verbs: [list, watch]
# Its UID tells this cluster from a copy.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
# An add-on's credentials go into whichever namespace it runs in.
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch, create, patch, delete]
# They stay for as long as the add-on's objects do.
- apiGroups: [work.open-cluster-management.io]
  resources: [appliedmanifestworks]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- define "cluster-identity.namespaceRules" }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: {{ list "pennant-identity" .Values.hubKubeconfigSecret .Values.joinTokenSecret | toJson }}
  verbs: [get, list, watch, patch]
# RBAC cannot narrow a create to one name.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
{{- end }}

{{- if include "pennant.standaloneOnly" . }}
{{- include "pennant.rbac" (dict "root" . "cluster" (include "cluster-identity.clusterRules" .) "namespace" (include "cluster-identity.namespaceRules" .)) }}
{{- end }}
