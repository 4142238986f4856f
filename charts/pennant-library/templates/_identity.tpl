{{/*
Objects are named after the service, never the release, and pods carry nothing
of the release or chart. A service can so move between releases with no restart.
*/}}
{{- define "pennant.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/part-of: pennant
{{- end }}

{{- define "pennant.labels" -}}
{{ include "pennant.selector" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." }}
{{- end }}

{{/* The metadata of a namespaced object. */}}
{{- define "pennant.metadata" -}}
name: {{ .Chart.Name }}
namespace: {{ .Release.Namespace | quote }}
{{ include "pennant.marks" . }}
{{- end }}

{{/* The labels and annotations of every object. */}}
{{- define "pennant.marks" -}}
labels:
  {{- include "pennant.labels" . | nindent 2 }}
{{- if .Values.keep }}
annotations:
  helm.sh/resource-policy: keep
{{- end }}
{{- end }}

{{/* Cluster-scoped names hold the namespace: one cluster can host the agents of many. */}}
{{- define "pennant.clusterScopedName" -}}
pennant:{{ .Release.Namespace }}:{{ .Chart.Name }}
{{- end }}
