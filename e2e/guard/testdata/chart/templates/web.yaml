apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations:
        release: "{{ .Release.Service }} {{ .Release.Revision }} {{ .Release.IsInstall }}"
        capabilities: "{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "policy/v1" }}"
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
          args:
            - --cluster={{ .Values.clusterName }}
            - |
              a script that ends the file
