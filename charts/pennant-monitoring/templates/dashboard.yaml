{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge (include "pennant.metadata" . | fromYaml) (pick .Values.dashboard "labels") | toYaml | nindent 2 }}
data:
  pennant.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
