{{- include "pingpong-operator.normalise" . }}
{{- $settings := .Values.monitoring.alerts }}
{{- $kind := $settings.kind }}
{{- if eq $kind "auto" }}
{{- $kind = .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule" | ternary "PrometheusRule" "ConfigMap" }}
{{- end }}

{{- $file := .Files.Get "files/alerts.yaml" | fromYaml }}
{{- $unknown := $settings.disabled | default list }}
{{- range $group := $file.groups }}
  {{- $kept := list }}
  {{- range $rule := $group.rules }}
    {{- if has $rule.alert $unknown }}
      {{- $unknown = without $unknown $rule.alert }}
    {{- else }}
      {{- $_ := set $rule "labels" (merge $rule.labels ($settings.labels | default dict)) }}
      {{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" $settings.runbookUrl (lower $rule.alert)) }}
      {{- $kept = append $kept $rule }}
    {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $kept }}
{{- end }}
{{- /* Older values may still name these alerts, which are gone. */}}
{{- with without $unknown "PingPongRetentionCutShort" "PingPongPartitionOverflow" }}
{{- fail (printf "monitoring.alerts.disabled names no alert: %s; docs/operations/runbook.md lists them" (join ", " .)) }}
{{- end }}

{{- if ne $kind "none" }}
apiVersion: {{ eq $kind "ConfigMap" | ternary "v1" "monitoring.coreos.com/v1" }}
kind: {{ $kind }}
metadata:
  name: {{ .Release.Name }}-alerts
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pingpong-operator.monitoringLabels" . | nindent 4 }}
{{- if eq $kind "ConfigMap" }}
data:
  pingpong.yaml: | {{- toYaml $file | nindent 4 }}
{{- else }}
spec: {{- toYaml $file | nindent 2 }}
{{- end }}
{{- end }}
