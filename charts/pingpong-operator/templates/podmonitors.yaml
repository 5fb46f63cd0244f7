{{- if eq (include "operator.discovery" .) "podMonitors" }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "operator.monitoringLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "operator.selector" . | nindent 6 }}
  podTargetLabels: [app.kubernetes.io/name]
  podMetricsEndpoints:
    # The operator's series carry the namespace of the cluster that they describe.
    - port: metrics
      honorLabels: true
      {{- with .Values.monitoring.interval }}
      interval: {{ . }}
      {{- end }}
    - port: attestor-stats
      {{- with .Values.monitoring.interval }}
      interval: {{ . }}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}-clusters
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "operator.monitoringLabels" . | nindent 4 }}
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {app.kubernetes.io/name: pingpong, app.kubernetes.io/managed-by: pingpong-operator}
  podTargetLabels: [app.kubernetes.io/name, pingpong.dev/cluster, pingpong.dev/role, pingpong.dev/shard]
  podMetricsEndpoints:
    {{- range list "metrics" "envoy-stats" }}
    - port: {{ . }}
      {{- with $.Values.monitoring.interval }}
      interval: {{ . }}
      {{- end }}
    {{- end }}
{{- end }}
