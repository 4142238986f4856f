{{- /* It reads no work and no Secret, nor the charts, templates and revisions that may hold values. */}}
{{- define "tenancy.viewer" }}
- apiGroups: [cluster.open-cluster-management.io]
  resources: [managedclusters]
  verbs: [get, list, watch]
- apiGroups: [addon.open-cluster-management.io]
  resources: [clustermanagementaddons, managedclusteraddons]
  verbs: [get, list, watch]
- apiGroups: [pennant.dev]
  resources: [addonrollouts, addonledgers, addonapprovals]
  verbs: [get, list, watch]
# Heartbeats, and which services run.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch]
{{- end }}

{{- /* Takes the names of addOns and configs. Without them, the rules are for all. */}}
{{- define "tenancy.owner" }}
{{- include "tenancy.viewer" . }}
{{- range $rule := list
  (list "addon.open-cluster-management.io" (list "clustermanagementaddons" "managedclusteraddons") .addOns)
  (list "pennant.dev" (list "addonrollouts") .addOns)
  (list "addon.open-cluster-management.io" (list "addontemplates") .configs)
  (list "pennant.dev" (list "addoncharts") .configs) }}
- apiGroups: [{{ index $rule 0 }}]
  resources: {{ index $rule 1 | toJson }}
  {{- with index $rule 2 }}
  resourceNames: {{ toJson . }}
  {{- end }}
  verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
{{- end }}

{{- define "tenancy.approver" }}
{{- include "tenancy.viewer" . }}
- apiGroups: [pennant.dev]
  resources: [addonapprovals]
  verbs: [create, update, patch]
{{- end }}

{{- define "tenancy.team" }}
{{- $configs := .configs | default .addOns }}
{{- include "tenancy.owner" (dict "addOns" .addOns "configs" $configs) }}
- apiGroups: [pennant.dev, addon.open-cluster-management.io]
  resources: [addoncharts, addontemplates]
  resourceNames: {{ toJson $configs }}
  verbs: [use]
{{- with .serviceAccounts }}
- apiGroups: [work.open-cluster-management.io]
  resources: [manifestworks]
  resourceNames:
    {{- range . }}
    - {{ print "system:serviceaccount:" (replace "/" ":" .) | quote }}
    {{- end }}
  verbs: [execute-as]
{{- end }}
{{- end }}

{{- define "tenancy.teamValues" }}
- apiGroups: [""]
  resources: [secrets, configmaps]
  resourceNames: {{ toJson . }}
  verbs: [get, create, update, patch, delete]
{{- end }}

{{- /* Takes root, name, rules as YAML text, and optionally namespace and subjects. */}}
{{- define "tenancy.role" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := merge (pick . "name" "namespace") (include "pennant.marks" .root | fromYaml) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- trim .rules | nindent 2 }}
{{- with .subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $.name }}}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- range $name, $rules := dict "viewer" "viewer" "addon-owner" "owner" "approver" "approver" }}
{{- include "tenancy.role" (dict "root" $ "name" (printf "pennant:%s:%s" $.Release.Namespace $name) "rules" (include (print "tenancy." $rules) dict)) }}
{{- end }}
{{- range $name, $team := .Values.teams }}
{{- $role := dict "root" $ "name" (printf "pennant:%s:team:%s" $.Release.Namespace $name) "subjects" $team.subjects }}
{{- include "tenancy.role" (merge (dict "rules" (include "tenancy.team" $team)) $role) }}
{{- with $team.secrets }}
{{- include "tenancy.role" (merge (dict "rules" (include "tenancy.teamValues" .) "namespace" (include "tenancy.namespace" $)) $role) }}
{{- end }}
{{- end }}
