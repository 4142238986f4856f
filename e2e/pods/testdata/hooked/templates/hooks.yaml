{{- /* Each Job creates a ConfigMap, and so fails if it runs twice or lacks its role. */}}
{{- $events := list "pre-install" "post-install" "pre-upgrade" "post-upgrade" "pre-delete" }}
{{- $support := dict "name" "hook" "annotations" (dict "helm.sh/hook" (join "," $events) "helm.sh/hook-delete-policy" "hook-succeeded") }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $support }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $support }}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $support }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hook}
subjects: [{kind: ServiceAccount, name: hook, namespace: {{ .Release.Namespace }}}]
{{- range $events }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ . }}
  annotations: {helm.sh/hook: {{ . }}}
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
    spec:
      serviceAccountName: hook
      restartPolicy: Never
      containers: [{name: hook, image: "localhost/pennant/probe:test", args: [record, ran-{{ . }}-{{ $.Release.Revision }}]}]
{{- end }}
