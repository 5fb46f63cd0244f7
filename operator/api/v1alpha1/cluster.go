package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PingPongCluster is one messaging service: its gateway, entries and backends, and the profile
// that clients need, published as the ConfigMap NAME-profile.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=ppc
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.backend.shards,statuspath=.status.shards,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Platform",type=string,JSONPath=`.status.platform`
// +kubebuilder:printcolumn:name="Entries",type=integer,JSONPath=`.status.readyEntries`
// +kubebuilder:printcolumn:name="Clients",type=integer,JSONPath=`.status.clients`
// +kubebuilder:printcolumn:name="Wanted",type=integer,JSONPath=`.status['wantedShards','wantedWorkers']`
// +kubebuilder:printcolumn:name="Shards",type=integer,JSONPath=`.status.shards`
// +kubebuilder:printcolumn:name="Move",type=string,JSONPath=`.status.move`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Accounts",type=integer,priority=1,JSONPath=`.status.accounts.used`
// +kubebuilder:printcolumn:name="Capacity",type=integer,priority=1,JSONPath=`.status.accounts.limit`
// +kubebuilder:printcolumn:name="Directory",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="DirectoryReady")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')",message="metadata.name must be at most 40 lower-case letters, digits and hyphens, starting with a letter: Services and pods are named after it"
type PingPongCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the cluster that should exist.
	Spec ClusterSpec `json:"spec"`

	// Status is what the operator last saw.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ClusterStatus `json:"status,omitempty"`
}

// PingPongClusterList is a list of clusters.
//
// +kubebuilder:object:root=true
type PingPongClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PingPongCluster `json:"items"`
}

// Mode is how a cluster hides who talks to whom.
//
// +kubebuilder:validation:Enum=Enclave;PIR
type Mode string

// The modes.
const (
	ModeEnclave Mode = "Enclave"
	ModePIR     Mode = "PIR"
)

// Platform is what the nodes run on.
//
// +kubebuilder:validation:Enum=SGX;Simulated
type Platform string

// The platforms.
const (
	PlatformSGX       Platform = "SGX"
	PlatformSimulated Platform = "Simulated"
)

// ClusterSpec is the cluster that should exist.
//
// +kubebuilder:validation:XValidation:rule="self.mode == 'PIR' || self.platform != 'SGX' || has(self.attestation.mrSigner) || has(self.attestation.mrEnclaves)",fieldPath=".attestation.mrSigner",reason=FieldValueRequired,message="on SGX, set mrSigner or mrEnclaves to the measurement published with the release; without one, any enclave would be admitted"
// +kubebuilder:validation:XValidation:rule="has(self.clusterId) == has(oldSelf.clusterId)",fieldPath=".clusterId",message="cannot be added or removed: clients' profiles carry it"
// +kubebuilder:validation:XValidation:rule="self.mode != 'PIR' || self.pir.maxAccounts * self.pir.ringCells <= 16384 * (8192 / self.protocol.cellBytes)",fieldPath=".pir.maxAccounts",message="maxAccounts times ringCells must be at most 16384 times the cells that fit in 8192 bytes, which is 8192 accounts at the default sizes"
// +kubebuilder:validation:XValidation:rule="self.mode != 'PIR' || self.pir.ringCells * self.protocol.cellBytes <= 4194304",fieldPath=".pir.ringCells",message="times protocol.cellBytes must be at most 4194304, since a client downloads its own ring"
// +kubebuilder:validation:XValidation:rule="self.mode != 'PIR' || self.backend.shards == oldSelf.backend.shards",fieldPath=".backend.shards",message="a PIR cluster has no shards to scale: set pir.workers.minReplicas and maxReplicas"
// +kubebuilder:validation:XValidation:rule="self.mode != 'PIR' || !self.directory.enabled",fieldPath=".directory.enabled",message="the directory needs enclaves, and a PIR cluster has none: its people meet by invitation links"
type ClusterSpec struct {
	// Mode is Enclave, or PIR, which trusts nothing on the server and needs no SGX. A PIR cluster
	// ignores platform, attestation, sgx, files, backend, protocol.ringCells, and all of entry but
	// signUp and signUpTokens. Immutable.
	// +kubebuilder:default=Enclave
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: clients' profiles pin it"
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Platform is SGX, or Simulated to try the product without the hardware. Simulated gives no
	// privacy from whoever runs the machines. Immutable.
	// +kubebuilder:default=SGX
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: clients' profiles pin it"
	// +optional
	Platform Platform `json:"platform,omitempty"`

	// ClusterID names this service to its clients. The default is NAME.NAMESPACE, so that it
	// survives deleting and re-creating the resource. Immutable.
	// +kubebuilder:validation:Pattern=`^[!-~]+$`
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: clients' profiles carry it"
	// +optional
	ClusterID string `json:"clusterId,omitempty"`

	// Suspend stops the operator from changing workloads, Services, the layout and the profile.
	// Pods are still attested against the current policy, and their certificates renewed.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// RoundInterval is the time between two frames of a client, from 10ms to 60s. Changing it
	// replaces the nodes one by one, and loses nothing. Clients refuse a shorter one than their profile's.
	// +kubebuilder:default="1s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self) >= duration('10ms') && duration(self) <= duration('60s')",message="must be a duration from 10ms to 60s"
	// +optional
	RoundInterval metav1.Duration `json:"roundInterval,omitzero"`

	// Retention is how long a sent message waits for its recipient after its sender has gone offline,
	// from 1m to 720h. Changing it replaces the nodes one by one, and loses nothing.
	// +kubebuilder:default="720h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self) >= duration('1m') && duration(self) <= duration('720h')",message="must be a duration from 1m to 720h; write days as hours"
	// +optional
	Retention metav1.Duration `json:"retention,omitzero"`

	// Protocol sets the sizes of frames, mailboxes and rings. Changing it restarts every node and
	// drops stored messages, which senders then resend.
	// +kubebuilder:default={}
	// +optional
	Protocol Protocol `json:"protocol,omitzero"`

	// Files configures the file lane, a second store with larger cells. Changing it restarts every
	// node and drops stored messages, which senders then resend.
	// +kubebuilder:default={}
	// +optional
	Files Files `json:"files,omitzero"`

	// Entry configures the enclaves that hold clients' sessions.
	// +kubebuilder:default={}
	// +optional
	Entry Entry `json:"entry,omitzero"`

	// Backend configures the enclaves that hold mailboxes and messages.
	// +kubebuilder:default={}
	// +optional
	Backend Backend `json:"backend,omitzero"`

	// Directory configures the enclaves in which people find each other by name. It is off by default.
	// +kubebuilder:default={}
	// +optional
	Directory Directory `json:"directory,omitzero"`

	// PIR configures the store and the workers. It is ignored in Enclave mode.
	// +kubebuilder:default={}
	// +optional
	PIR PIR `json:"pir,omitzero"`

	// Gateway configures the public Envoy that clients connect to.
	// +kubebuilder:default={}
	// +optional
	Gateway Gateway `json:"gateway,omitzero"`

	// Attestation says which enclaves are admitted. It is also the policy in the client profile.
	// A change attests every pod again, and deletes admitted pods that no longer pass. A shard's
	// last copies are quarantined instead. Nodes hold each other to it too, so a change of anything
	// but mrSigner or minSvn also replaces them one by one.
	// +kubebuilder:default={}
	// +optional
	Attestation Attestation `json:"attestation,omitzero"`

	// Mesh configures mutual TLS between the pods.
	// +kubebuilder:default={}
	// +optional
	Mesh Mesh `json:"mesh,omitzero"`

	// Monitoring sets this cluster's alert thresholds.
	// +kubebuilder:default={}
	// +optional
	Monitoring Monitoring `json:"monitoring,omitzero"`

	// CommonLabels go on the cluster's objects and pods. Changing them replaces the pods one by one,
	// and loses nothing.
	// +optional
	CommonLabels Labels `json:"commonLabels,omitempty"`

	// PodLabels go on the pods of every role, over commonLabels.
	// +optional
	PodLabels Labels `json:"podLabels,omitempty"`

	// SGX describes the SGX machines. It is ignored on the Simulated platform.
	// +kubebuilder:default={}
	// +optional
	SGX SGX `json:"sgx,omitzero"`
}

// IsPIR reports whether the cluster has a store and workers in place of enclaves.
func (s *ClusterSpec) IsPIR() bool { return s.Mode == ModePIR }

// RunsOn reports whether the cluster has enclaves, and on that platform.
func (s *ClusterSpec) RunsOn(platform Platform) bool { return !s.IsPIR() && s.Platform == platform }

// Protocol holds the public parameters that all nodes and clients share.
type Protocol struct {
	// CellBytes is the size of the cells that messages are cut into. Immutable.
	// +kubebuilder:default=256
	// +kubebuilder:validation:Minimum=256
	// +kubebuilder:validation:Maximum=4096
	// +kubebuilder:validation:MultipleOf=32
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: clients' profiles carry it"
	// +optional
	CellBytes int32 `json:"cellBytes,omitempty"`

	// Friends is the most friends that an account can have. Immutable.
	// +kubebuilder:default=512
	// +kubebuilder:validation:Minimum=64
	// +kubebuilder:validation:Maximum=4096
	// +kubebuilder:validation:MultipleOf=64
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: clients' profiles carry it"
	// +optional
	Friends int32 `json:"friends,omitempty"`

	// Writes is the number of cells, real or dummy, that a client writes each round.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=8
	// +optional
	Writes int32 `json:"writes,omitempty"`

	// Reads is the number of cells, real or dummy, that a client reads each round.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=8
	// +optional
	Reads int32 `json:"reads,omitempty"`

	// RingCells is the number of cells that each account has for texts that wait. An eighth of them
	// can wait for any one friend. A larger ring means fewer accounts in the same memory.
	// +kubebuilder:default=512
	// +kubebuilder:validation:Minimum=64
	// +kubebuilder:validation:Maximum=16384
	// +kubebuilder:validation:MultipleOf=64
	// +optional
	RingCells int32 `json:"ringCells,omitempty"`

	// BudgetBurst is deprecated and ignored: there is no write budget. Remove it.
	// +optional
	BudgetBurst int32 `json:"budgetBurst,omitempty"`

	// BudgetPerHour is deprecated and ignored: there is no write budget. Remove it.
	// +optional
	BudgetPerHour int32 `json:"budgetPerHour,omitempty"`
}

// Files configures the file lane.
type Files struct {
	// Enabled offers accounts the file lane. At the default sizes, an account that takes it needs
	// about nine times the memory. Without it, files travel as slowly as texts.
	// +kubebuilder:default=true
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// CellBytes is the size of the cell that each client with the lane writes, and of the one that
	// it reads, in every round.
	// +kubebuilder:default=4096
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=16384
	// +kubebuilder:validation:MultipleOf=32
	// +optional
	CellBytes int32 `json:"cellBytes,omitempty"`

	// RingCells is the number of cells that each account has for files. Three quarters of them can
	// wait for friends who are offline.
	// +kubebuilder:default=256
	// +kubebuilder:validation:Minimum=64
	// +kubebuilder:validation:Maximum=16384
	// +kubebuilder:validation:MultipleOf=64
	// +optional
	RingCells int32 `json:"ringCells,omitempty"`
}

// On reports whether the cluster has the lane.
func (f Files) On() bool { return f.Enabled == nil || *f.Enabled }

// Measurement is a SHA-256 value in hexadecimal.
//
// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{64}$`
type Measurement string

// TCBStatus is Intel's verdict on a machine's patch level. Revoked can never be accepted.
//
// +kubebuilder:validation:Enum=UpToDate;SWHardeningNeeded;ConfigurationNeeded;ConfigurationAndSWHardeningNeeded;OutOfDate;OutOfDateConfigurationNeeded
type TCBStatus string

// Attestation is the policy that a node's quote must pass.
type Attestation struct {
	// MRSigner is the hash of the key that signed the enclave. Take it from the release, never
	// from a running cluster.
	// +optional
	MRSigner Measurement `json:"mrSigner,omitempty"`

	// MREnclaves lists the exact builds to admit. If absent, any build by MRSigner is admitted.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +listType=set
	// +optional
	MREnclaves []Measurement `json:"mrEnclaves,omitempty"`

	// MinSVN is the lowest security version of the enclave to admit.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	MinSVN int32 `json:"minSvn,omitempty"`

	// AcceptedTCBStatuses lists the patch levels to admit. If absent, the verifier's default applies.
	// Enclaves hold each other to that default, so nodes that pass only a wider list do not link.
	// +kubebuilder:validation:MinItems=1
	// +listType=set
	// +optional
	AcceptedTCBStatuses []TCBStatus `json:"acceptedTcbStatuses,omitempty"`

	// AcceptedAdvisories lists the Intel advisories, such as INTEL-SA-00615, that a machine may be
	// exposed to. If absent, the verifier's default applies; an empty list accepts none.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Pattern=`^INTEL-[A-Z]{2,4}-[0-9]{5}$`
	// +listType=set
	// +optional
	AcceptedAdvisories []string `json:"acceptedAdvisories,omitzero"`

	// MinEvaluationNumber is the oldest edition of Intel's TCB data (tcbEvaluationDataNumber) to
	// judge a machine by. If absent, the verifier's default applies.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MinEvaluationNumber int32 `json:"minEvaluationNumber,omitempty"`

	// PlatformIDs lists the processors to admit, by PPID in hexadecimal. If absent, any genuine
	// processor is admitted, wherever it stands.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:Pattern=`^[0-9a-fA-F]{32}$`
	// +listType=set
	// +optional
	PlatformIDs []string `json:"platformIds,omitempty"`

	// ApprovalKeys lists the Ed25519 keys, in hexadecimal, that may approve a later policy which adds
	// builds or machines. Take them from the release.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:Pattern=`^[0-9a-fA-F]{64}$`
	// +listType=set
	// +optional
	ApprovalKeys []string `json:"approvalKeys,omitempty"`

	// Approval is the signature that `pingpong attest approve` puts on a policy. Without one, running
	// enclaves hand nothing to successors that admit more builds or machines than they do.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{128}$`
	// +optional
	Approval string `json:"approval,omitempty"`
}

// Mesh configures mutual TLS between the pods.
type Mesh struct {
	// CertificateLifetime is how long a pod's certificate lasts, from 1m to 24h. A pod attests
	// again at half of it, so half of it is also how long the operator may be away.
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self) >= duration('1m') && duration(self) <= duration('24h')",message="must be a duration from 1m to 24h"
	// +optional
	CertificateLifetime metav1.Duration `json:"certificateLifetime,omitzero"`

	// SidecarImage overrides the operator's Envoy image beside every node.
	// +optional
	SidecarImage string `json:"sidecarImage,omitempty"`

	// SidecarResources replaces the requests and limits of the Envoy beside every node.
	// +optional
	SidecarResources *corev1.ResourceRequirements `json:"sidecarResources,omitempty"`
}

// SGX describes the SGX machines.
type SGX struct {
	// AESMSocketDirectory is the directory on each machine that holds the quote helper's aesm.socket.
	// +kubebuilder:default="/var/run/aesmd"
	// +kubebuilder:validation:Pattern=`^(/[A-Za-z0-9_][-A-Za-z0-9_.]*)*/aesmd$`
	// +kubebuilder:validation:MaxLength=253
	// +optional
	AESMSocketDirectory string `json:"aesmSocketDirectory,omitempty"`

	// DeviceGroup is the id of the group that may open /dev/sgx_enclave, on machines where not every
	// user may. Every enclave joins it.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	DeviceGroup *int64 `json:"deviceGroup,omitempty"`
}
