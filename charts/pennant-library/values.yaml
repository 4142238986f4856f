# Every service chart imports these defaults. Packaging also appends them to its
# values.yaml, for `helm show values`, so the two must not share a key.
exports:
  service:
    image:
      # The image is <registry>/<service>. Default: global.imageRegistry, else
      # the registry that the chart was packaged for.
      registry: ""
      # Default: the chart's appVersion. It is a string, so quote "1.10" or use --set-string.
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

    # Flags, such as --log-level=debug.
    extraArgs: []
    # Variables, as in a pod. One replaces the chart's own of the same name.
    extraEnv: []
    # As in a pod. The root filesystem is read-only.
    extraVolumes: []
    extraVolumeMounts: []

    podAnnotations: {}
    podLabels: {}
    priorityClassName: ""
    nodeSelector: {}
    tolerations: []
    affinity: {}
    # For a hub whose name no DNS resolves. Beside stock OCM, copy the Klusterlet's hubApiServerHostAlias.
    hostAliases: []
    # A constraint with no labelSelector selects this service's pods.
    topologySpreadConstraints: []

    podDisruptionBudget:
      enabled: false
      # A number or a percentage.
      maxUnavailable: 1

    # A HorizontalPodAutoscaler. With it, replicas is ignored.
    autoscaling:
      enabled: false
      minReplicas: 1
      maxReplicas: 4
      # Of the CPU request.
      targetCPUUtilizationPercentage: 80
      # If above 0, it scales on the keys that wait in each replica's queues, and not on CPU.
      # An adapter must serve the pods' workqueue_depth, summed, as a custom metric.
      targetQueueDepth: 0

    # A NetworkPolicy that refuses all ingress but that of metricsFrom.
    networkPolicy:
      enabled: false
      # Peers that may reach the metrics port. Empty: nobody.
      metricsFrom: []
      # Egress rules. Empty: egress is not restricted. Allow DNS, each API server, your
      # collector, and for addon-deploy the sources of charts.
      egress: []

    # A ServiceMonitor and its headless Service. The job label is the service's name.
    serviceMonitor:
      enabled: false
      interval: 30s
      # For your Prometheus's selector.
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
