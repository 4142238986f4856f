{{- define "work-status.clusterRules" }}
{{- /* Run outside the managed cluster, it has no business with the one that hosts it. */}}
{{- if not .Values.managedKubeconfigSecret }}
{{- range .Values.readableResources }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources }}
  verbs: [get, list, watch]
{{- end }}
{{- /* To start watching a custom resource as soon as its definition arrives. */}}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [watch]
{{- end }}
{{- end }}

{{- include "pennant.rbac" (dict "root" . "cluster" (include "work-status.clusterRules" .)) }}
