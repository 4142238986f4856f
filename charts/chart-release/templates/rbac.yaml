{{- define "chart-release.clusterRules" }}
{{- /* Run outside the managed cluster, it has no business with the one that hosts it. */}}
{{- if not .Values.managedKubeconfigSecret }}
# A chart may hold any object, roles included, so this amounts to cluster-admin.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, clusterroles]
  verbs: [bind, escalate]
# For a release's serviceAccountName.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [impersonate]
{{- end }}
{{- end }}

{{- define "chart-release.namespaceRules" }}
# Each release's state, its rendered revisions, and the copy of its chart.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, create, update, delete]
{{- end }}

{{- include "pennant.rbac" (dict "root" . "cluster" (include "chart-release.clusterRules" .) "namespace" (include "chart-release.namespaceRules" .)) }}
{{- if and (eq (include "pennant.mode" .) "beside-ocm") (not .Values.managedKubeconfigSecret) }}
---
# The klusterlet's work agent may apply only the kinds that such roles list.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "pennant.clusterScopedName" . }}:work-agent
  {{- $marks := include "pennant.marks" . | fromYaml }}
  {{- merge $marks (dict "labels" (dict "open-cluster-management.io/aggregate-to-work" "true")) | toYaml | nindent 2 }}
rules:
  - apiGroups: [pennant.dev]
    resources: [chartreleases]
    verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
