{{- define "pennant.container" -}}
{{- $args := list }}
{{- with include "pennant.mode" . }}{{ $args = append $args (print "--mode=" .) }}{{ end }}
{{- with include "pennant.clusterName" . }}{{ $args = append $args (print "--cluster-name=" .) }}{{ end }}
{{- if (.Values.registration).enabled }}{{ $args = append $args "--registration" }}{{ end }}
{{- $mounts := .Values.extraVolumeMounts | default list }}
{{- range $name, $_ := include "pennant.kubeconfigs" . | fromYaml }}
{{- /* Whole directories, because the kubelet does not refresh a subPath when its Secret changes. */}}
{{- $mounts = append $mounts (dict "name" $name "mountPath" (print "/etc/pennant/" $name) "readOnly" true) }}
{{- $args = append $args (printf "--%s=/etc/pennant/%s/kubeconfig" $name $name) }}
{{- end -}}
name: {{ .Chart.Name }}
image: {{ include "pennant.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- with concat $args (.Values.extraArgs | default list) }}
args:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- $env := .Values.extraEnv | default list }}
{{- $defaults := include "pennant.env" . | fromYaml }}
{{- range $env }}{{ $defaults = omit $defaults .name }}{{ end }}
{{- range $name, $source := $defaults }}{{ $env = append $env (set $source "name" $name) }}{{ end }}
{{- with $env }}
env:
  {{- toYaml . | nindent 2 }}
{{- end }}
ports:
  - name: http
    containerPort: 8080
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 5
{{- with .Values.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- with $mounts }}
volumeMounts:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The chart's own variables, by name. One of the same name in extraEnv replaces each. */}}
{{- define "pennant.env" -}}
{{- with ((.Values.resources).limits).memory }}
GOMEMLIMIT: {value: {{ include "pennant.goMemoryLimit" . | quote }}}
{{- end }}
{{- with .Values.otlp }}
{{- if .endpoint }}
OTEL_EXPORTER_OTLP_ENDPOINT: {value: {{ quote .endpoint }}}
OTEL_EXPORTER_OTLP_PROTOCOL: {value: {{ quote .protocol }}}
OTEL_TRACES_SAMPLER: {value: traceidratio}
OTEL_TRACES_SAMPLER_ARG: {value: {{ quote .sampleRatio }}}
{{- with .headersSecret }}
OTEL_EXPORTER_OTLP_HEADERS: {valueFrom: {secretKeyRef: {name: {{ quote . }}, key: headers}}}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
