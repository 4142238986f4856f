{{- if include "pennant.standaloneOnly" . }}
{{- /* It writes the hub's Secret, so it must start without it. */}}
{{- $values := omit .Values "hubKubeconfigSecret" }}
{{- $args := list (print "--hub-kubeconfig-secret=" .Values.hubKubeconfigSecret) (print "--join-token-secret=" .Values.joinTokenSecret) }}
{{- $_ := set $values "extraArgs" (concat $args (.Values.extraArgs | default list)) }}
{{ include "pennant.service" (dict "Values" $values "Chart" .Chart "Release" .Release) }}
{{- with .Values.joinToken }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Values.joinTokenSecret | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- include "pennant.marks" $ | nindent 2 }}
data:
  token: {{ b64enc . }}
{{- end }}
{{- end }}
