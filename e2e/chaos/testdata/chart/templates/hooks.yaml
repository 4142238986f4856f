{{- range $name, $events := dict "before" "pre-install,pre-upgrade" "after" "post-install,post-upgrade" "bye" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  annotations:
    helm.sh/hook: {{ $events }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: hook, image: {{ quote $.Values.hookImage }}}]
{{- end }}
