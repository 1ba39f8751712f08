{{- if not .Values.image.includesAgent }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "joinery.metadata" . | nindent 2 }}
binaryData:
  agent.cjs.gz: {{ .Files.Get "files/agent.cjs.gz" | required "the agent is not built: run `npm ci` in the checkout" | b64enc }}
data:
  start.cjs: |
    {{- .Files.Get "start.cjs" | trim | nindent 4 }}
{{- end }}
