{{- define "work-status.clusterRules" }}
{{- /* Run outside the managed cluster, it has no business with the one that hosts it. */}}
{{- if not .Values.managedKubeconfigSecret }}
{{- range .Values.readableResources }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources }}
{{- /* "*" covers subresources, where get is enough to run commands in pods. Without get, an object is read by a list. */}}
{{- if and (has "*" .resources) (or (has "*" .apiGroups) (has "" .apiGroups)) }}
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps, endpoints, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, resourcequotas, secrets, serviceaccounts, services]
  verbs: [get]
{{- if has "*" .apiGroups }}
- apiGroups: [admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io, apps, autoscaling, batch, coordination.k8s.io, networking.k8s.io, policy, rbac.authorization.k8s.io, scheduling.k8s.io, storage.k8s.io]
  resources: ["*"]
  verbs: [get]
{{- end }}
{{- else }}
  verbs: [get, list, watch]
{{- end }}
{{- end }}
{{- /* To start watching a custom resource as soon as its definition arrives. */}}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [watch]
{{- end }}
{{- end }}

{{- include "pennant.rbac" (dict "root" . "cluster" (include "work-status.clusterRules" .)) }}
