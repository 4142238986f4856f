{{- $values := deepCopy .Values }}
{{- with include "clusterset-member.secrets" . }}
{{- $_ := set $values "extraArgs" (prepend ($values.extraArgs | default list) (print "--token-secrets=" .)) }}
{{- end }}
{{ include "pennant.service" (dict "Values" $values "Chart" .Chart "Release" .Release) }}
