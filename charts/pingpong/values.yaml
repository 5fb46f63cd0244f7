# Start from values-dev.yaml, values-staging.yaml, values-prod.yaml or values-pir.yaml. A value that is null is unset.

# development, staging or production. Production refuses the Simulated platform and needs gateway.host.
environment: production

# The cluster's name, if the release's will not do: at most 40 letters, digits and hyphens, starting with a letter.
fullnameOverride: ""

# For the PingPongCluster itself.
labels: {}
annotations: {}

# The pod that `helm test` runs. It verifies the gateway's certificate and an entry's quote, or a PIR server's key, as a client does.
test:
  # Such as registry.example.org/pingpong/pingpong-client:0.2.0. The default has no registry.
  clientImage: ""
  imagePullSecrets: []

# Every other value is the field of the same name in the PingPongCluster's spec, and one that is left out
# takes the resource's default. `kubectl explain pingpongcluster.spec` describes them all.

# Enclave, the default, or PIR, which needs no SGX and no attestation. It cannot be changed later.
# mode: Enclave

# In PIR mode: ringCells, maxAccounts, serverKeySecret, store (volume, resources) and workers (minReplicas, maxReplicas, clientsPerWorker).
# pir: {maxAccounts: 500}

# SGX, or Simulated, which gives no privacy from whoever runs the machines. It cannot be changed later.
platform: SGX

# Which enclaves are admitted. On SGX, give the release's whole policy: --set-file attestation.policy=policy.json
# Or set mrSigner or mrEnclaves: 64 hexadecimal digits, in quotes and without 0x.
attestation: {}

# Labels for every object and pod of the cluster, and for its pods alone. Each role has podLabels too.
commonLabels: {}
podLabels: {}

# minClients, below which the alert PingPongTooFewClients fires. All else about monitoring is in the operator's chart.
# monitoring: {minClients: 100}

# How many texts can wait for each account, and the file lane. With backend.storeMiB they decide how many
# accounts a shard holds. Changing either drops stored messages.
# protocol: {ringCells: 512}
# files: {enabled: true, cellBytes: 4096, ringCells: 256}

# The public Envoy: host, replicas, service, issuerRef.
gateway: {}

# The enclaves that hold sessions: replicas, maxClients, signUp (Token or Open), signUpTokens, enclaveSize, nodeSelector, resources.
entry: {}

# The enclaves that hold messages: shards, copies, autoscaling, routing, enclaveSize, storeMiB, nodeSelector, resources.
backend: {}

# The enclaves in which people find each other by name: enabled, capacity, copies, enclaveSize, memoryMiB, issuersSecret,
# lookupsPerDay, lettersPerDay, nodeSelector, resources. It is off by default, and PIR mode cannot have it.
# directory: {enabled: true, capacity: 100000}
