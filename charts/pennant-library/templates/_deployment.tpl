{{- define "pennant.deployment" -}}
{{- $replicas := include "pennant.replicas" . }}
{{- $metadata := include "pennant.metadata" . | fromYaml }}
{{- if $replicas }}
{{- $metadata = merge $metadata (dict "annotations" (dict "pennant.dev/chart-replicas" (.Values.replicas | int | toString))) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- with $replicas }}
  replicas: {{ . }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "pennant.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "pennant.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "pennant.pod" . | nindent 6 }}
{{- end }}

{{- define "pennant.pod" -}}
serviceAccountName: {{ .Chart.Name }}
enableServiceLinks: false
terminationGracePeriodSeconds: 30
# The image names its own user, which leaves OpenShift free to assign one.
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
containers:
  - {{ include "pennant.container" . | indent 4 | trim }}
{{- $volumes := .Values.extraVolumes | default list }}
{{- range $name, $secret := include "pennant.kubeconfigs" . | fromYaml }}
{{- $volumes = append $volumes (dict "name" $name "secret" (dict "secretName" $secret)) }}
{{- end }}
{{- with $volumes }}
volumes:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.imagePullSecrets | default (.Values.global).imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" "hostAliases" }}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.topologySpreadConstraints }}
topologySpreadConstraints:
  {{- $own := dict "labelSelector" (dict "matchLabels" (include "pennant.selector" $ | fromYaml)) }}
  {{- range . }}
  - {{ ternary . (merge (deepCopy .) $own) (hasKey . "labelSelector") | toJson }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The kubeconfig Secrets of an agent, by the name of the flag that reads each. */}}
{{- define "pennant.kubeconfigs" -}}
{{- with .Values.hubKubeconfigSecret }}
hub-kubeconfig: {{ quote . }}
{{- end }}
{{- with .Values.managedKubeconfigSecret }}
managed-kubeconfig: {{ quote . }}
{{- end }}
{{- end }}
