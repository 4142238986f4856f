{{- /* A watch that is open outlives its right, so a cluster that is cut off would still see new works. */}}
{{- define "cluster-register.cutOff" }}
matchConstraints:
  namespaceSelector:
    matchLabels: {pennant.dev/cut-off: "true"}
  resourceRules:
    - {apiGroups: [work.open-cluster-management.io], apiVersions: ["*"], resources: [manifestworks], operations: [CREATE, UPDATE]}
validations:
  - expression: oldObject != null && object.?spec == oldObject.?spec
    reason: Forbidden
    messageExpression: '"cluster " + request.namespace + " is cut off, so nothing is written for it: see kubectl pennant why " + request.namespace'
{{- end }}

{{- /* Kubernetes would fill such a Secret with a lasting token of the cluster's own account. */}}
{{- define "cluster-register.tokenSecrets" }}
matchConstraints:
  namespaceSelector:
    matchExpressions: [{key: open-cluster-management.io/cluster-name, operator: Exists}]
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}
matchConditions:
  - name: by-an-account-of-the-cluster
    expression: request.userInfo.username.startsWith("system:serviceaccount:" + request.namespace + ":") && request.userInfo.username.endsWith("-agent")
validations:
  - expression: object.?type.orValue("") != "kubernetes.io/service-account-token"
    reason: Forbidden
    message: an add-on's agent may not create a Secret for a ServiceAccount's token
{{- end }}

{{- /* Without this, the right to issue tokens would make cluster-register an administrator of the hub. */}}
{{- define "cluster-register.confinement" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [namespaces, serviceaccounts, serviceaccounts/token, secrets], operations: [CREATE, UPDATE, DELETE]}
    - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [roles, rolebindings, clusterroles, clusterrolebindings], operations: [CREATE, UPDATE, DELETE]}
matchConditions:
  - name: by-cluster-register
    expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ .Chart.Name }}"
variables:
  - name: label
    expression: '"open-cluster-management.io/cluster-name"'
  - name: name
    expression: request.?name.orValue("")
  - name: space
    expression: request.?namespace.orValue("")
  - name: isNamespace
    expression: request.resource.resource == "namespaces"
  - name: inCluster
    expression: >-
      !variables.isNamespace && variables.space != "" && variables.space != "{{ .Release.Namespace }}" &&
      namespaceObject.metadata.?labels[?variables.label].orValue("") == variables.space
validations:
  - expression: >-
      variables.isNamespace
      ? [object, oldObject].all(o, o == null || o.metadata.?labels[?variables.label].orValue("") == variables.name)
      : variables.inCluster ||
        variables.space == "" && variables.name.startsWith("pennant:cluster:") ||
        variables.space == "{{ .Release.Namespace }}" && variables.name.startsWith("pennant-join-") && request.resource.resource != "secrets"
    reason: Forbidden
    message: cluster-register may write only the objects of clusters and of join tokens
  - expression: >-
      variables.inCluster || object == null ||
      (!has(object.roleRef) || object.roleRef.name == variables.name) &&
      (!has(object.rules) || object.rules == null || object.rules.all(rule,
        oldObject != null && has(oldObject.rules) && oldObject.rules != null && rule in oldObject.rules ||
        rule.?apiGroups.orValue([]).all(group, group in ["cluster.open-cluster-management.io", "certificates.k8s.io", "identity.pennant.dev"])))
    reason: Forbidden
    message: cluster-register may not pass on its own rights
{{- end }}

{{- if and (include "pennant.standaloneOnly" .) (include "pennant.hasPolicies" .) }}
{{- range $name, $spec := dict "cut-off" "cutOff" "token-secrets" "tokenSecrets" "cluster-register" "confinement" }}
{{- include "pennant.policy" (dict "root" $ "name" $name "actions" (list "Deny") "spec" (include (print "cluster-register." $spec) $)) }}
{{- end }}
{{- end }}
