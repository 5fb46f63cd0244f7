# Side A of a drop box. Another organisation runs side B.
# Apply it, swap status.publicKey with them, and then fill in peer. Browsers need TLS in front of the Service tips-drop.
apiVersion: pingpong.dev/v1alpha1
kind: PingPongDropServer
metadata:
  name: tips
spec:
  side: A
  # peer:
  #   key: "side B's status.publicKey"
  #   url: https://drop.partner.example
  # newsroomKeys: ["what `pingpong drop key` prints"]
  retention: 336h
  volume: {size: 8Gi}
