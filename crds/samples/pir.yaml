# A private cluster on any Kubernetes that has a default storage class. It needs no SGX.
# Users need the profile in the ConfigMap desk-profile, and the token in the Secret desk-sign-up.
apiVersion: pingpong.dev/v1alpha1
kind: PingPongCluster
metadata:
  name: desk
spec:
  mode: PIR
  roundInterval: 2s
  pir:
    maxAccounts: 500
    store:
      volume: {size: 1Gi}
    workers:
      minReplicas: 2
      maxReplicas: 8
  gateway:
    host: chat.example.org
