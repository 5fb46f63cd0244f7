# A store with a volume, and workers that follow the clients. It needs no SGX. Also set gateway.host.
environment: production
mode: PIR
roundInterval: 2s
retention: 720h

gateway:
  replicas: 2
  service: {type: LoadBalancer}
  # Without an issuer the gateway gets a self-signed CA, which is deleted with the release.
  # issuerRef: {kind: ClusterIssuer, name: letsencrypt}

pir:
  # Beyond 624 accounts, clients send queries, and workers need far more CPU for each client.
  maxAccounts: 500
  store:
    # The claim outlives the release. Without storageClassName, it takes the default class.
    volume: {size: 1Gi}
  workers: {minReplicas: 2, maxReplicas: 8, clientsPerWorker: 500}
