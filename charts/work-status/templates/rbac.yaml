{{- define "work-status.clusterRules" }}
{{- /* Run outside the managed cluster, it has no business with the one that hosts it. */}}
{{- if not .Values.managedKubeconfigSecret }}
{{- range .Values.readableResources }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources }}
  verbs: [get, list, watch]
{{- end }}
{{- end }}
{{- end }}

{{- include "pennant.rbac" (dict "root" . "cluster" (include "work-status.clusterRules" .)) }}
