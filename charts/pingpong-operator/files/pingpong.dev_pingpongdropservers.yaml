---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: pingpongdropservers.pingpong.dev
spec:
  group: pingpong.dev
  names:
    kind: PingPongDropServer
    listKind: PingPongDropServerList
    plural: pingpongdropservers
    shortNames:
    - ppdrop
    singular: pingpongdropserver
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.side
      name: Side
      type: string
    - jsonPath: .status.desks
      name: Desks
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Colocated")].status
      name: Colocated
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.address
      name: Address
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PingPongDropServer is one of the two servers of a drop box. Another organisation runs the other:
          whoever controls both can tell which reader wrote a tip.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the drop server that should exist.
            properties:
              boardCells:
                default: 768
                description: BoardCells is the size of the board of replies that every
                  reader downloads. The same on both sides. Immutable.
                format: int32
                maximum: 4096
                minimum: 128
                type: integer
                x-kubernetes-validations:
                - message: 'is immutable: desks'' cards pin it'
                  rule: self == oldSelf
              commonLabels:
                additionalProperties:
                  description: LabelValue is what Kubernetes allows as the value of
                    a label.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: CommonLabels go on the server's objects and its pod.
                  Changing them restarts the pod.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: labels under pingpong.dev/ are the operator's own
                  rule: self.all(key, !key.startsWith('pingpong.dev/'))
                - message: a label's key is an optional DNS name and a slash, and
                    then up to 63 letters, digits, hyphens, underscores and dots
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              env:
                description: |-
                  Env adds environment variables to the main container. One that the operator sets keeps the
                  operator's value. An SGX enclave sees only those that its manifest names.
                items:
                  description: EnvVar is an environment variable.
                  properties:
                    name:
                      description: Name is the variable's name.
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                    value:
                      description: Value is the variable's value.
                      type: string
                  required:
                  - name
                  - value
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              epoch:
                default: 1h
                description: |-
                  Epoch is how long writes are gathered before journalists may read them, from 1s to 24h. A tip
                  hides among the writes of its epoch. The same on both sides. Immutable.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 1s to 24h
                  rule: self.matches('^([0-9]{1,6}(s|m|h))+$') && duration(self) >=
                    duration('1s') && duration(self) <= duration('24h')
                - message: 'is immutable: desks'' cards pin it'
                  rule: duration(self) == duration(oldSelf)
              image:
                description: |-
                  Image overrides the operator's image for the role's main container. On SGX it must be the
                  signed image for the role's enclaveSize.
                type: string
              imagePullPolicy:
                description: ImagePullPolicy applies to every container of the role's
                  pods.
                enum:
                - Always
                - IfNotPresent
                - Never
                type: string
              imagePullSecrets:
                description: ImagePullSecrets names Secrets in this namespace to pull
                  the role's images with.
                items:
                  description: |-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      default: ""
                      description: |-
                        Name of the referent.
                        This field is effectively required, but due to backwards compatibility is
                        allowed to be empty. Instances of this type with an empty value here are
                        almost certainly wrong.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
                x-kubernetes-list-type: atomic
              keySecret:
                description: |-
                  KeySecret names your own Secret, whose value "key" is the server's key file. If absent, the
                  operator makes the Secret NAME-drop-key, NAME-relay-key or NAME-guard-key, which outlives the resource.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              mailboxBytes:
                default: 1024
                description: MailboxBytes is the size of a mailbox, and so of one
                  write. The same on both sides. Immutable.
                format: int32
                maximum: 32768
                minimum: 1024
                multipleOf: 1024
                type: integer
                x-kubernetes-validations:
                - message: 'is immutable: desks'' cards pin it'
                  rule: self == oldSelf
              mailboxes:
                default: 10240
                description: Mailboxes is the number of mailboxes that each write
                  is spread over. The same on both sides. Immutable.
                format: int32
                maximum: 1048576
                minimum: 320
                type: integer
                x-kubernetes-validations:
                - message: 'is immutable: desks'' cards pin it'
                  rule: self == oldSelf
              newsroomKeys:
                description: NewsroomKeys says who may open desks, each as `pingpong
                  drop key` prints it. Both sides need the same list.
                items:
                  pattern: ^[0-9a-fA-F]{64}$
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              nodeSelector:
                additionalProperties:
                  type: string
                description: NodeSelector limits the role to machines with these labels.
                type: object
              peer:
                description: Peer names the other side. Until it is set, the server
                  only publishes its own key, as status.publicKey.
                properties:
                  key:
                    description: Key is the other side's public key, its status.publicKey.
                      Immutable.
                    maxLength: 128
                    pattern: ^[0-9a-fA-F]{128}$
                    type: string
                    x-kubernetes-validations:
                    - message: 'is immutable: the volume holds shares of what the
                        two sides were sent'
                      rule: self.lowerAscii() == oldSelf.lowerAscii()
                  url:
                    description: URL is where side A reaches side B. Side B ignores
                      it.
                    maxLength: 512
                    pattern: ^https?://([-A-Za-z0-9.]+|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/[-A-Za-z0-9._~/]*)?$
                    type: string
                required:
                - key
                type: object
              podLabels:
                additionalProperties:
                  description: LabelValue is what Kubernetes allows as the value of
                    a label.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: PodLabels go on the role's pods, over spec.podLabels.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: labels under pingpong.dev/ are the operator's own
                  rule: self.all(key, !key.startsWith('pingpong.dev/'))
                - message: a label's key is an optional DNS name and a slash, and
                    then up to 63 letters, digits, hyphens, underscores and dots
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              priorityClassName:
                description: PriorityClassName is the priority class of the role's
                  pods.
                type: string
              resources:
                description: Resources replaces the main container's requests and
                  limits. The operator adds those for SGX.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              retention:
                default: 336h
                description: |-
                  Retention is how long a closed epoch waits to be collected, from 1m to 8760h. Before you
                  lengthen it, enlarge the volume.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 1m to 8760h; write days as hours
                  rule: self.matches('^([0-9]{1,6}(s|m|h))+$') && duration(self) >=
                    duration('1m') && duration(self) <= duration('8760h')
              service:
                description: Service configures the Service through which the server
                  is reached.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations go on the Service, to configure a cloud's
                      load balancer.
                    type: object
                  nodePort:
                    description: NodePort fixes the port on each machine.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  port:
                    description: Port is the Service's port. The default is 7400 for
                      a drop server, 7100 for a relay and 7200 for a guard.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  sourceRanges:
                    description: SourceRanges are the only addresses that the load
                      balancer admits. If absent, it admits all.
                    items:
                      description: Range is an address range in CIDR notation. One
                        address is written as 10.1.2.3/32.
                      maxLength: 43
                      type: string
                      x-kubernetes-validations:
                      - message: must be a range such as 10.1.0.0/16; write one address
                          as 10.1.2.3/32
                        rule: self.matches('^(((25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])/(3[0-2]|[12]?[0-9])|(([0-9a-fA-F]{1,4}:){7}[0-9a-fA-F]{1,4}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4})*)?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4})*)?)/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))$')
                          && self.split(':').size() <= 8
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  type:
                    description: |-
                      Type is the Service's type. The default is LoadBalancer for a relay or a guard. For a drop
                      server it is ClusterIP, since browsers need an Ingress with TLS in front of it.
                    enum:
                    - LoadBalancer
                    - NodePort
                    - ClusterIP
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .nodePort
                  message: needs type NodePort or LoadBalancer
                  rule: '!has(self.nodePort) || has(self.type) && self.type != ''ClusterIP'''
                - fieldPath: .sourceRanges
                  message: needs type LoadBalancer
                  rule: '!has(self.sourceRanges) || has(self.type) && self.type ==
                    ''LoadBalancer'''
              side:
                description: Side is A, to which sources write, or B, which side A
                  calls. Journalists call both. Immutable.
                enum:
                - A
                - B
                type: string
                x-kubernetes-validations:
                - message: 'is immutable: desks'' cards pin it'
                  rule: self == oldSelf
              suspend:
                description: Suspend stops the operator from changing the server's
                  objects.
                type: boolean
              tolerations:
                description: Tolerations lets the role run on tainted machines.
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: |-
                        Effect indicates the taint effect to match. Empty means match all taint effects.
                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: |-
                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                      type: string
                    operator:
                      description: |-
                        Operator represents a key's relationship to the value.
                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod can
                        tolerate all taints of a particular category.
                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: |-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                        negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: |-
                        Value is the taint value the toleration matches to.
                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              volume:
                default: {}
                description: Volume describes the server's PersistentVolumeClaim,
                  which outlives the resource. Immutable.
                properties:
                  size:
                    default: 8Gi
                    description: Size is the storage to request, in Mi, Gi or Ti.
                    maxLength: 8
                    pattern: ^[1-9][0-9]{0,5}[MGT]i$
                    type: string
                  storageClassName:
                    description: StorageClassName is the claim's class. If absent,
                      it is the Kubernetes cluster's default.
                    maxLength: 253
                    type: string
                type: object
                x-kubernetes-validations:
                - message: 'is immutable: to enlarge the volume, edit its PersistentVolumeClaim'
                  rule: self == oldSelf
              workBits:
                default: 14
                description: WorkBits is the proof of work that each write must carry.
                  The same on both sides.
                format: int32
                maximum: 18
                minimum: 0
                type: integer
              writeInterval:
                default: 10s
                description: WriteInterval is the time between two writes of a client,
                  from 50ms to 10m. Side A tells it to clients.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 50ms to 10m
                  rule: self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self)
                    >= duration('50ms') && duration(self) <= duration('10m')
            required:
            - side
            type: object
            x-kubernetes-validations:
            - fieldPath: .peer.url
              message: side A calls side B, and needs its URL
              reason: FieldValueRequired
              rule: self.side != 'A' || !has(self.peer) || has(self.peer.url)
            - fieldPath: .peer
              message: 'cannot be removed: the volume holds shares of what the two
                sides were sent'
              rule: '!has(oldSelf.peer) || has(self.peer)'
            - fieldPath: .mailboxes
              message: times mailboxBytes must be at most 4 GiB
              rule: self.mailboxes * self.mailboxBytes <= 4294967296
            - fieldPath: .writeInterval
              message: must be at most half of epoch, or writes would be stale when
                sent
              rule: duration(self.writeInterval) + duration(self.writeInterval) <=
                duration(self.epoch)
            - fieldPath: .retention
              message: must be at least epoch
              rule: duration(self.retention) >= duration(self.epoch)
            - fieldPath: .volume.size
              message: must be at least 2 x mailboxes x mailboxBytes for each epoch
                of the retention
              optionalOldSelf: true
              rule: oldSelf.hasValue() || 2 * self.mailboxes * self.mailboxBytes *
                (duration(self.retention).getSeconds() / duration(self.epoch).getSeconds()
                + 1) <= quantity(self.volume.size).asInteger()
          status:
            default:
              observedGeneration: -1
            description: Status is what the operator last saw.
            properties:
              address:
                description: Address is HOST:PORT of the load balancer, or of a ClusterIP
                  Service inside Kubernetes.
                type: string
              conditions:
                description: |-
                  Conditions are Ready; Reconciling and Stalled while they are true; and Colocated once the
                  other servers are named. Colocated is true if they run in this Kubernetes, which gives no privacy.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              desks:
                description: Desks is the number of open desks. It is absent while
                  the server does not answer.
                format: int32
                type: integer
              keySecret:
                description: KeySecret names the Secret that publicKey was derived
                  from.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes, or -1 before the first.
                format: int64
                type: integer
              publicKey:
                description: PublicKey is what the other servers know this one by,
                  in hexadecimal.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must be at most 40 lower-case letters, digits and
            hyphens, starting with a letter: Services and pods are named after it'
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')
        - fieldPath: .spec.peer.key
          message: 'is this server''s own key: give the other side''s'
          rule: has(oldSelf.spec.peer) || !has(self.spec.peer) || !has(oldSelf.status.publicKey)
            || self.spec.peer.key.lowerAscii() != oldSelf.status.publicKey
    served: true
    storage: true
    subresources:
      status: {}
