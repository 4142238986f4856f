{{/* The services share one schema, so the values that only some of them take are checked here. */}}
{{- define "pennant.refuseOthersValues" -}}
{{- $agents := list "addon-lease" "work-status" "work-apply" "chart-release" }}
{{- $takers := dict
  "mode" (concat $agents (list "addon-deploy" "addon-healthcheck" "addon-rollout"))
  "clusterName" $agents
  "hubKubeconfigSecret" $agents
  "managedKubeconfigSecret" $agents
  "registration" (list "addon-deploy")
  "readableResources" (list "work-status")
  "tokenSecrets" (list "clusterset-member")
  "joinToken" (list "cluster-identity")
  "joinTokenSecret" (list "cluster-identity")
}}
{{- range $value := list "mode" "clusterName" "hubKubeconfigSecret" "managedKubeconfigSecret" }}
{{- $_ := set $takers $value (append (get $takers $value) "cluster-identity") }}
{{- end }}
{{- $_ := set $takers "mode" (append $takers.mode "cluster-register") }}
{{- range $value, $services := $takers }}
{{- if and (hasKey $.Values $value) (not (has $.Chart.Name $services)) }}
{{- fail (printf "%s: remove the value %s, which is only for %s" $.Chart.Name $value (join ", " $services)) }}
{{- end }}
{{- end }}
{{- end }}

{{/* The service's mode, or nothing if it has none. */}}
{{- define "pennant.mode" -}}
{{- if hasKey .Values "mode" }}
{{- .Values.mode | default (.Values.global).mode | required (printf "%s: set %s to standalone, or to beside-ocm where Open Cluster Management's own controllers run" .Chart.Name (ternary "mode" "global.mode" .Chart.IsRoot)) }}
{{- end }}
{{- end }}

{{/* The managed cluster's name, or nothing if the service is no agent. */}}
{{- define "pennant.clusterName" -}}
{{- if hasKey .Values "clusterName" }}
{{- .Values.clusterName | default (.Values.global).clusterName | required (printf "%s: set %s to this cluster's name on the hub" .Chart.Name (ternary "clusterName" "global.clusterName" .Chart.IsRoot)) }}
{{- end }}
{{- end }}

{{- define "pennant.image" -}}
{{- $image := .Values.image }}
{{- $registry := $image.registry | default (.Values.global).imageRegistry | default (index .Chart.Annotations "pennant.dev/image-registry") | default "localhost/pennant" }}
{{- printf "%s/%s:%s" (trimSuffix "/" $registry) .Chart.Name ($image.tag | default .Chart.AppVersion) }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* 90% of a memory quantity, in bytes. The rest is for what Go's collector does not count. */}}
{{- define "pennant.goMemoryLimit" -}}
{{- $bytes := . }}
{{- if kindIs "string" . }}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $number := regexFind "^[0-9.]+" . }}
{{- $bytes = mulf $number (get $units (trimPrefix $number .)) }}
{{- end }}
{{- mulf $bytes 0.9 | int64 }}
{{- end }}

{{/*
The replica count to render, or nothing to leave it to others. While the value
stays the same, the live count wins, so that an upgrade does not undo a scale.
*/}}
{{- define "pennant.replicas" -}}
{{- if and (not .Values.autoscaling.enabled) (not (kindIs "invalid" .Values.replicas)) }}
{{- $wanted := .Values.replicas | int | toString }}
{{- $live := lookup "apps/v1" "Deployment" .Release.Namespace .Chart.Name }}
{{- if eq (dig "metadata" "annotations" "pennant.dev/chart-replicas" "" $live) $wanted }}
{{- $live.spec.replicas }}
{{- else }}
{{- $wanted }}
{{- end }}
{{- end }}
{{- end }}
