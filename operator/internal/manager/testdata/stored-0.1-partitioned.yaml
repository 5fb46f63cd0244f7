# A cluster with two partitions, in mid-move, as the API server held it under operator 0.1.0. Never edit.
# Left out: the metadata that the server assigns, the objects of other roles, and most of each pod.
apiVersion: pingpong.dev/v1alpha1
kind: PingPongCluster
metadata: {name: chat}
spec:
  attestation: {minSvn: 1}
  backend:
    copies: 1
    enclaveSize: 4Gi
    partitions: 2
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
  address: https://chat-gateway.parts.svc.cluster.local:443
  clients: 0
  conditions:
  - {lastTransitionTime: '2026-12-29T06:23:48Z', message: every pod holds a certificate, observedGeneration: 2, reason: Admitted, status: 'True',
    type: Attested}
  - {lastTransitionTime: '2026-12-29T06:23:49Z', message: 'going from 2 to 1 shards: waiting for every entry to take layout 2', observedGeneration: 2,
    reason: Draining, status: 'False', type: Scaled}
  - {lastTransitionTime: '2026-12-29T06:23:49Z', message: 'going from 2 to 1 shards: waiting for every entry to take layout 2', observedGeneration: 2,
    reason: Progressing, status: 'False', type: Ready}
  - {lastTransitionTime: '2026-12-29T06:23:49Z', message: 'going from 2 to 1 shards: waiting for every entry to take layout 2', observedGeneration: 2,
    reason: Progressing, status: 'True', type: Reconciling}
  layout:
    copies: 1
    epoch: 2
    move:
      heirs: [0]
      shards: 1
      stage: Draining
    shards: 1
  move: Draining 2->1
  observedGeneration: 2
  readyBackends: 4
  readyEntries: 1
  selector: pingpong.dev/cluster=chat,pingpong.dev/role=backend
  shards: 2
  wantedShards: 1
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '0',
    pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  name: chat-backend-0-p0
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
      annotations: {pingpong.dev/envoy-config: 57e7dce2beb0a823c41c52a6885179ac, pingpong.dev/parameters: 1881dd110723946eac9e453d64dd6c29}
      labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '0',
        pingpong.dev/role: backend, pingpong.dev/shard: '0'}
    spec:
      containers:
      - {image: 'localhost/pingpong-node-simulated:e2e', name: node}
  updateStrategy: {type: OnDelete}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '1',
    pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  name: chat-backend-0-p1
spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  podManagementPolicy: Parallel
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels: {pingpong.dev/cluster: chat, pingpong.dev/partition: '1', pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  serviceName: chat-backend
  template:
    metadata:
      annotations: {pingpong.dev/envoy-config: 57e7dce2beb0a823c41c52a6885179ac, pingpong.dev/parameters: 1881dd110723946eac9e453d64dd6c29}
      labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '1',
        pingpong.dev/role: backend, pingpong.dev/shard: '0'}
    spec:
      containers:
      - {image: 'localhost/pingpong-node-simulated:e2e', name: node}
  updateStrategy: {type: OnDelete}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '0',
    pingpong.dev/role: backend, pingpong.dev/shard: '1'}
  name: chat-backend-1-p0
spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  podManagementPolicy: Parallel
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels: {pingpong.dev/cluster: chat, pingpong.dev/partition: '0', pingpong.dev/role: backend, pingpong.dev/shard: '1'}
  serviceName: chat-backend
  template:
    metadata:
      annotations: {pingpong.dev/envoy-config: 57e7dce2beb0a823c41c52a6885179ac, pingpong.dev/parameters: 1881dd110723946eac9e453d64dd6c29}
      labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '0',
        pingpong.dev/role: backend, pingpong.dev/shard: '1'}
    spec:
      containers:
      - {image: 'localhost/pingpong-node-simulated:e2e', name: node}
  updateStrategy: {type: OnDelete}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '1',
    pingpong.dev/role: backend, pingpong.dev/shard: '1'}
  name: chat-backend-1-p1
spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  podManagementPolicy: Parallel
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels: {pingpong.dev/cluster: chat, pingpong.dev/partition: '1', pingpong.dev/role: backend, pingpong.dev/shard: '1'}
  serviceName: chat-backend
  template:
    metadata:
      annotations: {pingpong.dev/envoy-config: 57e7dce2beb0a823c41c52a6885179ac, pingpong.dev/parameters: 1881dd110723946eac9e453d64dd6c29}
      labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '1',
        pingpong.dev/role: backend, pingpong.dev/shard: '1'}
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
  name: chat-backend-0-p0
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {pingpong.dev/cluster: chat, pingpong.dev/partition: '0', pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  unhealthyPodEvictionPolicy: IfHealthyBudget
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '1',
    pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  name: chat-backend-0-p1
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {pingpong.dev/cluster: chat, pingpong.dev/partition: '1', pingpong.dev/role: backend, pingpong.dev/shard: '0'}
  unhealthyPodEvictionPolicy: IfHealthyBudget
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '0',
    pingpong.dev/role: backend, pingpong.dev/shard: '1'}
  name: chat-backend-1-p0
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {pingpong.dev/cluster: chat, pingpong.dev/partition: '0', pingpong.dev/role: backend, pingpong.dev/shard: '1'}
  unhealthyPodEvictionPolicy: IfHealthyBudget
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels: {app.kubernetes.io/managed-by: pingpong-operator, app.kubernetes.io/name: pingpong, pingpong.dev/cluster: chat, pingpong.dev/partition: '1',
    pingpong.dev/role: backend, pingpong.dev/shard: '1'}
  name: chat-backend-1-p1
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {pingpong.dev/cluster: chat, pingpong.dev/partition: '1', pingpong.dev/role: backend, pingpong.dev/shard: '1'}
  unhealthyPodEvictionPolicy: IfHealthyBudget
