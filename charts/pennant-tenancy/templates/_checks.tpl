{{- define "tenancy.namespace" -}}
{{ .Values.addonDeployNamespace | default .Release.Namespace }}
{{- end }}

{{/* Pennant's own services pass on what an author has already been allowed. */}}
{{- define "tenancy.byAnAuthor" -}}
- name: by-an-author
  expression: >-
    !(request.userInfo.username in ["addon-deploy", "addon-rollout"].map(name, "system:serviceaccount:{{ include "tenancy.namespace" . }}:" + name))
{{- end }}

{{/* Every change of a spec is checked in full, so that an editor borrows nothing from an earlier author. */}}
{{- define "tenancy.onChange" -}}
- name: changes-what-is-deployed
  expression: >-
    oldObject == null || object.?spec != oldObject.?spec
    {{- range . }} ||
    object.metadata.?annotations[?"{{ . }}"] != oldObject.metadata.?annotations[?"{{ . }}"]
    {{- end }}
{{- end }}

{{/*
Validations that the author holds a right to each entry of variables.<list>. The API server
allows two checks in an expression and 28 in a policy, so each entry has a validation of its
own, and a longer list needs the right to all. Takes list, limit, message, and the CEL "check"
and "all", in which ENTRY stands for the entry.
*/}}
{{- define "tenancy.each" -}}
{{- range $i := until (int .limit) }}
{{- $entry := printf "variables.%s[%d]" $.list $i }}
- expression: {{ printf "size(variables.%s) <= %d || size(variables.%s) > %d || %s" $.list $i $.list (int $.limit) (replace "ENTRY" $entry $.check) | toJson }}
  messageExpression: {{ replace "ENTRY" $entry $.message | toJson }}
  reason: Forbidden
{{- end }}
- expression: {{ printf "size(variables.%s) <= %d || %s" .list (int .limit) .all | toJson }}
  message: to name more than {{ .limit }} {{ .list }}, you need the right to all of them
  reason: Forbidden
{{- end }}

{{/*
The right to variables.account, which is "namespace:name", or "" for none. Verb and names are
those that stock OCM asks for. Takes the CEL that narrows the check.
*/}}
{{- define "tenancy.account" -}}
- expression: >-
    authorizer.group("work.open-cluster-management.io").resource("manifestworks"){{ . }}
    .name("system:serviceaccount:" + (variables.account == "" ? ":klusterlet-work-sa" : variables.account)).check("execute-as").allowed()
  messageExpression: >-
    variables.account == ""
    ? "with no service account or executor this runs as the cluster's administrator: name one, or get the right execute-as on manifestworks system:serviceaccount::klusterlet-work-sa"
    : "you may not use this service account: that needs the right execute-as on manifestworks system:serviceaccount:" + variables.account
  reason: Forbidden
{{- end }}

{{- define "tenancy.takeOver" -}}
- expression: >-
    object.metadata.?annotations[?"pennant.dev/take-over"].orValue("") != "true" ||
    authorizer.requestResource.check("take-over").allowed()
  messageExpression: '"to take over objects that are not yours, you need the right take-over on " + request.resource.resource + " " + request.name'
  reason: Forbidden
{{- end }}
