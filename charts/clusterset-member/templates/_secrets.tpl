{{/*
The names of the Secrets that it may read, with commas, or nothing for all in its namespace.
Unless tokenSecrets says which, that is all only in a namespace that is not the agents'.
*/}}
{{- define "clusterset-member.secrets" -}}
{{- $names := .Values.tokenSecrets | default list }}
{{- $namespace := .Release.Namespace }}
{{- if and (not $names) (or (not .Chart.IsRoot) (eq $namespace "pennant") (lookup "v1" "Secret" $namespace "pennant-hub-kubeconfig")) }}
{{- $names = list "hub-token" "leader" "default-member-token" }}
{{- /* So that an upgrade keeps the tokens that are in use. */}}
{{- range $version := list "multicluster.crd.antrea.io/v1alpha1" "multicluster.crd.antrea.io/v1alpha2" }}
{{- if $.Capabilities.APIVersions.Has (print $version "/ClusterSet") }}
{{- range (lookup $version "ClusterSet" $namespace "").items }}
{{- range $leader := dig "spec" "leaders" list . }}
{{- with $leader.secret }}
{{- $data := dig "data" dict (lookup "v1" "Secret" $namespace .) }}
{{- if and (hasKey $data "ca.crt") (not (hasKey $data "kubeconfig")) }}{{ $names = append $names . }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- if not (has "*" $names) }}{{ uniq $names | sortAlpha | join "," }}{{ end }}
{{- end }}
