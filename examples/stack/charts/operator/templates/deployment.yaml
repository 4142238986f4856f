apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: operator
          image: {{ .Values.image }}
          command: [sleep, infinity]
          env:
            - {name: LOG_LEVEL, value: {{ quote .Values.logLevel }}}
            - {name: REGION, value: {{ quote .Values.region }}}
