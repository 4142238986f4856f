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

{{/*
Says why a cluster-scoped object that others may own must be left alone, or
nothing if it is absent or still this release's. Takes root, apiVersion, kind and name.
*/}}
{{- define "pennant.whyForeign" -}}
{{- with lookup .apiVersion .kind "" .name }}
{{- $annotations := .metadata.annotations | default dict }}
{{- $release := printf "%s/%s" (get $annotations "meta.helm.sh/release-namespace") (get $annotations "meta.helm.sh/release-name") }}
{{- /* An operator that overwrites an object keeps Helm's annotations, but becomes a manager of its versions. */}}
{{- $managers := list }}
{{- range .metadata.managedFields }}
{{- if and (hasKey (dig "fieldsV1" "f:spec" dict .) "f:versions") (not (contains "helm" .manager)) }}
{{- $managers = append $managers .manager }}
{{- end }}
{{- end }}
{{- if eq $release "/" }}
{{- "it was not installed by Helm" }}
{{- else if ne $release (printf "%s/%s" $.root.Release.Namespace $.root.Release.Name) }}
{{- printf "it belongs to the release %s" $release }}
{{- else if $managers }}
{{- printf "%s has taken it over" (first $managers) }}
{{- end }}
{{- end }}
{{- end }}
