{{- define "clusterset-member.namespaceRules" }}
- apiGroups: [multicluster.crd.antrea.io]
  resources: [clustersets]
  verbs: [list, watch, patch]
- apiGroups: [multicluster.crd.antrea.io]
  resources: [clustersets/status]
  verbs: [patch]
- apiGroups: [multicluster.crd.antrea.io]
  resources: [clusterclaims]
  verbs: [list, watch]
# The leaders' tokens.
- apiGroups: [""]
  resources: [secrets]
  {{- with include "clusterset-member.secrets" . }}
  resourceNames: {{ splitList "," . | toJson }}
  {{- end }}
  verbs: [list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}

{{- include "pennant.rbac" (dict "root" . "namespace" (include "clusterset-member.namespaceRules" .)) }}
