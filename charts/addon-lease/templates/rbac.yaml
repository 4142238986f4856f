{{- define "addon-lease.clusterRules" }}
# An add-on may keep its Lease in any namespace. Hosted add-ons keep theirs on this cluster too.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch]
{{- end }}

{{- include "pennant.rbac" (dict "root" . "cluster" (include "addon-lease.clusterRules" .)) }}
