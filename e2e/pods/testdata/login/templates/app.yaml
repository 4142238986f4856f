{{- /* The password lasts by lookup, and the pods restart if it changes. */}}
{{- $word := dig "data" "word" (randAlphaNum 24 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {word: {{ $word }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: login}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: login}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: login}
      annotations: {checksum: {{ sha256sum $word | quote }}}
    spec:
      containers: [{name: login, image: "localhost/pennant/probe:test", args: [serve]}]
