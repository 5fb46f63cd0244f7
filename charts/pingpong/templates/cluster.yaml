{{- include "pingpong.normalise" . }}
{{- include "pingpong.validate" . }}
{{- $spec := omit .Values "enabled" "environment" "fullnameOverride" "labels" "annotations" "test" "global" | deepCopy }}
{{- range list "commonLabels" "podLabels" }}
{{- if not (get $spec .) }}{{ $_ := unset $spec . }}{{ end }}
{{- end }}
{{- $annotations := deepCopy .Values.annotations }}
{{- with .Values.backend.shards }}
{{- $_ := set $annotations "pingpong.dev/values-shards" (int . | toString) }}
{{- end }}
{{- with include "pingpong.scaledShards" . }}
{{- $_ := set $spec.backend "shards" (int .) }}
{{- end -}}
apiVersion: pingpong.dev/v1alpha1
kind: PingPongCluster
metadata:
  name: {{ include "pingpong.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pingpong.labelsWith" (list . .Values.labels) | nindent 4 }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec: {{- toYaml $spec | nindent 2 }}
