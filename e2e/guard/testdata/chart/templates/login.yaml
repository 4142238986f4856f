{{- $name := printf "%s-login" .Release.Name }}
{{- $password := dig "data" "password" (randAlphaNum 24 | b64enc) (lookup "v1" "Secret" .Release.Namespace $name) }}
{{- $authority := genCA "shop" 365 }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  password: {{ $password }}
stringData:
  ca.crt: {{ $authority.Cert | quote }}
  issued: {{ now | quote }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-db
spec:
  serviceName: db
  selector:
    matchLabels: {app: {{ .Release.Name }}-db}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}-db}
      annotations:
        checksum/password: {{ sha256sum $password | quote }}
    spec:
      containers:
        - name: db
          image: {{ .Values.image }}
