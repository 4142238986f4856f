{{- /* Templates, because Helm never upgrades what is in crds/. */}}
{{- $rendered := list }}
{{- range $name, $path := include "pennant-crds.wanted" . | fromYaml }}
{{- if not (include "pennant-crds.whyForeign" (dict "root" $ "name" $name)) }}
{{- $rendered = append $rendered $name }}
{{- $crd := omit ($.Files.Get $path | fromYaml) "status" }}
{{- $marks := dict "labels" (include "pennant.labels" $ | fromYaml) "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ merge $crd (dict "metadata" $marks) | toYaml }}
{{- end }}
{{- end }}
{{ include "pennant.guardKept" (dict "root" . "apiVersion" "apiextensions.k8s.io/v1" "kind" "CustomResourceDefinition" "names" $rendered) }}
