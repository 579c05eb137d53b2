{{- $name := include "name" . }}
{{- if .Values.prometheus.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: {{ quote $name }}, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson .Values.prometheus.labels }}}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: {{ quote $name }}, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson .Values.prometheus.labels }}}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: {{ quote $name }}}}
  endpoints: [{port: metrics}]
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ print $name "-dashboard" | quote }}, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson .Values.dashboard.labels }}}
data:
  ballast.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
