{{/* Every template begins with this. It changes .Values in place, and a second call changes nothing. */}}
{{- define "pingpong-operator.normalise" -}}
{{- include "pingpong-operator.dropNulls" .Values }}
{{- include "pingpong-operator.restoreDefaults" (list .Values (.Files.Get "files/defaults.yaml" | fromYaml)) }}
{{- end }}

{{/* Null means unset. Removes every null under a map, in place. */}}
{{- define "pingpong-operator.dropNulls" -}}
{{- $map := . }}
{{- range $key, $value := $map }}
  {{- if kindIs "invalid" $value }}
    {{- $_ := unset $map $key }}
  {{- else if kindIs "map" $value }}
    {{- include "pingpong-operator.dropNulls" $value }}
  {{- else if kindIs "slice" $value }}
    {{- $_ := set $map $key (without $value nil) }}
    {{- range $value }}{{ if kindIs "map" . }}{{ include "pingpong-operator.dropNulls" . }}{{ end }}{{ end }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
Takes (list VALUES DEFAULTS). Helm removes a default that is set to null. That is how resources, labels
and scrapers are taken away, and everything else needs its default back.
*/}}
{{- define "pingpong-operator.restoreDefaults" -}}
{{- $values := first . }}
{{- range $key, $default := omit (last .) "resources" "labels" "scrapers" }}
  {{- if not (hasKey $values $key) }}
    {{- $_ := set $values $key $default }}
  {{- else if kindIs "map" $default }}
    {{- include "pingpong-operator.restoreDefaults" (list (get $values $key) $default) }}
  {{- end }}
{{- end }}
{{- end }}
