# A cluster with the defaults of its time, as the API server held it under operator 0.1.0. Never edit.
# Left out: the metadata that the server assigns, the objects of other roles, and most of each pod.
apiVersion: pingpong.dev/v1alpha1
kind: PingPongCluster
metadata: {name: chat}
spec:
  attestation: {minSvn: 1}
  backend:
    autoscaling: {clientsPerShard: 4000, maxShards: 2, minShards: 1, scaleDownDelay: 10m}
    copies: 1
    enclaveSize: 4Gi
    partitions: 1
    resources:
      requests: {cpu: 10m, memory: 32Mi}
    shards: 1
    storeMiB: 256
    threads: 2
  entry:
    enclaveSize: 1Gi
    maxClients: 20000
    replicas: 1
    resources:
      requests: {cpu: 10m, memory: 32Mi}
    threads: 2
  gateway:
    replicas: 1
    resources:
      requests: {cpu: 10m, memory: 32Mi}
    service: {port: 443, type: ClusterIP}
  mesh:
    certificateLifetime: 1h
    sidecarResources:
      requests: {cpu: 10m, memory: 32Mi}
  monitoring: {minClients: 100}
  platform: Simulated
  protocol: {budgetBurst: 512, budgetPerHour: 120, cellBytes: 256, friends: 512, reads: 1, writes: 1}
  retention: 72h
  roundInterval: 250ms
  sgx: {aesmSocketDirectory: /var/run/aesmd}
status:
  address: https://chat-gateway.plain.svc.cluster.local:443
  clients: 0
  conditions:
  - {lastTransitionTime: '2026-12-29T06:23:46Z', message: every pod holds a certificate, observedGeneration: 1, reason: Admitted, status: 'True',
    type: Attested}
  - {lastTransitionTime: '2026-12-29T06:23:29Z', message: the layout has 1 shard of 1 copy, observedGeneration: 1, reason: AsWanted, status: 'True',
    type: Scaled}
  - {lastTransitionTime: '2026-12-29T06:23:47Z', message: one shard for every 4000 clients, observedGeneration: 1, reason: FollowingClients, status: 'True',
    type: Autoscaling}
  - {lastTransitionTime: '2026-12-29T06:23:47Z', message: 'the client profile is in the ConfigMap chat-profile; the platform is Simulated, which
      gives no privacy from the host', observedGeneration: 1, reason: Available, status: 'True', type: Ready}
  layout: {copies: 1, epoch: 1, shards: 1}
  observedGeneration: 1
  readyBackends: 1
  readyEntries: 1
  selector: pingpong.dev/cluster=chat,pingpong.dev/role=backend
  shards: 1
  wantedShards: 1
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '0',
    pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  name: chat-backend-0
spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  podManagementPolicy: Parallel
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels: {pingpong.dev/cluster: chat, pingpong.dev/partition: '0', pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  serviceName: chat-backend
  template:
    metadata:
      annotations: {pingpong.dev/envoy-config: 5e729f03de176ea80c8962f356c79f08, pingpong.dev/parameters: 66e40067888c498a9981a3efedb32f9e}
      labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '0',
        pingpong.dev/role: backend, pingpong.dev/shard: '0'}
    spec:
      containers:
      - {image: 'localhost/pingpong-node-simulated:e2e', name: node}
  updateStrategy: {type: OnDelete}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '0',
    pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  name: chat-backend-0
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {pingpong.dev/cluster: chat, pingpong.dev/partition: '0', pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  unhealthyPodEvictionPolicy: IfHealthyBudget
