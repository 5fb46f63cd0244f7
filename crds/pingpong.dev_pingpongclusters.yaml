---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: pingpongclusters.pingpong.dev
spec:
  group: pingpong.dev
  names:
    kind: PingPongCluster
    listKind: PingPongClusterList
    plural: pingpongclusters
    shortNames:
    - ppc
    singular: pingpongcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.platform
      name: Platform
      type: string
    - jsonPath: .status.readyEntries
      name: Entries
      type: integer
    - jsonPath: .status.clients
      name: Clients
      type: integer
    - jsonPath: .status['wantedShards','wantedWorkers']
      name: Wanted
      type: integer
    - jsonPath: .status.shards
      name: Shards
      type: integer
    - jsonPath: .status.move
      name: Move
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
    - jsonPath: .status.accounts.used
      name: Accounts
      priority: 1
      type: integer
    - jsonPath: .status.accounts.limit
      name: Capacity
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="DirectoryReady")].reason
      name: Directory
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
          PingPongCluster is one messaging service: its gateway, entries and backends, and the profile
          that clients need, published as the ConfigMap NAME-profile.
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
            description: Spec is the cluster that should exist.
            properties:
              attestation:
                default: {}
                description: |-
                  Attestation says which enclaves are admitted. It is also the policy in the client profile.
                  A change attests every pod again, and deletes admitted pods that no longer pass. A shard's
                  last copies are quarantined instead. Nodes hold each other to it too, so a change of anything
                  but mrSigner or minSvn also replaces them one by one.
                properties:
                  acceptedAdvisories:
                    description: |-
                      AcceptedAdvisories lists the Intel advisories, such as INTEL-SA-00615, that a machine may be
                      exposed to. If absent, the verifier's default applies; an empty list accepts none.
                    items:
                      pattern: ^INTEL-[A-Z]{2,4}-[0-9]{5}$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  acceptedTcbStatuses:
                    description: |-
                      AcceptedTCBStatuses lists the patch levels to admit. If absent, the verifier's default applies.
                      Enclaves hold each other to that default, so nodes that pass only a wider list do not link.
                    items:
                      description: TCBStatus is Intel's verdict on a machine's patch
                        level. Revoked can never be accepted.
                      enum:
                      - UpToDate
                      - SWHardeningNeeded
                      - ConfigurationNeeded
                      - ConfigurationAndSWHardeningNeeded
                      - OutOfDate
                      - OutOfDateConfigurationNeeded
                      type: string
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  approval:
                    description: |-
                      Approval is the signature that `pingpong attest approve` puts on a policy. Without one, running
                      enclaves hand nothing to successors that admit more builds or machines than they do.
                    pattern: ^[0-9a-fA-F]{128}$
                    type: string
                  approvalKeys:
                    description: |-
                      ApprovalKeys lists the Ed25519 keys, in hexadecimal, that may approve a later policy which adds
                      builds or machines. Take them from the release.
                    items:
                      pattern: ^[0-9a-fA-F]{64}$
                      type: string
                    maxItems: 8
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  minEvaluationNumber:
                    description: |-
                      MinEvaluationNumber is the oldest edition of Intel's TCB data (tcbEvaluationDataNumber) to
                      judge a machine by. If absent, the verifier's default applies.
                    format: int32
                    minimum: 1
                    type: integer
                  minSvn:
                    default: 1
                    description: MinSVN is the lowest security version of the enclave
                      to admit.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  mrEnclaves:
                    description: MREnclaves lists the exact builds to admit. If absent,
                      any build by MRSigner is admitted.
                    items:
                      description: Measurement is a SHA-256 value in hexadecimal.
                      pattern: ^[0-9a-fA-F]{64}$
                      type: string
                    maxItems: 32
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  mrSigner:
                    description: |-
                      MRSigner is the hash of the key that signed the enclave. Take it from the release, never
                      from a running cluster.
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  platformIds:
                    description: |-
                      PlatformIDs lists the processors to admit, by PPID in hexadecimal. If absent, any genuine
                      processor is admitted, wherever it stands.
                    items:
                      pattern: ^[0-9a-fA-F]{32}$
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                type: object
              backend:
                default: {}
                description: Backend configures the enclaves that hold mailboxes and
                  messages.
                properties:
                  autoscaling:
                    description: |-
                      Autoscaling makes the shards follow accounts and connected clients. Leave it out to drive
                      `shards` by hand, by a HorizontalPodAutoscaler or by KEDA.
                    properties:
                      clientsPerShard:
                        description: |-
                          ClientsPerShard is the number of connected clients that one shard should serve. The default
                          is 80% of the accounts that the backends report room for.
                        format: int32
                        minimum: 1
                        type: integer
                      maxShards:
                        description: MaxShards is the most shards to run.
                        format: int32
                        maximum: 64
                        minimum: 1
                        type: integer
                      minShards:
                        default: 1
                        description: MinShards is the fewest shards to run.
                        format: int32
                        maximum: 64
                        minimum: 1
                        type: integer
                      scaleDownDelay:
                        default: 10m
                        description: ScaleDownDelay is how long fewer shards must
                          have been enough before any is drained, from 10s to 24h.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration from 10s to 24h
                          rule: self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self)
                            >= duration('10s') && duration(self) <= duration('24h')
                    required:
                    - maxShards
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .maxShards
                      message: must be at least minShards
                      rule: self.minShards <= self.maxShards
                  copies:
                    default: 2
                    description: |-
                      Copies is the number of backends in each shard. With one, a restart or an
                      eviction loses what it stores; an upgrade borrows a second.
                    format: int32
                    maximum: 5
                    minimum: 1
                    type: integer
                  enclaveSize:
                    default: 4Gi
                    description: EnclaveSize picks the signed SGX image, and is the
                      EPC that each backend requests.
                    enum:
                    - 1Gi
                    - 4Gi
                    - 16Gi
                    type: string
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
                  image:
                    description: |-
                      Image overrides the operator's image for the role's main container. On SGX it must be the
                      signed image for the role's enclaveSize.
                    type: string
                  imagePullPolicy:
                    description: ImagePullPolicy applies to every container of the
                      role's pods.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imagePullSecrets:
                    description: ImagePullSecrets names Secrets in this namespace
                      to pull the role's images with.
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
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: NodeSelector limits the role to machines with these
                      labels.
                    type: object
                  partitions:
                    description: |-
                      Partitions is deprecated: replace it with routing. Its only effect is that more than one makes
                      Padded the default routing. Immutable.
                    format: int32
                    maximum: 16
                    minimum: 1
                    type: integer
                    x-kubernetes-validations:
                    - message: 'is deprecated and immutable: set routing instead'
                      rule: self == oldSelf
                  podLabels:
                    additionalProperties:
                      description: LabelValue is what Kubernetes allows as the value
                        of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: PodLabels go on the role's pods, over spec.podLabels.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: labels under pingpong.dev/ are the operator's own
                      rule: self.all(key, !key.startsWith('pingpong.dev/'))
                    - message: a label's key is an optional DNS name and a slash,
                        and then up to 63 letters, digits, hyphens, underscores and
                        dots
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  priorityClassName:
                    description: PriorityClassName is the priority class of the role's
                      pods.
                    type: string
                  resources:
                    description: Resources replaces the main container's requests
                      and limits. The operator adds those for SGX.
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
                  routing:
                    description: |-
                      Routing is Broadcast, which sends every read to every shard, or Padded, which sends each shard
                      its share and weakens privacy against a host with many accounts. The default is Broadcast, or
                      Padded if partitions is above 1. Changing it drops stored messages, and clients accept Padded
                      only with a profile that says so.
                    enum:
                    - Broadcast
                    - Padded
                    type: string
                  shards:
                    default: 1
                    description: |-
                      Shards is the number of shards, and the scale subresource. Shards drain before they go, and
                      stay if the others lack room for their accounts. With autoscaling, it is only the number that a new cluster starts at.
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
                  storeMiB:
                    description: |-
                      StoreMiB is each backend's memory for accounts and their messages, and so decides how many
                      accounts a shard holds. The default is half of enclaveSize.
                    format: int32
                    minimum: 16
                    type: integer
                  threads:
                    default: 2
                    description: Threads is the number of threads that a node computes
                      on.
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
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
                type: object
                x-kubernetes-validations:
                - fieldPath: .storeMiB
                  message: must be at most three quarters of enclaveSize
                  rule: '!has(self.storeMiB) || self.storeMiB <= (self.enclaveSize
                    == ''1Gi'' ? 768 : self.enclaveSize == ''4Gi'' ? 3072 : 12288)'
                - fieldPath: .storeMiB
                  message: must be at most 712 in a 1Gi enclave with more than 35
                    threads, whose stacks take the rest
                  rule: '!has(self.storeMiB) || self.enclaveSize != ''1Gi'' || self.threads
                    <= 35 || self.storeMiB <= 712'
                - fieldPath: .routing
                  message: 'set it when you remove partitions: Padded keeps the cluster
                    as it is, and Broadcast drops stored messages'
                  reason: FieldValueRequired
                  rule: has(self.routing) || has(self.partitions) || !has(oldSelf.partitions)
                    || oldSelf.partitions == 1
              clusterId:
                description: |-
                  ClusterID names this service to its clients. The default is NAME.NAMESPACE, so that it
                  survives deleting and re-creating the resource. Immutable.
                maxLength: 253
                pattern: ^[!-~]+$
                type: string
                x-kubernetes-validations:
                - message: 'is immutable: clients'' profiles carry it'
                  rule: self == oldSelf
              commonLabels:
                additionalProperties:
                  description: LabelValue is what Kubernetes allows as the value of
                    a label.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: |-
                  CommonLabels go on the cluster's objects and pods. Changing them replaces the pods one by one,
                  and loses nothing.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: labels under pingpong.dev/ are the operator's own
                  rule: self.all(key, !key.startsWith('pingpong.dev/'))
                - message: a label's key is an optional DNS name and a slash, and
                    then up to 63 letters, digits, hyphens, underscores and dots
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              directory:
                default: {}
                description: Directory configures the enclaves in which people find
                  each other by name. It is off by default.
                properties:
                  capacity:
                    default: 100000
                    description: |-
                      Capacity is the most accounts that the directory takes. Every account that connects counts,
                      with a name or without. It cannot be lowered while the directory is on.
                    format: int32
                    maximum: 10000000
                    minimum: 1
                    type: integer
                  copies:
                    default: 2
                    description: |-
                      Copies is the number of pods that each hold the whole directory. With one, a restart or an
                      eviction empties it; an upgrade borrows a second.
                    format: int32
                    maximum: 3
                    minimum: 1
                    type: integer
                  enabled:
                    default: false
                    description: |-
                      Enabled runs the directory. Changing it replaces the entries one by one, and loses no message.
                      Turning it off drops every name and friend request, which clients publish again once it is back.
                    type: boolean
                  enclaveSize:
                    default: 1Gi
                    description: EnclaveSize picks the signed SGX image, and is the
                      EPC that each copy requests.
                    enum:
                    - 1Gi
                    - 4Gi
                    - 16Gi
                    type: string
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
                  image:
                    description: |-
                      Image overrides the operator's image for the role's main container. On SGX it must be the
                      signed image for the role's enclaveSize.
                    type: string
                  imagePullPolicy:
                    description: ImagePullPolicy applies to every container of the
                      role's pods.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imagePullSecrets:
                    description: ImagePullSecrets names Secrets in this namespace
                      to pull the role's images with.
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
                  issuersSecret:
                    description: |-
                      IssuersSecret names your own Secret, whose value "keys" holds the stamp keys of up to 16 issuers
                      of vouchers, separated by white space. When it changes, the copies are replaced one by one.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  lettersPerDay:
                    default: 10
                    description: LettersPerDay is the most friend requests that an
                      account may leave in a day. A change applies from the next day.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  lookupsPerDay:
                    default: 1000
                    description: LookupsPerDay is the most names that an account may
                      look up in a day. A change applies from the next day.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  memoryMiB:
                    description: |-
                      MemoryMiB is each copy's memory for its table of accounts and its cache of the volume's pages.
                      The default is half of enclaveSize.
                    format: int32
                    minimum: 16
                    type: integer
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: NodeSelector limits the role to machines with these
                      labels.
                    type: object
                  podLabels:
                    additionalProperties:
                      description: LabelValue is what Kubernetes allows as the value
                        of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: PodLabels go on the role's pods, over spec.podLabels.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: labels under pingpong.dev/ are the operator's own
                      rule: self.all(key, !key.startsWith('pingpong.dev/'))
                    - message: a label's key is an optional DNS name and a slash,
                        and then up to 63 letters, digits, hyphens, underscores and
                        dots
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  priorityClassName:
                    description: PriorityClassName is the priority class of the role's
                      pods.
                    type: string
                  resources:
                    description: Resources replaces the main container's requests
                      and limits. The operator adds those for SGX.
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
                  volumeMiB:
                    description: |-
                      VolumeMiB is the ephemeral storage that each copy requests for its encrypted pages. The default
                      is the least that capacity needs: 96 KiB for each account, and 64 MiB more.
                    format: int32
                    type: integer
                type: object
                x-kubernetes-validations:
                - fieldPath: .capacity
                  message: 'cannot be lowered while the directory is on: its accounts
                    might not fit'
                  rule: '!has(self.enabled) || !self.enabled || !oldSelf.enabled ||
                    self.capacity >= oldSelf.capacity'
                - fieldPath: .memoryMiB
                  message: must be at most three quarters of enclaveSize
                  rule: '!has(self.memoryMiB) || self.memoryMiB <= (self.enclaveSize
                    == ''1Gi'' ? 768 : self.enclaveSize == ''4Gi'' ? 3072 : 12288)'
                - fieldPath: .capacity
                  message: 'needs 1 MiB of memory for every 2048 accounts, and 8 MiB
                    more: raise memoryMiB or enclaveSize'
                  rule: '!has(self.capacity) || self.capacity <= 2048 * ((has(self.memoryMiB)
                    ? self.memoryMiB : self.enclaveSize == ''1Gi'' ? 512 : self.enclaveSize
                    == ''4Gi'' ? 2048 : 8192) - 8)'
                - fieldPath: .volumeMiB
                  message: must hold 96 KiB for each account of capacity, and 64 MiB
                    more; leave it out to get just that
                  rule: '!has(self.volumeMiB) || self.volumeMiB * 1024 >= self.capacity
                    * 96 + 65536'
              entry:
                default: {}
                description: Entry configures the enclaves that hold clients' sessions.
                properties:
                  enclaveSize:
                    default: 1Gi
                    description: EnclaveSize picks the signed SGX image, and is the
                      EPC that each entry requests.
                    enum:
                    - 1Gi
                    - 4Gi
                    - 16Gi
                    type: string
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
                  image:
                    description: |-
                      Image overrides the operator's image for the role's main container. On SGX it must be the
                      signed image for the role's enclaveSize.
                    type: string
                  imagePullPolicy:
                    description: ImagePullPolicy applies to every container of the
                      role's pods.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imagePullSecrets:
                    description: ImagePullSecrets names Secrets in this namespace
                      to pull the role's images with.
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
                  maxClients:
                    default: 20000
                    description: |-
                      MaxClients is the most clients that one entry accepts. On SGX it takes no more than fit
                      in its enclave.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: NodeSelector limits the role to machines with these
                      labels.
                    type: object
                  podLabels:
                    additionalProperties:
                      description: LabelValue is what Kubernetes allows as the value
                        of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: PodLabels go on the role's pods, over spec.podLabels.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: labels under pingpong.dev/ are the operator's own
                      rule: self.all(key, !key.startsWith('pingpong.dev/'))
                    - message: a label's key is an optional DNS name and a slash,
                        and then up to 63 letters, digits, hyphens, underscores and
                        dots
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  priorityClassName:
                    description: PriorityClassName is the priority class of the role's
                      pods.
                    type: string
                  replicas:
                    default: 2
                    description: Replicas is the number of entries.
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
                  resources:
                    description: Resources replaces the main container's requests
                      and limits. The operator adds those for SGX.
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
                  signUp:
                    description: |-
                      SignUp is Token, which admits only clients that show a sign-up token, or Open, which admits
                      anyone. If absent, a new SGX or PIR cluster takes Token, a new Simulated one Open, and one that
                      already runs keeps what it has. Clients show their token at every connection, so a change to
                      Token shuts out existing users until they have one.
                    enum:
                    - Token
                    - Open
                    type: string
                  signUpTokens:
                    description: |-
                      SignUpTokens names your own Secret of tokens, and implies signUp Token. They are separated by
                      white space and have 16 characters or more. Entries read them when they start. If absent, the
                      operator makes the Secret NAME-sign-up with one token.
                    properties:
                      key:
                        default: tokens
                        description: Key is the value's key in it.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  threads:
                    default: 2
                    description: Threads is the number of threads that a node computes
                      on.
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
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
                type: object
                x-kubernetes-validations:
                - fieldPath: .signUp
                  message: 'cannot be Open while signUpTokens is set: remove one of
                    the two'
                  rule: '!has(self.signUpTokens) || !has(self.signUp) || self.signUp
                    == ''Token'''
                - fieldPath: .signUp
                  message: 'set it when you remove signUpTokens: Open admits anyone,
                    and Token only those with the operator''s token'
                  reason: FieldValueRequired
                  rule: has(self.signUp) || has(self.signUpTokens) || !has(oldSelf.signUpTokens)
              files:
                default: {}
                description: |-
                  Files configures the file lane, a second store with larger cells. Changing it restarts every
                  node and drops stored messages, which senders then resend.
                properties:
                  cellBytes:
                    default: 4096
                    description: |-
                      CellBytes is the size of the cell that each client with the lane writes, and of the one that
                      it reads, in every round.
                    format: int32
                    maximum: 16384
                    minimum: 1024
                    multipleOf: 32
                    type: integer
                  enabled:
                    default: true
                    description: |-
                      Enabled offers accounts the file lane. At the default sizes, an account that takes it needs
                      about nine times the memory. Without it, files travel as slowly as texts.
                    type: boolean
                  ringCells:
                    default: 256
                    description: |-
                      RingCells is the number of cells that each account has for files. Three quarters of them can
                      wait for friends who are offline.
                    format: int32
                    maximum: 16384
                    minimum: 64
                    multipleOf: 64
                    type: integer
                type: object
              gateway:
                default: {}
                description: Gateway configures the public Envoy that clients connect
                  to.
                properties:
                  addresses:
                    description: |-
                      Addresses replaces https://HOST:PORT in the profile, for clients that come through a node
                      port or a forwarded port. They still check the certificate against host.
                    items:
                      pattern: ^https://([-a-z0-9.]+|\[[0-9a-f:]+\]):[0-9]{1,5}$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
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
                  host:
                    description: |-
                      Host is the DNS name or IPv4 address that clients dial, and the name in the gateway's
                      certificate. The default is the Service's name, which works only inside Kubernetes.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$
                    type: string
                  image:
                    description: |-
                      Image overrides the operator's image for the role's main container. On SGX it must be the
                      signed image for the role's enclaveSize.
                    type: string
                  imagePullPolicy:
                    description: ImagePullPolicy applies to every container of the
                      role's pods.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imagePullSecrets:
                    description: ImagePullSecrets names Secrets in this namespace
                      to pull the role's images with.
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
                  issuerRef:
                    description: |-
                      IssuerRef names the cert-manager issuer of the gateway's certificate. If absent, the cluster
                      gets a self-signed CA, whose root goes in the profile and is deleted with the resource.
                    properties:
                      group:
                        default: cert-manager.io
                        description: Group is the issuer's API group.
                        type: string
                      kind:
                        default: Issuer
                        description: Kind is Issuer, ClusterIssuer, or the kind of
                          an external issuer.
                        type: string
                      name:
                        description: Name is the issuer's name.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: NodeSelector limits the role to machines with these
                      labels.
                    type: object
                  podLabels:
                    additionalProperties:
                      description: LabelValue is what Kubernetes allows as the value
                        of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: PodLabels go on the role's pods, over spec.podLabels.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: labels under pingpong.dev/ are the operator's own
                      rule: self.all(key, !key.startsWith('pingpong.dev/'))
                    - message: a label's key is an optional DNS name and a slash,
                        and then up to 63 letters, digits, hyphens, underscores and
                        dots
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  priorityClassName:
                    description: PriorityClassName is the priority class of the role's
                      pods.
                    type: string
                  replicas:
                    default: 2
                    description: Replicas is the number of gateways.
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
                  resources:
                    description: Resources replaces the main container's requests
                      and limits. The operator adds those for SGX.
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
                  service:
                    default: {}
                    description: Service configures the gateway's Service.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations go on the Service, to configure a
                          cloud's load balancer.
                        type: object
                      nodePort:
                        description: NodePort fixes the port on each machine. With
                          type NodePort, it is the port in the profile.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      port:
                        default: 443
                        description: Port is the Service's port.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      type:
                        default: LoadBalancer
                        description: Type is the Service's type.
                        enum:
                        - LoadBalancer
                        - NodePort
                        - ClusterIP
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .nodePort
                      message: needs type NodePort or LoadBalancer
                      rule: '!has(self.nodePort) || self.type != ''ClusterIP'''
                  tlsRoots:
                    description: |-
                      TLSRoots is the PEM that the profile tells clients to trust, if issuerRef is a private CA.
                      If absent, clients use their system's roots.
                    maxLength: 65536
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be PEM certificates and no key: it is published
                        in the profile'
                      rule: self.contains('-----BEGIN CERTIFICATE-----') && !self.contains('PRIVATE
                        KEY')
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
                type: object
                x-kubernetes-validations:
                - fieldPath: .tlsRoots
                  message: 'needs issuerRef: without one, the profile carries the
                    cluster''s own root'
                  rule: '!has(self.tlsRoots) || has(self.issuerRef)'
                - fieldPath: .host
                  message: issuerRef needs a host to certify
                  reason: FieldValueRequired
                  rule: '!has(self.issuerRef) || has(self.host)'
              mesh:
                default: {}
                description: Mesh configures mutual TLS between the pods.
                properties:
                  certificateLifetime:
                    default: 1h
                    description: |-
                      CertificateLifetime is how long a pod's certificate lasts, from 1m to 24h. A pod attests
                      again at half of it, so half of it is also how long the operator may be away.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1m to 24h
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self)
                        >= duration('1m') && duration(self) <= duration('24h')
                  sidecarImage:
                    description: SidecarImage overrides the operator's Envoy image
                      beside every node.
                    type: string
                  sidecarResources:
                    description: SidecarResources replaces the requests and limits
                      of the Envoy beside every node.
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
                type: object
              mode:
                default: Enclave
                description: |-
                  Mode is Enclave, or PIR, which trusts nothing on the server and needs no SGX. A PIR cluster
                  ignores platform, attestation, sgx, files, backend, protocol.ringCells, and all of entry but
                  signUp and signUpTokens. Immutable.
                enum:
                - Enclave
                - PIR
                type: string
                x-kubernetes-validations:
                - message: 'is immutable: clients'' profiles pin it'
                  rule: self == oldSelf
              monitoring:
                default: {}
                description: Monitoring sets this cluster's alert thresholds.
                properties:
                  minClients:
                    default: 100
                    description: |-
                      MinClients is the fewest connected clients that make a crowd to hide in. Below it, the alert
                      PingPongTooFewClients fires; the service goes on. 0 turns the alert off.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              pir:
                default: {}
                description: PIR configures the store and the workers. It is ignored
                  in Enclave mode.
                properties:
                  broadcastAccounts:
                    description: |-
                      BroadcastAccounts is the number of accounts up to which clients download every new row. Beyond
                      it they send PIR queries. If absent, it follows from the sizes. A change needs a new profile
                      for every client.
                    format: int32
                    maximum: 8192
                    minimum: 0
                    type: integer
                  maxAccounts:
                    default: 500
                    description: MaxAccounts is the most accounts that the store takes.
                    format: int32
                    maximum: 8192
                    minimum: 1
                    type: integer
                  ringCells:
                    default: 64
                    description: |-
                      RingCells is the number of cells that each account has for messages that wait. It can only
                      grow, and a change needs a new profile for every client.
                    format: int32
                    maximum: 16384
                    minimum: 64
                    multipleOf: 64
                    type: integer
                    x-kubernetes-validations:
                    - message: 'can only grow: the store''s rings hold messages'
                      rule: self >= oldSelf
                  serverKeySecret:
                    description: |-
                      ServerKeySecret names your own Secret, whose value "key" is an X25519 secret key in 64
                      hexadecimal digits. If absent, the operator makes the Secret NAME-server-key, which outlives
                      the resource.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  store:
                    default: {}
                    description: Store configures the one pod that keeps accounts
                      and messages on a volume.
                    properties:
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
                      image:
                        description: |-
                          Image overrides the operator's image for the role's main container. On SGX it must be the
                          signed image for the role's enclaveSize.
                        type: string
                      imagePullPolicy:
                        description: ImagePullPolicy applies to every container of
                          the role's pods.
                        enum:
                        - Always
                        - IfNotPresent
                        - Never
                        type: string
                      imagePullSecrets:
                        description: ImagePullSecrets names Secrets in this namespace
                          to pull the role's images with.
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
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector limits the role to machines with
                          these labels.
                        type: object
                      podLabels:
                        additionalProperties:
                          description: LabelValue is what Kubernetes allows as the
                            value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: PodLabels go on the role's pods, over spec.podLabels.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: labels under pingpong.dev/ are the operator's own
                          rule: self.all(key, !key.startsWith('pingpong.dev/'))
                        - message: a label's key is an optional DNS name and a slash,
                            and then up to 63 letters, digits, hyphens, underscores
                            and dots
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      priorityClassName:
                        description: PriorityClassName is the priority class of the
                          role's pods.
                        type: string
                      resources:
                        description: Resources replaces the main container's requests
                          and limits. The operator adds those for SGX.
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
                        description: Volume describes the store's PersistentVolumeClaim,
                          which outlives the resource. Immutable.
                        properties:
                          size:
                            default: 1Gi
                            description: Size is the storage to request, in Mi, Gi
                              or Ti.
                            maxLength: 8
                            pattern: ^[1-9][0-9]{0,5}[MGT]i$
                            type: string
                          storageClassName:
                            description: StorageClassName is the claim's class. If
                              absent, it is the Kubernetes cluster's default.
                            maxLength: 253
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: 'is immutable: to enlarge the volume, edit its
                            PersistentVolumeClaim'
                          rule: self == oldSelf
                    type: object
                  workers:
                    default: {}
                    description: Workers configures the pods that hold clients' sessions
                      and answer their queries.
                    properties:
                      clientsPerWorker:
                        default: 500
                        description: ClientsPerWorker is the number of connected clients
                          that one worker should serve.
                        format: int32
                        minimum: 1
                        type: integer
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
                      image:
                        description: |-
                          Image overrides the operator's image for the role's main container. On SGX it must be the
                          signed image for the role's enclaveSize.
                        type: string
                      imagePullPolicy:
                        description: ImagePullPolicy applies to every container of
                          the role's pods.
                        enum:
                        - Always
                        - IfNotPresent
                        - Never
                        type: string
                      imagePullSecrets:
                        description: ImagePullSecrets names Secrets in this namespace
                          to pull the role's images with.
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
                      maxClients:
                        default: 2000
                        description: MaxClients is the most clients that one worker
                          accepts.
                        format: int32
                        maximum: 100000
                        minimum: 1
                        type: integer
                      maxReplicas:
                        default: 8
                        description: MaxReplicas is the most workers to run.
                        format: int32
                        maximum: 64
                        minimum: 1
                        type: integer
                      minReplicas:
                        default: 2
                        description: MinReplicas is the fewest workers to run.
                        format: int32
                        maximum: 64
                        minimum: 1
                        type: integer
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector limits the role to machines with
                          these labels.
                        type: object
                      podLabels:
                        additionalProperties:
                          description: LabelValue is what Kubernetes allows as the
                            value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: PodLabels go on the role's pods, over spec.podLabels.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: labels under pingpong.dev/ are the operator's own
                          rule: self.all(key, !key.startsWith('pingpong.dev/'))
                        - message: a label's key is an optional DNS name and a slash,
                            and then up to 63 letters, digits, hyphens, underscores
                            and dots
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      priorityClassName:
                        description: PriorityClassName is the priority class of the
                          role's pods.
                        type: string
                      resources:
                        description: Resources replaces the main container's requests
                          and limits. The operator adds those for SGX.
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
                      scaleDownDelay:
                        default: 10m
                        description: ScaleDownDelay is how long fewer workers must
                          have been enough before any is removed, from 10s to 24h.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration from 10s to 24h
                          rule: self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self)
                            >= duration('10s') && duration(self) <= duration('24h')
                      threads:
                        default: 2
                        description: Threads is the number of threads that a node
                          computes on.
                        format: int32
                        maximum: 64
                        minimum: 1
                        type: integer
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
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .maxReplicas
                      message: must be at least minReplicas
                      rule: '!has(self.minReplicas) || self.minReplicas <= self.maxReplicas'
                    - fieldPath: .clientsPerWorker
                      message: must be less than maxClients, or full workers would
                        refuse the clients that call for another
                      rule: '!has(self.maxClients) || self.clientsPerWorker < self.maxClients
                        || self.minReplicas == self.maxReplicas'
                type: object
              platform:
                default: SGX
                description: |-
                  Platform is SGX, or Simulated to try the product without the hardware. Simulated gives no
                  privacy from whoever runs the machines. Immutable.
                enum:
                - SGX
                - Simulated
                type: string
                x-kubernetes-validations:
                - message: 'is immutable: clients'' profiles pin it'
                  rule: self == oldSelf
              podLabels:
                additionalProperties:
                  description: LabelValue is what Kubernetes allows as the value of
                    a label.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: PodLabels go on the pods of every role, over commonLabels.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: labels under pingpong.dev/ are the operator's own
                  rule: self.all(key, !key.startsWith('pingpong.dev/'))
                - message: a label's key is an optional DNS name and a slash, and
                    then up to 63 letters, digits, hyphens, underscores and dots
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              protocol:
                default: {}
                description: |-
                  Protocol sets the sizes of frames, mailboxes and rings. Changing it restarts every node and
                  drops stored messages, which senders then resend.
                properties:
                  budgetBurst:
                    description: 'BudgetBurst is deprecated and ignored: there is
                      no write budget. Remove it.'
                    format: int32
                    type: integer
                  budgetPerHour:
                    description: 'BudgetPerHour is deprecated and ignored: there is
                      no write budget. Remove it.'
                    format: int32
                    type: integer
                  cellBytes:
                    default: 256
                    description: CellBytes is the size of the cells that messages
                      are cut into. Immutable.
                    format: int32
                    maximum: 4096
                    minimum: 256
                    multipleOf: 32
                    type: integer
                    x-kubernetes-validations:
                    - message: 'is immutable: clients'' profiles carry it'
                      rule: self == oldSelf
                  friends:
                    default: 512
                    description: Friends is the most friends that an account can have.
                      Immutable.
                    format: int32
                    maximum: 4096
                    minimum: 64
                    multipleOf: 64
                    type: integer
                    x-kubernetes-validations:
                    - message: 'is immutable: clients'' profiles carry it'
                      rule: self == oldSelf
                  reads:
                    default: 1
                    description: Reads is the number of cells, real or dummy, that
                      a client reads each round.
                    format: int32
                    maximum: 8
                    minimum: 1
                    type: integer
                  ringCells:
                    default: 512
                    description: |-
                      RingCells is the number of cells that each account has for texts that wait. An eighth of them
                      can wait for any one friend. A larger ring means fewer accounts in the same memory.
                    format: int32
                    maximum: 16384
                    minimum: 64
                    multipleOf: 64
                    type: integer
                  writes:
                    default: 1
                    description: Writes is the number of cells, real or dummy, that
                      a client writes each round.
                    format: int32
                    maximum: 8
                    minimum: 1
                    type: integer
                type: object
              retention:
                default: 720h
                description: |-
                  Retention is how long a sent message waits for its recipient after its sender has gone offline,
                  from 1m to 720h. Changing it replaces the nodes one by one, and loses nothing.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 1m to 720h; write days as hours
                  rule: self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self)
                    >= duration('1m') && duration(self) <= duration('720h')
              roundInterval:
                default: 1s
                description: |-
                  RoundInterval is the time between two frames of a client, from 10ms to 60s. Changing it
                  replaces the nodes one by one, and loses nothing. Clients refuse a shorter one than their profile's.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 10ms to 60s
                  rule: self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self)
                    >= duration('10ms') && duration(self) <= duration('60s')
              sgx:
                default: {}
                description: SGX describes the SGX machines. It is ignored on the
                  Simulated platform.
                properties:
                  aesmSocketDirectory:
                    default: /var/run/aesmd
                    description: AESMSocketDirectory is the directory on each machine
                      that holds the quote helper's aesm.socket.
                    maxLength: 253
                    pattern: ^(/[A-Za-z0-9_][-A-Za-z0-9_.]*)*/aesmd$
                    type: string
                  deviceGroup:
                    description: |-
                      DeviceGroup is the id of the group that may open /dev/sgx_enclave, on machines where not every
                      user may. Every enclave joins it.
                    format: int64
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
              suspend:
                description: |-
                  Suspend stops the operator from changing workloads, Services, the layout and the profile.
                  Pods are still attested against the current policy, and their certificates renewed.
                type: boolean
            type: object
            x-kubernetes-validations:
            - fieldPath: .attestation.mrSigner
              message: on SGX, set mrSigner or mrEnclaves to the measurement published
                with the release; without one, any enclave would be admitted
              reason: FieldValueRequired
              rule: self.mode == 'PIR' || self.platform != 'SGX' || has(self.attestation.mrSigner)
                || has(self.attestation.mrEnclaves)
            - fieldPath: .clusterId
              message: 'cannot be added or removed: clients'' profiles carry it'
              rule: has(self.clusterId) == has(oldSelf.clusterId)
            - fieldPath: .pir.maxAccounts
              message: maxAccounts times ringCells must be at most 16384 times the
                cells that fit in 8192 bytes, which is 8192 accounts at the default
                sizes
              rule: self.mode != 'PIR' || self.pir.maxAccounts * self.pir.ringCells
                <= 16384 * (8192 / self.protocol.cellBytes)
            - fieldPath: .pir.ringCells
              message: times protocol.cellBytes must be at most 4194304, since a client
                downloads its own ring
              rule: self.mode != 'PIR' || self.pir.ringCells * self.protocol.cellBytes
                <= 4194304
            - fieldPath: .backend.shards
              message: 'a PIR cluster has no shards to scale: set pir.workers.minReplicas
                and maxReplicas'
              rule: self.mode != 'PIR' || self.backend.shards == oldSelf.backend.shards
            - fieldPath: .directory.enabled
              message: 'the directory needs enclaves, and a PIR cluster has none:
                its people meet by invitation links'
              rule: self.mode != 'PIR' || !self.directory.enabled
          status:
            default:
              observedGeneration: -1
            description: Status is what the operator last saw.
            properties:
              accounts:
                description: Accounts says how full the shards are. It is absent while
                  accounts move, or a shard does not answer.
                properties:
                  limit:
                    description: Limit is the number that fit. For shards, that is
                      at the present mix of accounts with and without the file lane.
                    format: int64
                    type: integer
                  used:
                    description: Used is the number of accounts, online or not.
                    format: int64
                    type: integer
                required:
                - limit
                - used
                type: object
              address:
                description: Address is the first address in the client profile.
                type: string
              clients:
                description: Clients is the number of connected clients. It is absent
                  while that is not known.
                format: int32
                type: integer
              conditions:
                description: |-
                  Conditions are Ready and Attested; Reconciling and Stalled while they are true; Scaled in Enclave
                  mode; SGXAvailable on SGX; Autoscaling if shards or workers follow the clients; and DirectoryReady
                  while the directory is on. Ready does not wait for the directory.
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
              directory:
                description: Directory is present while the directory is on.
                properties:
                  accounts:
                    description: Accounts says how full it is. It is absent while
                      no such copy answers.
                    properties:
                      limit:
                        description: Limit is the number that fit. For shards, that
                          is at the present mix of accounts with and without the file
                          lane.
                        format: int64
                        type: integer
                      used:
                        description: Used is the number of accounts, online or not.
                        format: int64
                        type: integer
                    required:
                    - limit
                    - used
                    type: object
                  readyCopies:
                    description: ReadyCopies is the number of copies that are attested
                      and hold the directory.
                    format: int32
                    type: integer
                required:
                - readyCopies
                type: object
              layout:
                description: Layout is the layout that nodes are given. An operator
                  resumes a move from it.
                properties:
                  copies:
                    description: Copies is the number of backends in each shard.
                    format: int32
                    type: integer
                  directoryCopies:
                    description: DirectoryCopies is the number of the directory's
                      copies.
                    format: int32
                    type: integer
                  epoch:
                    description: Epoch orders layouts. No two share one.
                    format: int64
                    type: integer
                  move:
                    description: Move is the change of shards that is under way, if
                      one is.
                    properties:
                      shards:
                        description: Shards is the number of moving shards.
                        format: int32
                        type: integer
                      stage:
                        description: Stage is Joining and then Filling for shards
                          that come, and Draining for shards that go.
                        enum:
                        - Joining
                        - Filling
                        - Draining
                        type: string
                    required:
                    - shards
                    - stage
                    type: object
                  shards:
                    description: Shards is the number of shards that serve and are
                      not moving.
                    format: int32
                    type: integer
                required:
                - copies
                - epoch
                - shards
                type: object
              lull:
                description: Lull is present while the autoscaler waits out scaleDownDelay.
                properties:
                  shards:
                    description: Shards is the most that any moment of it needed.
                    format: int32
                    type: integer
                  since:
                    description: Since is when it began.
                    format: date-time
                    type: string
                required:
                - shards
                - since
                type: object
              move:
                description: |-
                  Move sums up a change of shards that is under way, such as "Filling 1->3 (4/6)": the stage,
                  the shards before and after, and the backends that are through with the stage.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes, or -1 before the first.
                format: int64
                type: integer
              platform:
                description: Platform is that of the spec, or PIR in that mode.
                type: string
              readyBackends:
                description: ReadyBackends is the number of backends that are attested
                  and serving, over all shards, or 1 for a ready store.
                format: int32
                type: integer
              readyEntries:
                description: ReadyEntries is the number of entries that are attested
                  and serving, or of ready workers.
                format: int32
                type: integer
              receiptKeySecret:
                description: ReceiptKeySecret names the Secret in which the operator
                  put the key of the directory's receipts. It never makes a second.
                type: string
              routing:
                description: Routing is the routing that the spec results in.
                enum:
                - Broadcast
                - Padded
                type: string
              selector:
                description: Selector selects the backends' pods, for the scale subresource.
                type: string
              serverKey:
                description: ServerKey is the X25519 public key that a PIR cluster's
                  profile pins, in hexadecimal.
                type: string
              shards:
                description: Shards is the number of shards that have a ready copy.
                  It changes when a move ends.
                format: int32
                type: integer
              signUp:
                description: SignUp is who may use the cluster, with the default applied.
                enum:
                - Token
                - Open
                type: string
              signUpSecret:
                description: SignUpSecret names the Secret in which the operator put
                  the first sign-up token. It never makes a second.
                type: string
              wantedShards:
                description: WantedShards is the number of shards that the spec or
                  the autoscaler asks for.
                format: int32
                type: integer
              wantedWorkers:
                description: WantedWorkers is the number of workers that the autoscaler
                  asks for, in PIR mode.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must be at most 40 lower-case letters, digits and
            hyphens, starting with a letter: Services and pods are named after it'
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.backend.shards
        statusReplicasPath: .status.shards
      status: {}
