{{- define "tenancy.values" }}
{{- $namespace := include "tenancy.namespace" . }}
matchConstraints:
  resourceRules:
    - {apiGroups: [pennant.dev], apiVersions: ["*"], resources: [addoncharts], operations: [CREATE, UPDATE]}
matchConditions:
  {{- include "tenancy.byAnAuthor" . | nindent 2 }}
  {{- include "tenancy.onChange" list | nindent 2 }}
variables:
  - name: valuesFrom
    expression: '[object.spec.?valuesFrom.orValue([])] + object.spec.?overrides.orValue([]).map(o, o.?valuesFrom.orValue([]))'
  # Each is resource/name. Joining and splitting flattens the lists on every Kubernetes version.
  - name: objects
    expression: >-
      (variables.valuesFrom.map(list, list.map(v,
        (v.kind == "Secret" ? "secrets/" : "configmaps/") + string(v.name) + (v.?perCluster.orValue(false) ? ".*" : "")).join(",")) +
      [has(object.spec.source.secretName) ? "secrets/" + string(object.spec.source.secretName) : ""] +
      [has(object.spec.source.configMap) ? "configmaps/" + string(object.spec.source.configMap.name) : ""]
      ).join(",").split(",").filter(entry, entry != "")
validations:
  {{- include "tenancy.each" (dict "list" "objects" "limit" 24
    "check" (printf `authorizer.group("").resource(ENTRY.split("/")[0]).namespace(%q).name(ENTRY.split("/")[1]).check("get").allowed()` $namespace)
    "all" (printf `["secrets", "configmaps"].all(kind, authorizer.group("").resource(kind).namespace(%q).check("get").allowed())` $namespace)
    "message" (printf `"the chart reads " + ENTRY + " in namespace %s, so you need the right to get it"` $namespace)) | nindent 2 }}
{{- end }}

{{- define "tenancy.agents" }}
{{- $namespace := include "tenancy.namespace" . }}
matchConstraints:
  resourceRules:
    - {apiGroups: [pennant.dev], apiVersions: ["*"], resources: [addoncharts], operations: [CREATE, UPDATE]}
    - {apiGroups: [addon.open-cluster-management.io], apiVersions: ["*"], resources: [addontemplates], operations: [CREATE, UPDATE]}
matchConditions:
  {{- include "tenancy.byAnAuthor" . | nindent 2 }}
  {{- include "tenancy.onChange" list | nindent 2 }}
variables:
  - name: account
    expression: >-
      has(object.spec.serviceAccountName) ? string(object.spec.?namespace.orValue("")) + ":" + string(object.spec.serviceAccountName) :
      object.spec.?agentSpec.?executor.?subject.?serviceAccount.optMap(a, string(a.?namespace.orValue("")) + ":" + string(a.?name.orValue(""))).orValue("")
  - name: registration
    expression: object.spec.?registration.orValue([])
  # Each is resource/namespace/name. A role for the cluster's own hub namespace is bound in all of them.
  - name: roles
    expression: >-
      variables.registration.map(r, r.?kubeClient.?hubPermissions.orValue([]).map(p,
        (has(p.currentCluster) ? "clusterroles//" + string(p.currentCluster.clusterRoleName) : "") + "\n" +
        (has(p.singleNamespace) ? string(p.singleNamespace.roleRef.kind).lowerAscii() + "s/" + string(p.singleNamespace.namespace) + "/" + string(p.singleNamespace.roleRef.name) : "")
      ).join("\n")).join("\n").split("\n").filter(entry, entry != "")
  - name: signers
    expression: variables.registration.filter(r, has(r.customSigner)).map(r, r.customSigner.signingCA)
validations:
  {{- include "tenancy.account" "" | nindent 2 }}
  {{- include "tenancy.each" (dict "list" "roles" "limit" 16
    "check" `authorizer.group("rbac.authorization.k8s.io").resource(ENTRY.split("/")[0]).namespace(ENTRY.split("/")[1]).name(ENTRY.split("/", 3)[2]).check("bind").allowed()`
    "all" `["roles", "clusterroles"].all(kind, authorizer.group("rbac.authorization.k8s.io").resource(kind).check("bind").allowed())`
    "message" `"the agent gets " + ENTRY.replace("//", "/") + " on the hub, so you need the right to bind it"`) | nindent 2 }}
  {{- include "tenancy.each" (dict "list" "signers" "limit" 8
    "check" (printf `authorizer.group("").resource("secrets").namespace(ENTRY.?namespace.orValue("") == "" ? %q : ENTRY.namespace).name(ENTRY.name).check("get").allowed()` $namespace)
    "all" `authorizer.group("").resource("secrets").check("get").allowed()`
    "message" `"the agent's certificate is signed with the Secret " + string(ENTRY.name) + ", so you need the right to get it"`) | nindent 2 }}
{{- end }}

{{- /* Naming another team's chart would deliver its values, and run it as its service account. */}}
{{- define "tenancy.addOns" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [addon.open-cluster-management.io], apiVersions: [v1alpha1], resources: [clustermanagementaddons, managedclusteraddons], operations: [CREATE, UPDATE]}
matchConditions:
  {{- include "tenancy.byAnAuthor" . | nindent 2 }}
  {{- include "tenancy.onChange" (list "pennant.dev/take-over" "pennant.dev/configs-by-label" "pennant.dev/configs") | nindent 2 }}
variables:
  # Each is resource/name.
  - name: configs
    expression: >-
      (object.?spec.?supportedConfigs.orValue([]).filter(c, has(c.defaultConfig)).map(c, string(c.resource) + "/" + string(c.defaultConfig.name)) +
      ([object.?spec.?configs.orValue([])] + object.?spec.?installStrategy.?placements.orValue([]).map(p, p.?configs.orValue([])))
        .map(list, list.map(c, string(c.resource) + "/" + string(c.name)).join("\n"))
      ).join("\n").split("\n").filter(entry, entry.startsWith("addoncharts/") || entry.startsWith("addontemplates/"))
  # CEL cannot parse these annotations, so it looks for the kinds and for ways to spell them otherwise.
  - name: namedInText
    expression: >-
      object.metadata.?annotations[?"pennant.dev/configs-by-label"].orValue("").matches(r"addoncharts|addontemplates|\\|![!<]|%TAG") ||
      has(object.metadata.annotations) && "pennant.dev/configs" in object.metadata.annotations &&
      (oldObject == null || object.metadata.?annotations[?"pennant.dev/configs"] != oldObject.metadata.?annotations[?"pennant.dev/configs"])
validations:
  {{- $all := `authorizer.group("pennant.dev").resource("addoncharts").check("use").allowed() && authorizer.group("addon.open-cluster-management.io").resource("addontemplates").check("use").allowed()` }}
  - expression: {{ print "!variables.namedInText || " $all | toJson }}
    message: to name a chart or template in an annotation, you need the right to use all of them
    reason: Forbidden
  {{- include "tenancy.takeOver" . | nindent 2 }}
  {{- include "tenancy.each" (dict "list" "configs" "limit" 24
    "check" `authorizer.group(ENTRY.startsWith("addoncharts/") ? "pennant.dev" : "addon.open-cluster-management.io").resource(ENTRY.split("/")[0]).name(ENTRY.split("/", 2)[1]).check("use").allowed()`
    "all" $all
    "message" `"the add-on deploys " + ENTRY + ", so you need the right to use it"`) | nindent 2 }}
{{- end }}

{{- define "tenancy.works" }}
matchConstraints:
  resourceRules:
    - {apiGroups: [work.open-cluster-management.io], apiVersions: ["*"], resources: [manifestworks], operations: [CREATE, UPDATE]}
matchConditions:
  {{- include "tenancy.byAnAuthor" . | nindent 2 }}
  {{- include "tenancy.onChange" (list "pennant.dev/take-over") | nindent 2 }}
variables:
  - name: account
    expression: object.?spec.?executor.?subject.?serviceAccount.optMap(a, string(a.?namespace.orValue("")) + ":" + string(a.?name.orValue(""))).orValue("")
validations:
  {{- include "tenancy.account" ".namespace(request.namespace)" | nindent 2 }}
  {{- include "tenancy.takeOver" . | nindent 2 }}
{{- end }}

{{- /* Kubernetes would fill such a Secret with a token of addon-deploy, which reads every team's values. */}}
{{- define "tenancy.tokenSecrets" }}
matchConstraints:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: {{ include "tenancy.namespace" . | quote }}}
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}
validations:
  - expression: >-
      object.?type.orValue("") != "kubernetes.io/service-account-token" ||
      authorizer.group("").resource("serviceaccounts").subresource("token").namespace(request.namespace).check("create").allowed() ||
      authorizer.group("").resource("secrets").namespace(request.namespace).check("list").allowed()
    message: to create a Secret for a ServiceAccount's token here, you need the right to create tokens
    reason: Forbidden
{{- end }}

{{- $policies := dict "values-secrets" "tokenSecrets" "chart-values" "values" "agent-rights" "agents" "addon-configs" "addOns" }}
{{- /* Stock OCM's own webhook checks works, and its controllers write them. */}}
{{- if ne (.Values.mode | default (.Values.global).mode | default "") "beside-ocm" }}
{{- $_ := set $policies "work-rights" "works" }}
{{- end }}
{{- if include "pennant.hasPolicies" . }}
{{- range $name, $spec := $policies }}
{{- include "pennant.policy" (dict "root" $ "name" $name "actions" (list (ternary "Deny" "Warn" $.Values.enforce) "Audit") "spec" (include (print "tenancy." $spec) $)) }}
{{- end }}
{{- else if .Values.enforce }}
{{- fail "pennant-tenancy: enforce needs Kubernetes 1.30 or later, for ValidatingAdmissionPolicy" }}
{{- end }}
