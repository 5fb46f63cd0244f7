package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pods holds the settings that every role has.
type Pods struct {
	// Image overrides the operator's image for the role's main container. On SGX it must be the
	// signed image for the role's enclaveSize.
	// +optional
	Image string `json:"image,omitempty"`

	// ImagePullPolicy applies to every container of the role's pods.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImagePullSecrets names Secrets in this namespace to pull the role's images with.
	// +listType=atomic
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// Resources replaces the main container's requests and limits. The operator adds those for SGX.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// NodeSelector limits the role to machines with these labels.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Tolerations lets the role run on tainted machines.
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// PriorityClassName is the priority class of the role's pods.
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`

	// PodLabels go on the role's pods, over spec.podLabels.
	// +optional
	PodLabels Labels `json:"podLabels,omitempty"`

	// Env adds environment variables to the main container. One that the operator sets keeps the
	// operator's value. An SGX enclave sees only those that its manifest names.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	Env []EnvVar `json:"env,omitempty"`
}

// EnvVar is an environment variable.
type EnvVar struct {
	// Name is the variable's name.
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	Name string `json:"name"`

	// Value is the variable's value.
	Value string `json:"value"`
}

// EnclaveSize is one of the sizes that a signed image exists for. The size is part of the measurement.
//
// +kubebuilder:validation:Enum="1Gi";"4Gi";"16Gi"
type EnclaveSize string

// Node holds the settings that entries and backends share.
type Node struct {
	Pods `json:",inline"`

	// Threads is the number of threads that a node computes on.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	Threads int32 `json:"threads,omitempty"`
}

// Entry configures the enclaves that hold clients' sessions.
//
// +kubebuilder:validation:XValidation:rule="!has(self.signUpTokens) || !has(self.signUp) || self.signUp == 'Token'",fieldPath=".signUp",message="cannot be Open while signUpTokens is set: remove one of the two"
// +kubebuilder:validation:XValidation:rule="has(self.signUp) || has(self.signUpTokens) || !has(oldSelf.signUpTokens)",fieldPath=".signUp",reason=FieldValueRequired,message="set it when you remove signUpTokens: Open admits anyone, and Token only those with the operator's token"
type Entry struct {
	Node `json:",inline"`

	// Replicas is the number of entries.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// MaxClients is the most clients that one entry accepts. On SGX it takes no more than fit
	// in its enclave.
	// +kubebuilder:default=20000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	MaxClients int32 `json:"maxClients,omitempty"`

	// SignUp is Token, which admits only clients that show a sign-up token, or Open, which admits
	// anyone. If absent, a new SGX or PIR cluster takes Token, a new Simulated one Open, and one that
	// already runs keeps what it has. Clients show their token at every connection, so a change to
	// Token shuts out existing users until they have one.
	// +optional
	SignUp SignUp `json:"signUp,omitempty"`

	// SignUpTokens names your own Secret of tokens, and implies signUp Token. They are separated by
	// white space and have 16 characters or more. Entries read them when they start. If absent, the
	// operator makes the Secret NAME-sign-up with one token.
	// +optional
	SignUpTokens *SecretKey `json:"signUpTokens,omitempty"`

	// EnclaveSize picks the signed SGX image, and is the EPC that each entry requests.
	// +kubebuilder:default="1Gi"
	// +optional
	EnclaveSize EnclaveSize `json:"enclaveSize,omitempty"`
}

// SignUp is who may use a cluster.
//
// +kubebuilder:validation:Enum=Token;Open
type SignUp string

// The ways to sign up.
const (
	SignUpToken SignUp = "Token"
	SignUpOpen  SignUp = "Open"
)

// SecretKey is one value of a Secret in the cluster's namespace.
type SecretKey struct {
	// Name is the Secret's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`

	// Key is the value's key in it.
	// +kubebuilder:default=tokens
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	Key string `json:"key,omitempty"`
}

// Backend configures the enclaves that hold mailboxes and messages.
//
// +kubebuilder:validation:XValidation:rule="!has(self.storeMiB) || self.storeMiB <= (self.enclaveSize == '1Gi' ? 768 : self.enclaveSize == '4Gi' ? 3072 : 12288)",fieldPath=".storeMiB",message="must be at most three quarters of enclaveSize"
// +kubebuilder:validation:XValidation:rule="!has(self.storeMiB) || self.enclaveSize != '1Gi' || self.threads <= 35 || self.storeMiB <= 712",fieldPath=".storeMiB",message="must be at most 712 in a 1Gi enclave with more than 35 threads, whose stacks take the rest"
// +kubebuilder:validation:XValidation:rule="has(self.routing) || has(self.partitions) || !has(oldSelf.partitions) || oldSelf.partitions == 1",fieldPath=".routing",reason=FieldValueRequired,message="set it when you remove partitions: Padded keeps the cluster as it is, and Broadcast drops stored messages"
type Backend struct {
	Node `json:",inline"`

	// Shards is the number of shards, and the scale subresource. Shards drain before they go, and
	// stay if the others lack room for their accounts. With autoscaling, it is only the number that a new cluster starts at.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	Shards int32 `json:"shards,omitempty"`

	// Copies is the number of backends in each shard. With one, a restart or an
	// eviction loses what it stores; an upgrade borrows a second.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=5
	// +optional
	Copies int32 `json:"copies,omitempty"`

	// Routing is Broadcast, which sends every read to every shard, or Padded, which sends each shard
	// its share and weakens privacy against a host with many accounts. The default is Broadcast, or
	// Padded if partitions is above 1. Changing it drops stored messages, and clients accept Padded
	// only with a profile that says so.
	// +optional
	Routing Routing `json:"routing,omitempty"`

	// Partitions is deprecated: replace it with routing. Its only effect is that more than one makes
	// Padded the default routing. Immutable.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is deprecated and immutable: set routing instead"
	// +optional
	Partitions int32 `json:"partitions,omitempty"`

	// Autoscaling makes the shards follow accounts and connected clients. Leave it out to drive
	// `shards` by hand, by a HorizontalPodAutoscaler or by KEDA.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`

	// EnclaveSize picks the signed SGX image, and is the EPC that each backend requests.
	// +kubebuilder:default="4Gi"
	// +optional
	EnclaveSize EnclaveSize `json:"enclaveSize,omitempty"`

	// StoreMiB is each backend's memory for accounts and their messages, and so decides how many
	// accounts a shard holds. The default is half of enclaveSize.
	// +kubebuilder:validation:Minimum=16
	// +optional
	StoreMiB int32 `json:"storeMiB,omitempty"`
}

// Routing is how entries send reads and notifications to shards.
//
// +kubebuilder:validation:Enum=Broadcast;Padded
type Routing string

// The routings.
const (
	RoutingBroadcast Routing = "Broadcast"
	RoutingPadded    Routing = "Padded"
)

// EffectiveRouting applies the default. The schema has none, because the API server would also write
// it into a stored resource that has partitions.
func (b Backend) EffectiveRouting() Routing {
	switch {
	case b.Routing != "":
		return b.Routing
	case b.Partitions > 1:
		return RoutingPadded
	}
	return RoutingBroadcast
}

// Autoscaling makes the shards follow accounts and connected clients.
//
// +kubebuilder:validation:XValidation:rule="self.minShards <= self.maxShards",fieldPath=".maxShards",message="must be at least minShards"
type Autoscaling struct {
	// MinShards is the fewest shards to run.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	MinShards int32 `json:"minShards,omitempty"`

	// MaxShards is the most shards to run.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	MaxShards int32 `json:"maxShards"`

	// ClientsPerShard is the number of connected clients that one shard should serve. The default
	// is 80% of the accounts that the backends report room for.
	// +kubebuilder:validation:Minimum=1
	// +optional
	ClientsPerShard int32 `json:"clientsPerShard,omitempty"`

	// ScaleDownDelay is how long fewer shards must have been enough before any is drained, from 10s to 24h.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self) >= duration('10s') && duration(self) <= duration('24h')",message="must be a duration from 10s to 24h"
	// +optional
	ScaleDownDelay metav1.Duration `json:"scaleDownDelay,omitzero"`
}

// Gateway configures the public Envoy that clients connect to.
//
// +kubebuilder:validation:XValidation:rule="!has(self.tlsRoots) || has(self.issuerRef)",fieldPath=".tlsRoots",message="needs issuerRef: without one, the profile carries the cluster's own root"
// +kubebuilder:validation:XValidation:rule="!has(self.issuerRef) || has(self.host)",fieldPath=".host",reason=FieldValueRequired,message="issuerRef needs a host to certify"
type Gateway struct {
	Pods `json:",inline"`

	// Replicas is the number of gateways.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// Host is the DNS name or IPv4 address that clients dial, and the name in the gateway's
	// certificate. The default is the Service's name, which works only inside Kubernetes.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`
	// +optional
	Host string `json:"host,omitempty"`

	// Addresses replaces https://HOST:PORT in the profile, for clients that come through a node
	// port or a forwarded port. They still check the certificate against host.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:Pattern=`^https://([-a-z0-9.]+|\[[0-9a-f:]+\]):[0-9]{1,5}$`
	// +listType=atomic
	// +optional
	Addresses []string `json:"addresses,omitempty"`

	// Service configures the gateway's Service.
	// +kubebuilder:default={}
	// +optional
	Service GatewayService `json:"service,omitzero"`

	// IssuerRef names the cert-manager issuer of the gateway's certificate. If absent, the cluster
	// gets a self-signed CA, whose root goes in the profile and is deleted with the resource.
	// +optional
	IssuerRef *IssuerRef `json:"issuerRef,omitempty"`

	// TLSRoots is the PEM that the profile tells clients to trust, if issuerRef is a private CA.
	// If absent, clients use their system's roots.
	// +kubebuilder:validation:MaxLength=65536
	// +kubebuilder:validation:XValidation:rule="self.contains('-----BEGIN CERTIFICATE-----') && !self.contains('PRIVATE KEY')",message="must be PEM certificates and no key: it is published in the profile"
	// +optional
	TLSRoots string `json:"tlsRoots,omitempty"`
}

// GatewayService configures the gateway's Service.
//
// +kubebuilder:validation:XValidation:rule="!has(self.nodePort) || self.type != 'ClusterIP'",fieldPath=".nodePort",message="needs type NodePort or LoadBalancer"
type GatewayService struct {
	// Type is the Service's type.
	// +kubebuilder:default=LoadBalancer
	// +kubebuilder:validation:Enum=LoadBalancer;NodePort;ClusterIP
	// +optional
	Type corev1.ServiceType `json:"type,omitempty"`

	// Port is the Service's port.
	// +kubebuilder:default=443
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// NodePort fixes the port on each machine. With type NodePort, it is the port in the profile.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	NodePort int32 `json:"nodePort,omitempty"`

	// Annotations go on the Service, to configure a cloud's load balancer.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// IssuerRef names a cert-manager issuer.
type IssuerRef struct {
	// Name is the issuer's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Kind is Issuer, ClusterIssuer, or the kind of an external issuer.
	// +kubebuilder:default=Issuer
	// +optional
	Kind string `json:"kind,omitempty"`

	// Group is the issuer's API group.
	// +kubebuilder:default="cert-manager.io"
	// +optional
	Group string `json:"group,omitempty"`
}
