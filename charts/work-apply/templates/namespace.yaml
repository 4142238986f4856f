{{- /* Add-ons install here by default and do not create it. Beside stock, the klusterlet does. */}}
{{- $name := "open-cluster-management-agent-addon" }}
{{- $rendered := list }}
{{- if and (include "work-apply.installed" .) (not .Values.managedKubeconfigSecret) (ne $name .Release.Namespace) }}
{{- if not (include "pennant.whyForeign" (dict "root" . "apiVersion" "v1" "kind" "Namespace" "name" $name)) }}
{{- $rendered = list $name }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
{{ include "pennant.guardKept" (dict "root" . "apiVersion" "v1" "kind" "Namespace" "names" $rendered) }}
