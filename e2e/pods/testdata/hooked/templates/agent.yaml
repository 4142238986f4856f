apiVersion: apps/v1
kind: Deployment
metadata: {name: agent}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: hooked}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hooked}
      annotations: {revision: "{{ .Release.Revision }}"}
    spec:
      containers: [{name: agent, image: "localhost/pennant/probe:test", args: [serve]}]
