# Two shards with two copies each: 18Gi of EPC in all, best spread over two machines or more.
# Also set attestation.policy and gateway.host.
environment: production
platform: SGX
roundInterval: 1s
retention: 720h

# With the file lane an account takes about 5 MB, and without it 0.55 MB.
# files: {enabled: false}

gateway:
  replicas: 2
  service: {type: LoadBalancer}
  # Without an issuer the gateway gets a self-signed CA, which is deleted with the release.
  # issuerRef: {kind: ClusterIssuer, name: letsencrypt}

entry:
  replicas: 2
  enclaveSize: 1Gi

backend:
  # An upgrade keeps the number that kubectl scale, an HPA or KEDA has set since.
  shards: 2
  copies: 2
  enclaveSize: 4Gi
  # Half of the enclave, the default, holds about 400 accounts a shard. The most that it allows holds 600:
  # storeMiB: 3072
  # Each further shard takes 8Gi of EPC.
  # autoscaling: {minShards: 2, maxShards: 16, scaleDownDelay: 10m}

# Lets people find each other by name. Each of its two copies takes 1Gi of EPC, and 96 KiB of disk for each account of capacity.
# directory: {enabled: true, capacity: 10000}
