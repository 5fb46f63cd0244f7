# One small pod of each role, on any Kubernetes. Simulated gives no privacy from whoever runs the machines.
environment: development
platform: Simulated
roundInterval: 250ms

# A trial has memory to spare, so four times the usual number of texts can wait for a friend.
protocol: {ringCells: 2048}

gateway:
  replicas: 1
  service: {type: ClusterIP}
  # For clients that come through: kubectl port-forward service/NAME-gateway 8443:443
  addresses: ["https://127.0.0.1:8443"]
  resources: &small
    requests: {cpu: 10m, memory: 64Mi}

entry:
  replicas: 1
  resources: *small

backend:
  copies: 1
  # About 70 accounts.
  storeMiB: 512
  resources: *small

mesh:
  sidecarResources: *small

# A trial has no crowd to hide in.
monitoring: {minClients: 0}
