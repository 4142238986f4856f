{{/* For a service that stock OCM has its own of. Beside stock, an umbrella leaves it out, and a release of its own is refused. */}}
{{- define "pennant.standaloneOnly" -}}
{{- if eq (include "pennant.mode" .) "standalone" }}
{{- true }}
{{- else if .Chart.IsRoot }}
{{- fail (printf "%s: do not install it with mode=beside-ocm, where Open Cluster Management registers clusters" .Chart.Name) }}
{{- end }}
{{- end }}

{{/* Whether the cluster has ValidatingAdmissionPolicy. */}}
{{- define "pennant.hasPolicies" -}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}true{{ end }}
{{- end }}

{{/* An admission policy and its binding. Takes root, name, actions, and spec as YAML text. */}}
{{- define "pennant.policy" }}
{{- $name := printf "%s.%s.pennant.dev" .name .root.Release.Namespace }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  {{- include "pennant.marks" .root | nindent 2 }}
spec:
  failurePolicy: Fail
  {{- trim .spec | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  {{- include "pennant.marks" .root | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: {{ toJson .actions }}
{{- end }}
