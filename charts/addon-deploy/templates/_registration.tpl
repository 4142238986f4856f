{{/* The rights that --registration needs across the hub. */}}
{{- define "addon-deploy.registrationRules" }}
{{- if .Values.registration.enabled }}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [list, watch, create, patch, delete]
{{- with .Values.registration.roles }}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, clusterroles]
  {{- if not (has "*" .) }}
  resourceNames: {{ toJson . }}
  {{- end }}
  verbs: [bind]
{{- end }}
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests]
  verbs: [list, watch]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests/approval]
  verbs: [update]
{{- /* Standalone, agents reach the hub's API server with tokens. */}}
{{- if eq (include "pennant.mode" .) "beside-ocm" }}
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: [kubernetes.io/kube-apiserver-client]
  verbs: [approve]
{{- end }}
{{- with .Values.registration.signers }}
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests/status]
  verbs: [patch]
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: {{ toJson . }}
  verbs: [approve, sign]
{{- end }}
{{- end }}
{{- end }}
