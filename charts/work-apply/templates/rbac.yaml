{{- define "work-apply.clusterRules" }}
{{- /* Run outside the managed cluster, it has no business with the one that hosts it. */}}
{{- if not .Values.managedKubeconfigSecret }}
# A work may hold any object, roles included, so this amounts to cluster-admin.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, clusterroles]
  verbs: [bind, escalate]
# Checks that a work's executor could grant the roles in it.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [impersonate]
{{- end }}
{{- end }}

{{- if include "work-apply.installed" . }}
{{- include "pennant.rbac" (dict "root" . "cluster" (include "work-apply.clusterRules" .)) }}
{{- end }}
