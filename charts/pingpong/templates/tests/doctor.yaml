{{- include "pingpong.normalise" . }}
{{- $name := include "pingpong.name" . -}}
# Passes if a client with the published profile accepts the gateway's certificate and an entry's quote, or a PIR server's key.
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pingpong.labelsWith" (list . .Values.podLabels) | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  {{- with .Values.test.imagePullSecrets }}
  imagePullSecrets: {{- toYaml . | nindent 4 }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: doctor
      image: {{ .Values.test.clientImage | default (print "pingpong-client:" .Chart.AppVersion) | quote }}
      # Without a session it needs no sign-up token, and leaves no account behind.
      command: [pingpong, doctor, --no-session, --proxy=, --profile, /profile/in-cluster.json]
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 128Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: profile, mountPath: /profile, readOnly: true}
  volumes:
    - name: profile
      configMap: {name: {{ $name }}-profile}
