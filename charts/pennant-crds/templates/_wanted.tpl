{{/* The CRD files that the values ask for, as a YAML map from each CRD's name to its path. */}}
{{- define "pennant-crds.wanted" -}}
{{- $besideOCM := eq (.Values.mode | default (.Values.global).mode | default "") "beside-ocm" }}
{{- if not (.Files.Glob "files/*/*.yaml") }}
{{- fail "pennant-crds: the CRDs are missing; in a checkout, run `make charts` first" }}
{{- end }}
{{- range $path, $_ := .Files.Glob "files/*/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $group := $crd.spec.group }}
{{- $skipped := or (has $group $.Values.skipGroups) (and $besideOCM (hasSuffix ".open-cluster-management.io" $group)) }}
{{- if and (get $.Values (base (dir $path))) (not $skipped) }}
{{ $crd.metadata.name }}: {{ $path }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes root and name. */}}
{{- define "pennant-crds.whyForeign" -}}
{{- include "pennant.whyForeign" (dict "root" .root "name" .name "apiVersion" "apiextensions.k8s.io/v1" "kind" "CustomResourceDefinition") }}
{{- end }}
