{{ include "pennant.service" . }}
