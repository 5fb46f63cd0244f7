# The fields that v1alpha1 gained with rings. Never edit: each later version must still take this as it is.
apiVersion: pingpong.dev/v1alpha1
kind: PingPongCluster
metadata: {name: chat}
spec:
  platform: Simulated
  suspend: true
  protocol: {ringCells: 16384}
  files: {enabled: false, cellBytes: 1024, ringCells: 64}
  backend: {routing: Padded}
