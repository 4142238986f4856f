{{- if include "work-apply.installed" . }}
{{ include "pennant.service" . }}
{{- end }}
