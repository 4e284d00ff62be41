{{/*
A Kubernetes cluster has one Pawl operator, so names do not depend on the release's. Running pods
hold the Service's name, and must find it again after a reinstall.
*/}}

{{- define "pawl.selector" -}}
app.kubernetes.io/name: pawl
app.kubernetes.io/component: operator
{{- end }}

{{- define "pawl.labels" -}}
{{ include "pawl.selector" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "pawl.metadata" -}}
name: pawl-operator
namespace: {{ .Release.Namespace }}
labels: {{- include "pawl.labels" . | nindent 2 }}
{{- end }}

{{- define "pawl.image" -}}
{{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}

{{/* Takes the root, a name, and the labels by which another tool finds the object. */}}
{{- define "pawl.findable" -}}
{{- $root := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $root.Release.Namespace }}
labels: {{- merge (include "pawl.labels" $root | fromYaml) (index . 2) | toYaml | nindent 2 }}
{{- end }}
