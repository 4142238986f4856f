# Every service chart imports these defaults. Packaging also appends them to its
# values.yaml, for `helm show values`, so the two must not share a key.
exports:
  service:
    image:
      # The image is <registry>/<service>. Default: global.imageRegistry, else
      # the registry that the chart was packaged for.
      registry: ""
      # Default: the chart's appVersion.
      tag: ""
      # sha256:..., to pin the image whatever its tag points to.
      digest: ""
      pullPolicy: IfNotPresent
    # Names of Secrets. Default: global.imagePullSecrets.
    imagePullSecrets: []

    # Unset, a new Deployment has one replica and Helm never touches the count.
    # Set, it applies on install and whenever you change it.
    # replicas: 2

    # Leaves the service running when it leaves this release, so that another can take it over.
    keep: false

    extraArgs: []
    extraEnv: []
    extraVolumes: []
    extraVolumeMounts: []

    podAnnotations: {}
    podLabels: {}
    priorityClassName: ""
    nodeSelector: {}
    tolerations: []
    affinity: {}
    # A constraint with no labelSelector selects this service's pods.
    topologySpreadConstraints: []

    podDisruptionBudget:
      enabled: false
      maxUnavailable: 1

    autoscaling:
      enabled: false
      minReplicas: 1
      maxReplicas: 4
      targetCPUUtilizationPercentage: 80

    networkPolicy:
      enabled: false
      # Peers that may reach the metrics port. Empty: nobody.
      metricsFrom: []
      # Egress rules. Empty: egress is not restricted.
      egress: []

    serviceMonitor:
      enabled: false
      interval: 30s
      labels: {}

    otlp:
      # The collector's URL. Empty: tracing is off.
      endpoint: ""
      # http/protobuf or grpc.
      protocol: http/protobuf
      # The share of traces to keep. Use one value for the whole fleet.
      sampleRatio: 1
      # A Secret whose key "headers" holds OTEL_EXPORTER_OTLP_HEADERS.
      headersSecret: ""
