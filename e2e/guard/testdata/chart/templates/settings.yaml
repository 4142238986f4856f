apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  edition: {{ .Values.edition | quote }}
