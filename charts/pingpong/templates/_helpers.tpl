{{- define "pingpong.name" -}}
{{ .Values.fullnameOverride | default .Release.Name }}
{{- end }}

{{/* A version may hold a plus sign, as Flux's do, and be longer than a label. */}}
{{- define "pingpong.labelValue" -}}
{{ regexReplaceAll "[-_.]+$" (replace "+" "_" . | trunc 63) "" | quote }}
{{- end }}

{{- define "pingpong.ownLabels" -}}
app.kubernetes.io/name: pingpong
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ include "pingpong.labelValue" .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ include "pingpong.labelValue" (print .Chart.Name "-" .Chart.Version) }}
{{- end }}

{{/* Takes (list $ LABELS). They go over commonLabels, and the chart's own over both. */}}
{{- define "pingpong.labelsWith" -}}
{{- $root := first . -}}
{{ mergeOverwrite (dict) $root.Values.commonLabels (last .) (include "pingpong.ownLabels" $root | fromYaml) | toYaml }}
{{- end }}

{{/* What the schema cannot say in a sentence that helps. */}}
{{- define "pingpong.validate" -}}
{{- $production := eq (.Values.environment | default "production") "production" }}
{{- $pir := eq (.Values.mode | default "Enclave") "PIR" }}
{{- $simulated := and (not $pir) (eq (.Values.platform | default "SGX") "Simulated") }}
{{- if not (regexMatch "^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$" (include "pingpong.name" .)) }}
{{- fail (printf "%q cannot name a cluster: Services and pods are named after it, so it must be at most 40 lower-case letters, digits and hyphens, starting with a letter; rename the release, or set fullnameOverride" (include "pingpong.name" .)) }}
{{- end }}
{{- if and $production $simulated }}
{{- fail "platform Simulated gives no privacy from whoever runs the machines, so production refuses it; use SGX or mode PIR, or values-dev.yaml for a trial" }}
{{- end }}
{{- if not (or $pir $simulated .Values.attestation.mrSigner .Values.attestation.mrEnclaves) }}
{{- fail "attestation.mrSigner is missing: pass the policy that was published with the release, as in --set-file attestation.policy=policy.json" }}
{{- end }}
{{- if and $production (not .Values.gateway.host) }}
{{- fail "gateway.host is missing: production needs the name that clients dial, as in --set gateway.host=chat.example.org" }}
{{- end }}
{{- end }}

{{- define "pingpong.gatewayPort" -}}
{{ dig "service" "port" 443 .Values.gateway }}
{{- end }}

{{/*
The shards that something other than Helm has scaled the cluster to, unless backend.shards has changed
since the last upgrade. Helm 4 refuses to write another number over theirs, and Helm 3 would undo it.
*/}}
{{- define "pingpong.scaledShards" -}}
{{- if and .Values.backend.shards .Release.IsUpgrade (.Capabilities.APIVersions.Has "pingpong.dev/v1alpha1") }}
  {{- with $live := lookup "pingpong.dev/v1alpha1" "PingPongCluster" .Release.Namespace (include "pingpong.name" .) }}
    {{- $scaled := false }}
    {{- range $live.metadata.managedFields }}
      {{- $ownsShards := hasKey (dig "fieldsV1" "f:spec" "f:backend" dict .) "f:shards" }}
      {{- $scaled = or $scaled (and $ownsShards (not (hasPrefix "helm" (.manager | default "")))) }}
    {{- end }}
    {{- $asked := int $.Values.backend.shards }}
    {{- $askedBefore := dig "metadata" "annotations" "pingpong.dev/values-shards" $asked $live | int }}
    {{- if and $scaled (eq $asked $askedBefore) }}{{ $live.spec.backend.shards }}{{ end }}
  {{- end }}
{{- end }}
{{- end }}
