# Start from values-dev.yaml, values-staging.yaml or values-prod.yaml.

# development, staging or production. Production refuses the Simulated platform and needs gateway.host.
environment: production

# For the PingPongCluster itself.
labels: {}
annotations: {}

# The pod that `helm test` runs. It opens an empty session with an entry, through the gateway.
test:
  image: curlimages/curl:8.11.1
  imagePullSecrets: []
  # As in the operator's chart. It matters only if gateway.host is not set.
  clusterDomain: cluster.local

# Every other value is the field of the same name in the PingPongCluster's spec, and one that is left out
# takes the resource's default. `kubectl explain pingpongcluster.spec` describes them all.

# SGX, or Simulated, which gives no privacy from whoever runs the machines. It cannot be changed later.
platform: SGX

# Which enclaves are admitted. SGX needs mrSigner or mrEnclaves, as published with the release:
# 64 hexadecimal digits, in quotes and without 0x.
attestation: {}

# minClients, below which the alert PingPongTooFewClients fires. All else about monitoring is in the operator's chart.
# monitoring: {minClients: 100}

# How many texts can wait for each account, and the file lane. With backend.storeMiB they decide how many
# accounts a shard holds. Changing either drops stored messages.
# protocol: {ringCells: 512}
# files: {enabled: true, cellBytes: 4096, ringCells: 256}

# The public Envoy: host, replicas, service, issuerRef.
gateway: {}

# The enclaves that hold sessions: replicas, maxClients, signUpTokens, enclaveSize, nodeSelector, resources.
entry: {}

# The enclaves that hold messages: shards, copies, autoscaling, routing, enclaveSize, storeMiB, nodeSelector, resources.
backend: {}
