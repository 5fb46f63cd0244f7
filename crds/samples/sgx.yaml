# A production cluster on SGX machines.
apiVersion: pingpong.dev/v1alpha1
kind: PingPongCluster
metadata:
  name: chat
spec:
  platform: SGX
  roundInterval: 1s
  retention: 720h
  files: {enabled: true}
  entry:
    replicas: 2
    signUp: Token # The operator puts the first one in the Secret chat-sign-up.
  backend:
    shards: 2
    copies: 2
    storeMiB: 3072 # About 600 accounts a shard, or 5,400 without files.
    autoscaling: {minShards: 2, maxShards: 16}
  directory: {enabled: true, capacity: 100000} # Two copies, each with 1Gi of EPC and 9.2 GiB of disk.
  attestation:
    # Replace with the signer published with the release. These zeros admit no enclave.
    mrSigner: "0000000000000000000000000000000000000000000000000000000000000000"
    minSvn: 1
  gateway:
    host: chat.example.org
