{{- if include "pennant.standaloneOnly" . }}
{{ include "pennant.service" . }}
{{- end }}
