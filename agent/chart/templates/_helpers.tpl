{{- define "joinery.selectorLabels" -}}
app.kubernetes.io/name: joinery-agent
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "joinery.labels" -}}
{{ include "joinery.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Names are fixed: a cluster has one agent, and Helm then refuses a second release. */}}
{{- define "joinery.clusterMetadata" -}}
name: joinery-agent
labels:
  {{- include "joinery.labels" . | nindent 2 }}
{{- end }}

{{- define "joinery.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "joinery.clusterMetadata" . }}
{{- end }}

{{- define "joinery.subjects" -}}
- kind: ServiceAccount
  name: {{ .Values.serviceAccount.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}
