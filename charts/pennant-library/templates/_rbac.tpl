{{/*
A service's ServiceAccount and rights. Takes a dict of:
  root       the chart's context
  cluster    rules for the whole cluster, as YAML text (optional)
  namespace  rules for the service's own namespace, as YAML text (optional)
The rights to the shard Leases, which every service needs, are added here.
*/}}
{{- define "pennant.rbac" -}}
{{- $root := .root }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "pennant.metadata" $root | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "pennant.metadata" $root | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
  {{- with trim (.namespace | default "") }}
  {{- nindent 2 . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "pennant.metadata" $root | nindent 2 }}
{{ include "pennant.binding" (dict "root" $root "kind" "Role" "name" $root.Chart.Name) }}
{{- with trim (.cluster | default "") }}
{{- $name := include "pennant.clusterScopedName" $root }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  {{- include "pennant.marks" $root | nindent 2 }}
rules:
  {{- nindent 2 . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  {{- include "pennant.marks" $root | nindent 2 }}
{{ include "pennant.binding" (dict "root" $root "kind" "ClusterRole" "name" $name) }}
{{- end }}
{{- end }}

{{- define "pennant.binding" -}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .root.Chart.Name }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
