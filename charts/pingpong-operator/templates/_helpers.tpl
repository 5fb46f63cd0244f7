{{/* Clusters' NetworkPolicies admit the operator by its name label. */}}
{{- define "pingpong-operator.selector" -}}
app.kubernetes.io/name: pingpong-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* A version may hold a plus sign, as Flux's do, and be longer than a label. */}}
{{- define "pingpong-operator.labelValue" -}}
{{ regexReplaceAll "[-_.]+$" (replace "+" "_" . | trunc 63) "" | quote }}
{{- end }}

{{- define "pingpong-operator.ownLabels" -}}
{{ include "pingpong-operator.selector" . }}
app.kubernetes.io/version: {{ include "pingpong-operator.labelValue" .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ include "pingpong-operator.labelValue" (print .Chart.Name "-" .Chart.Version) }}
{{- end }}

{{/* Takes (list $ LABELS). They go over commonLabels, and the chart's own over both. */}}
{{- define "pingpong-operator.labelsWith" -}}
{{- $root := first . -}}
{{ mergeOverwrite (dict) $root.Values.commonLabels (last . | default dict) (include "pingpong-operator.ownLabels" $root | fromYaml) | toYaml }}
{{- end }}

{{- define "pingpong-operator.labels" -}}
{{ include "pingpong-operator.labelsWith" (list . dict) }}
{{- end }}

{{/* A release's name may hold dots and begin with a digit, and a Service's may not. */}}
{{- define "pingpong-operator.attestorService" -}}
{{- $name := replace "." "-" .Release.Name -}}
{{ regexMatch "^[a-z]" $name | ternary (print $name "-attestor") (print "attestor-" $name) }}
{{- end }}

{{/* The NetworkPolicy peers that may reach the metrics ports, as JSON. */}}
{{- define "pingpong-operator.scrapers" -}}
{{- $scrapers := .Values.monitoring.scrapers | default list }}
{{- if .Values.monitoring.azureMonitor }}
{{- $scrapers = append $scrapers (dict
  "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" "kube-system"))
  "podSelector" (dict "matchLabels" (dict "rsName" "ama-metrics"))) }}
{{- end -}}
{{ toJson $scrapers }}
{{- end }}

{{/* Takes (list $ NAME). */}}
{{- define "pingpong-operator.image" -}}
{{- $root := first . -}}
{{- $name := last . -}}
{{- if regexMatch "[:@][^/]*$" $name -}}
{{ $name }}
{{- else -}}
{{ with $root.Values.images.registry }}{{ trimSuffix "/" . }}/{{ end }}{{ $name }}:{{ $root.Values.images.tag | default $root.Chart.AppVersion }}
{{- end -}}
{{- end }}

{{- define "pingpong-operator.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* podMonitors, annotations or none. */}}
{{- define "pingpong-operator.discovery" -}}
{{- if ne .Values.monitoring.discovery "auto" -}}
{{ .Values.monitoring.discovery }}
{{- else -}}
{{ .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor" | ternary "podMonitors" "annotations" }}
{{- end -}}
{{- end }}

{{/* Takes (list $ PORT). */}}
{{- define "pingpong-operator.scrapeAnnotations" -}}
{{- if eq (include "pingpong-operator.discovery" (first .)) "annotations" -}}
prometheus.io/scrape: "true"
prometheus.io/port: {{ last . | quote }}
{{- end -}}
{{- end }}

{{/* The labels of what Prometheus selects by label. */}}
{{- define "pingpong-operator.monitoringLabels" -}}
{{ include "pingpong-operator.labelsWith" (list . .Values.monitoring.labels) }}
{{- end }}
