{{/* Every template begins with this. It changes .Values in place, and a second call changes nothing. */}}
{{- define "pingpong.normalise" -}}
{{- include "pingpong.dropNulls" .Values }}
{{- range list "labels" "annotations" "commonLabels" "podLabels" "test" "attestation" "gateway" "entry" "backend" }}
{{- $_ := set $.Values . (get $.Values . | default dict) }}
{{- end }}
{{- include "pingpong.takePolicy" . }}
{{- end }}

{{/* Null means unset. Removes every null under a map, in place. */}}
{{- define "pingpong.dropNulls" -}}
{{- $map := . }}
{{- range $key, $value := $map }}
  {{- if kindIs "invalid" $value }}
    {{- $_ := unset $map $key }}
  {{- else if kindIs "map" $value }}
    {{- include "pingpong.dropNulls" $value }}
  {{- else if kindIs "slice" $value }}
    {{- $_ := set $map $key (without $value nil) }}
    {{- range $value }}{{ if kindIs "map" . }}{{ include "pingpong.dropNulls" . }}{{ end }}{{ end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Replaces attestation.policy, a release's policy.json, with its fields. */}}
{{- define "pingpong.takePolicy" -}}
{{- $attestation := .Values.attestation }}
{{- if hasKey $attestation "policy" }}
  {{- $policy := $attestation.policy }}
  {{- $_ := unset $attestation "policy" }}
  {{- if kindIs "string" $policy }}
    {{- $policy = trimPrefix "\ufeff" $policy | fromJson | default dict }}
  {{- end }}
  {{- if not (hasKey $policy "version") }}
    {{- fail "attestation.policy is not a policy: give the release's file, as JSON in UTF-8, with --set-file attestation.policy=policy.json" }}
  {{- end }}
  {{- include "pingpong.dropNulls" $policy }}
  {{- range $field, $want := dict "version" "1" "productId" "1" "platform" (.Values.platform | default "SGX") }}
    {{- if and (hasKey $policy $field) (ne (get $policy $field | toString) $want) }}
      {{- fail (printf "attestation.policy has %s %v, and this cluster needs %s" $field (get $policy $field) $want) }}
    {{- end }}
  {{- end }}
  {{- if not (or $policy.mrSigner $policy.mrEnclaves) }}
    {{- fail "attestation.policy has neither mrSigner nor mrEnclaves, and would admit anybody's enclave: take it from the release" }}
  {{- end }}
  {{- $known := .Files.Get "files/policy-fields.json" | fromJsonArray }}
  {{- range $field, $value := omit $policy "version" "productId" "platform" }}
    {{- if not (has $field $known) }}
      {{- fail (printf "attestation.policy has the unknown field %q: use the chart of the same release" $field) }}
    {{- else if and (hasKey $attestation $field) (ne (get $attestation $field | toJson) (toJson $value)) }}
      {{- fail (printf "attestation.%s differs from attestation.policy: remove one of the two" $field) }}
    {{- end }}
    {{- $_ := set $attestation $field $value }}
  {{- end }}
{{- end }}
{{- end }}
