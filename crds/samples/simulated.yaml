# The smallest cluster, for a machine without SGX. It gives no privacy from whoever runs that machine.
# Reach it with: kubectl port-forward service/trial-gateway 8443:443
apiVersion: pingpong.dev/v1alpha1
kind: PingPongCluster
metadata:
  name: trial
spec:
  platform: Simulated
  entry:
    replicas: 1
  backend:
    shards: 1
    copies: 1
    storeMiB: 256 # About 40 accounts.
  gateway:
    replicas: 1
    addresses: ["https://127.0.0.1:8443"]
    service:
      type: ClusterIP
