# A value that is null is unset.

# The server's name, if the release's will not do: at most 40 letters, digits and hyphens, starting with a letter.
fullnameOverride: ""

# For the PingPongDropServer itself.
labels: {}
annotations: {}

# TLS in front of the server, which speaks plain HTTP. There is no Ingress until host is set.
ingress:
  host: ""
  # The default is the Kubernetes cluster's default class.
  className: ""
  # The Secret with the certificate. The default is NAME-drop-tls.
  tlsSecret: ""
  # An access log would list the readers' addresses. With another controller than ingress-nginx, turn it off in its own way.
  # To have cert-manager fill tlsSecret, add cert-manager.io/cluster-issuer.
  annotations:
    nginx.ingress.kubernetes.io/enable-access-log: "false"

# Every other value is the field of the same name in the resource's spec, and one that is left out takes the
# resource's default. `kubectl explain pingpongdropserver.spec` describes them all.

# A, to which sources write, or B. It must be set, and cannot be changed later.
side: null

# The other side's public key, in quotes, and on side A its URL. Until it is set, the server only publishes its own key.
# The key cannot be changed later.
# peer: {key: "128 hexadecimal digits", url: https://drop.partner.example}

# Who may open desks, each as `pingpong drop key` prints it. The same on both sides.
newsroomKeys: []

# The same on both sides, and fixed for good.
# mailboxes: 10240
# mailboxBytes: 1024
# boardCells: 768
# epoch: 1h

# How often each reader writes, and the proof of work of a write, which is the same on both sides.
# writeInterval: 10s
# workBits: 14

# How long tips wait for journalists, and the claim that holds them. It outlives the release.
# retention: 336h
# volume: {size: 8Gi, storageClassName: fast}

# type (ClusterIP), port (7400), nodePort, sourceRanges and annotations.
service: {}

# The Secret with your own key file, as its value "key". By default the operator makes one, which outlives the release.
# keySecret: own-key

# For the objects and the pod. The pod also takes podLabels, image, imagePullPolicy, imagePullSecrets, resources,
# nodeSelector, tolerations, priorityClassName and env.
commonLabels: {}
