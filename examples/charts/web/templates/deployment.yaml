apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  progressDeadlineSeconds: {{ if .Values.simulate }}3{{ else }}600{{ end }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      {{- with .Values.simulate }}
      annotations: {simulator.pennant.dev/fault: {{ quote . }}}
      {{- end }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: {{ quote .Values.image }}
          command: [sh, -c, 'echo "$GREETING" >/tmp/index.html && httpd -f -p 8080 -h /tmp']
          env:
            - {name: GREETING, value: {{ quote .Values.greeting }}}
