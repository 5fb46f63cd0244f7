# Two of everything, in the smallest enclaves: 4Gi of EPC in all. Also set attestation.policy and gateway.host.
environment: staging
platform: SGX
roundInterval: 1s
retention: 720h

# Few accounts leave memory to spare, so four times the usual number of texts can wait for a friend.
# The shard then holds about 70 accounts.
protocol: {ringCells: 2048}

gateway:
  replicas: 2

entry:
  replicas: 2
  enclaveSize: 1Gi

backend:
  copies: 2
  enclaveSize: 1Gi
