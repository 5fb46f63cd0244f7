package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterStatus is what the operator last saw.
type ClusterStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the first.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready and Attested; Reconciling and Stalled while they are true; Scaled in Enclave
	// mode; SGXAvailable on SGX; Autoscaling if shards or workers follow the clients; and DirectoryReady
	// while the directory is on. Ready does not wait for the directory.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Platform is that of the spec, or PIR in that mode.
	// +optional
	Platform string `json:"platform,omitempty"`

	// Address is the first address in the client profile.
	// +optional
	Address string `json:"address,omitempty"`

	// ReadyEntries is the number of entries that are attested and serving, or of ready workers.
	// +optional
	ReadyEntries int32 `json:"readyEntries"`

	// ReadyBackends is the number of backends that are attested and serving, over all shards, or 1 for a ready store.
	// +optional
	ReadyBackends int32 `json:"readyBackends"`

	// Clients is the number of connected clients. It is absent while that is not known.
	// +optional
	Clients *int32 `json:"clients,omitempty"`

	// Accounts says how full the shards are. It is absent while accounts move, or a shard does not answer.
	// +optional
	Accounts *Accounts `json:"accounts,omitempty"`

	// Directory is present while the directory is on.
	// +optional
	Directory *DirectoryStatus `json:"directory,omitempty"`

	// ReceiptKeySecret names the Secret in which the operator put the key of the directory's receipts. It never makes a second.
	// +optional
	ReceiptKeySecret string `json:"receiptKeySecret,omitempty"`

	// Routing is the routing that the spec results in.
	// +optional
	Routing Routing `json:"routing,omitempty"`

	// SignUp is who may use the cluster, with the default applied.
	// +optional
	SignUp SignUp `json:"signUp,omitempty"`

	// SignUpSecret names the Secret in which the operator put the first sign-up token. It never makes a second.
	// +optional
	SignUpSecret string `json:"signUpSecret,omitempty"`

	// WantedShards is the number of shards that the spec or the autoscaler asks for.
	// +optional
	WantedShards int32 `json:"wantedShards,omitempty"`

	// WantedWorkers is the number of workers that the autoscaler asks for, in PIR mode.
	// +optional
	WantedWorkers int32 `json:"wantedWorkers,omitempty"`

	// ServerKey is the X25519 public key that a PIR cluster's profile pins, in hexadecimal.
	// +optional
	ServerKey string `json:"serverKey,omitempty"`

	// Lull is present while the autoscaler waits out scaleDownDelay.
	// +optional
	Lull *Lull `json:"lull,omitempty"`

	// Move sums up a change of shards that is under way, such as "Filling 1->3 (4/6)": the stage,
	// the shards before and after, and the backends that are through with the stage.
	// +optional
	Move string `json:"move,omitempty"`

	// Shards is the number of shards that have a ready copy. It changes when a move ends.
	// +optional
	Shards int32 `json:"shards"`

	// Selector selects the backends' pods, for the scale subresource.
	// +optional
	Selector string `json:"selector,omitempty"`

	// Layout is the layout that nodes are given. An operator resumes a move from it.
	// +optional
	Layout *Layout `json:"layout,omitempty"`
}

// Accounts says how full the shards are, all together, or the directory.
type Accounts struct {
	// Used is the number of accounts, online or not.
	Used int64 `json:"used"`

	// Limit is the number that fit. For shards, that is at the present mix of accounts with and without the file lane.
	Limit int64 `json:"limit"`
}

// Lull is a stretch of time in which fewer shards, or workers, would have been enough.
type Lull struct {
	// Since is when it began.
	Since metav1.Time `json:"since"`

	// Shards is the most that any moment of it needed.
	Shards int32 `json:"shards"`
}

// Condition types. Reconciling and Stalled are present only while true.
const (
	ConditionReady          = "Ready"
	ConditionReconciling    = "Reconciling"
	ConditionStalled        = "Stalled"
	ConditionAttested       = "Attested"
	ConditionSGXAvailable   = "SGXAvailable"
	ConditionScaled         = "Scaled"
	ConditionAutoscaling    = "Autoscaling"
	ConditionDirectoryReady = "DirectoryReady"
)

// Condition reasons. A refusal by the attestor appears under the attestor's own reason.
const (
	ReasonAvailable           = "Available"
	ReasonProgressing         = "Progressing"
	ReasonSuspended           = "Suspended"
	ReasonApplyFailed         = "ApplyFailed"
	ReasonNameConflict        = "NameConflict"
	ReasonPodsRejected        = "PodsRejected"
	ReasonPodFailing          = "PodFailing"
	ReasonUnschedulable       = "Unschedulable"
	ReasonCertificatePending  = "GatewayCertificatePending"
	ReasonAttestationRefused  = "AttestationRefused"
	ReasonPolicyNotApproved   = "PolicyNotApproved"
	ReasonAdmitted            = "Admitted"
	ReasonAttestationPending  = "AttestationPending"
	ReasonAttestorUnavailable = "AttestorUnavailable"
	ReasonCertificateExpired  = "CertificateExpired"
	ReasonNoSGXNodes          = "NoSGXNodes"
	ReasonInsufficientEPC     = "InsufficientEPC"
	ReasonNoQuoteHelper       = "NoQuoteHelper"
	ReasonSGXDeviceDenied     = "SGXDeviceDenied"
	ReasonNoSGXDevice         = "NoSGXDevice"
	ReasonAsWanted            = "AsWanted"
	ReasonWaitingForNodes     = "WaitingForNodes"
	ReasonStorageNeedsShards  = "StorageNeedsShards"
	ReasonNoRoomForAccounts   = "NoRoomForAccounts"
	ReasonFollowingClients    = "FollowingClients"
	ReasonClientsUnknown      = "ClientsUnknown"
	ReasonAtMaximum           = "AtMaximum"
	ReasonServerKeysDiffer    = "ServerKeysDiffer"
)
