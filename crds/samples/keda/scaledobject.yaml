# Has KEDA, in place of the operator, choose the shards of the cluster "chat" in the namespace "chat".
# Leave spec.backend.autoscaling out of that cluster, or the operator ignores what KEDA asks for.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: chat
  namespace: chat
spec:
  scaleTargetRef: {apiVersion: pingpong.dev/v1alpha1, kind: PingPongCluster, name: chat}
  minReplicaCount: 1 # A cluster cannot have no shard.
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        # The memory that accounts have reserved, counted in shards. It is absent while they move.
        query: |-
          max(pingpong_operator_accounts{namespace="chat", pingpong_dev_cluster="chat"}
          / pingpong_operator_accounts_limit * pingpong_operator_shards)
        threshold: "0.7" # How full the average shard should be.
        ignoreNullValues: "false" # A missing count is an error, and not zero accounts.
