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

{{/*
Records which such objects the release renders. Helm deletes an object that an
upgrade no longer renders unless the live one says "keep", which is lost when
somebody replaces it. That upgrade is refused. Takes root, apiVersion, kind and names.
*/}}
{{- define "pennant.guardKept" -}}
{{- $record := printf "%s-%s-kept" .root.Release.Name (lower .kind) }}
{{- $recorded := lookup "v1" "ConfigMap" .root.Release.Namespace $record | dig "data" "names" "" | splitList " " | compact }}
{{- range $name := $recorded }}
{{- $live := lookup $.apiVersion $.kind "" $name }}
{{- if and $live (not (has $name $.names)) (ne (dig "metadata" "annotations" "helm.sh/resource-policy" "" $live) "keep") }}
{{- fail (printf "%s %s has been replaced, and this upgrade would delete it. First run: kubectl annotate %s %s helm.sh/resource-policy=keep" $.kind $name (lower $.kind) $name) }}
{{- end }}
{{- end }}
{{- with .names }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $record }}
  namespace: {{ $.root.Release.Namespace | quote }}
  labels:
    {{- include "pennant.labels" $.root | nindent 4 }}
data:
  names: {{ join " " . }}
{{- end }}
{{- end }}
