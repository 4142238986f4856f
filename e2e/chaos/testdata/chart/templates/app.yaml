{{- $secret := print .Release.Name "-password" }}
{{- $word := dig "data" "word" "" (lookup "v1" "Secret" .Release.Namespace $secret) | b64dec | default (randAlphaNum 24) }}
apiVersion: v1
kind: Secret
metadata: {name: {{ $secret }}}
data: {word: {{ b64enc $word | quote }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {setting: {{ quote .Values.setting }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-agent
  annotations: {example.com/serves: {{ quote .Values.serves }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {checksum: {{ sha256sum $word | quote }}}
    spec: {containers: [{name: agent, image: {{ quote .Values.image }}}]}
{{- if .Values.large }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-ballast}
data: {ballast: {{ repeat 20000 "x" }}}
{{- end }}
