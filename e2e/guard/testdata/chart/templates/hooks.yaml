{{- range $event := list "pre-install" "post-install" "pre-upgrade" "post-upgrade" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ $event }}
  annotations:
    helm.sh/hook: {{ $event }}
    {{- if eq $event "pre-install" }}
    simulator.pennant.dev/state: {{ $.Values.prepare | quote }}
    {{- end }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: hook
          image: {{ $.Values.image }}
{{- end }}
