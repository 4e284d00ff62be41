{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "pawl.findable" (list . "pawl" .Values.podMonitor.labels) | nindent 2 }}
spec:
  namespaceSelector: {any: true}
  # Sidecars and stores share no label, so the port's name picks them out.
  selector: {}
  podMetricsEndpoints:
    - port: pawl-admin
      relabelings:
        - {targetLabel: job, replacement: pawl}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "pawl.findable" (list . "pawl" .Values.alerts.labels) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "pawl.findable" (list . "pawl-dashboard" .Values.dashboard.labels) | nindent 2 }}
data:
  pawl.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
