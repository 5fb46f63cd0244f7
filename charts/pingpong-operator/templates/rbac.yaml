{{- include "pingpong-operator.normalise" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pingpong-operator.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "pingpong-operator.labels" . | nindent 4 }}
rules:
  - apiGroups: [pingpong.dev]
    resources: [pingpongdropservers, pingpongrelays, pingpongguards]
    verbs: [get, list, watch]
  - apiGroups: [pingpong.dev]
    resources: [pingpongdropservers/status, pingpongrelays/status, pingpongguards/status]
    verbs: [patch]

  # What a server is made of, and much of a cluster. Server-side apply needs create and patch.
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch]
  # Keys, a first sign-up token, and empty Secrets for cert-manager to fill. The API lets the
  # operator read none, though whoever may create workloads can mount one.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # To read a pod's state, and to annotate it for the gate and for Prometheus.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch]
  # To keep a relay's exit from the machines, and to say why an SGX pod does not start.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  {{- if not .Values.serversOnly }}

  - apiGroups: [pingpong.dev]
    resources: [pingpongclusters]
    verbs: [get, list, watch]
  - apiGroups: [pingpong.dev]
    resources: [pingpongclusters/status]
    verbs: [patch]

  # The rest of a cluster.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch]
  # These are also deleted: with a shard or the directory, when monitoring changes, or when the gateway moves to the user's own issuer.
  - apiGroups: [""]
    resources: [services, configmaps]
    verbs: [delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [delete]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [cert-manager.io]
    resources: [certificates, issuers]
    verbs: [get, list, watch, create, patch, delete]

  # The gate: set a pod's readiness gate, and delete it once it no longer passes.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [cert-manager.io]
    resources: [certificaterequests]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [cert-manager.io]
    resources: [certificaterequests/status]
    verbs: [update]
  - apiGroups: [cert-manager.io]
    resources: [signers]
    resourceNames: ["pingpongclusters.pingpong.dev/*"]
    verbs: [approve]

  # To upgrade backends and the directory within their disruption budgets.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]

  # To say why an SGX pod does not start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "pingpong-operator.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-leader
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pingpong-operator.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [pingpong-operator]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-leader
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pingpong-operator.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-leader}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
