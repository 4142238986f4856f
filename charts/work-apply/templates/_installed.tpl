{{/* Beside stock, an umbrella leaves work-apply out, and a release of its own is refused. */}}
{{- define "work-apply.installed" -}}
{{- if eq (include "pennant.mode" .) "standalone" }}
{{- true }}
{{- else if .Chart.IsRoot }}
{{- fail "work-apply: do not install it with mode=beside-ocm, where Open Cluster Management's own agent applies works" }}
{{- end }}
{{- end }}
