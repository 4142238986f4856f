{{/* Everything that runs a service, apart from its rights. */}}
{{- define "pennant.service" -}}
{{- include "pennant.refuseOthersValues" . }}
{{- include "pennant.deployment" . }}
{{- if .Values.podDisruptionBudget.enabled }}{{ include "pennant.podDisruptionBudget" . }}{{ end }}
{{- if .Values.autoscaling.enabled }}{{ include "pennant.autoscaler" . }}{{ end }}
{{- if .Values.networkPolicy.enabled }}{{ include "pennant.networkPolicy" . }}{{ end }}
{{- if .Values.serviceMonitor.enabled }}{{ include "pennant.serviceMonitor" . }}{{ end }}
{{- end }}

{{- define "pennant.podDisruptionBudget" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "pennant.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  # An agent is unready while its hub is down, which must not block a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "pennant.selector" . | nindent 6 }}
{{- end }}

{{- define "pennant.autoscaler" }}
{{- $autoscaling := .Values.autoscaling }}
{{- if gt (int $autoscaling.minReplicas) (int $autoscaling.maxReplicas) }}
{{- fail (printf "%s: autoscaling.minReplicas is above autoscaling.maxReplicas" .Chart.Name) }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "pennant.metadata" . | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ .Chart.Name }}
  minReplicas: {{ $autoscaling.minReplicas }}
  maxReplicas: {{ $autoscaling.maxReplicas }}
  metrics:
    {{- if $autoscaling.targetQueueDepth }}
    - type: Pods
      pods:
        metric:
          name: workqueue_depth
        target:
          type: AverageValue
          averageValue: {{ int $autoscaling.targetQueueDepth | quote }}
    {{- else }}
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: {{ $autoscaling.targetCPUUtilizationPercentage }}
    {{- end }}
{{- end }}

{{- define "pennant.networkPolicy" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "pennant.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "pennant.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  {{- with .Values.networkPolicy.metricsFrom }}
  ingress:
    - ports:
        - port: http
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "pennant.serviceMonitor" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "pennant.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # An unready replica's metrics say why it is unready.
  publishNotReadyAddresses: true
  selector:
    {{- include "pennant.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (include "pennant.metadata" . | fromYaml) (pick .Values.serviceMonitor "labels") | toYaml | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "pennant.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      # Keeps the "service" label that the alert rules select on.
      honorLabels: true
{{- end }}
