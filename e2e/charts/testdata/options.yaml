managedKubeconfigSecret: c1-admin
image:
  registry: mirror.example/
  tag: "1.10"
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullPolicy: Always
imagePullSecrets: [mirror]
extraArgs: ["--log-level=debug", "{{ not a template }}: #"]
extraEnv: [{name: NO_PROXY, value: "*.example, 10.0.0.0/8"}]
extraVolumes: [{name: ca, configMap: {name: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /etc/ssl/certs}]
podAnnotations: {note: "yes"}
podLabels: {team: fleet, app.kubernetes.io/name: ignored}
priorityClassName: system-cluster-critical
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity: {podAntiAffinity: {}}
hostAliases: [{ip: 192.0.2.1, hostnames: [hub.example]}]
topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
podDisruptionBudget: {enabled: true, maxUnavailable: 50%}
autoscaling: {enabled: true, minReplicas: 2, maxReplicas: 6}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
  egress: [{ports: [{port: 443}]}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
otlp: {endpoint: "https://collector.example:4318", protocol: grpc, sampleRatio: 0.25, headersSecret: otlp}
