package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PIR configures a cluster in PIR mode.
type PIR struct {
	// RingCells is the number of cells that each account has for messages that wait. It can only
	// grow, and a change needs a new profile for every client.
	// +kubebuilder:default=64
	// +kubebuilder:validation:Minimum=64
	// +kubebuilder:validation:Maximum=16384
	// +kubebuilder:validation:MultipleOf=64
	// +kubebuilder:validation:XValidation:rule="self >= oldSelf",message="can only grow: the store's rings hold messages"
	// +optional
	RingCells int32 `json:"ringCells,omitempty"`

	// MaxAccounts is the most accounts that the store takes.
	// +kubebuilder:default=500
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=8192
	// +optional
	MaxAccounts int32 `json:"maxAccounts,omitempty"`

	// BroadcastAccounts is the number of accounts up to which clients download every new row. Beyond
	// it they send PIR queries. If absent, it follows from the sizes. A change needs a new profile
	// for every client.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=8192
	// +optional
	BroadcastAccounts *int32 `json:"broadcastAccounts,omitempty"`

	// ServerKeySecret names your own Secret, whose value "key" is an X25519 secret key in 64
	// hexadecimal digits. If absent, the operator makes the Secret NAME-server-key, which outlives
	// the resource.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	ServerKeySecret string `json:"serverKeySecret,omitempty"`

	// Store configures the one pod that keeps accounts and messages on a volume.
	// +kubebuilder:default={}
	// +optional
	Store Store `json:"store,omitzero"`

	// Workers configures the pods that hold clients' sessions and answer their queries.
	// +kubebuilder:default={}
	// +optional
	Workers Workers `json:"workers,omitzero"`
}

// Store configures the one pod that keeps accounts and messages on a volume.
type Store struct {
	Pods `json:",inline"`

	// Volume describes the store's PersistentVolumeClaim, which outlives the resource. Immutable.
	// +kubebuilder:default={}
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: to enlarge the volume, edit its PersistentVolumeClaim"
	// +optional
	Volume Volume `json:"volume,omitzero"`
}

// Volume describes a PersistentVolumeClaim.
type Volume struct {
	// Size is the storage to request, in Mi, Gi or Ti.
	// +kubebuilder:default="1Gi"
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]{0,5}[MGT]i$`
	// +kubebuilder:validation:MaxLength=8
	// +optional
	Size string `json:"size,omitempty"`

	// StorageClassName is the claim's class. If absent, it is the Kubernetes cluster's default.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	StorageClassName *string `json:"storageClassName,omitempty"`
}

// Workers configures the pods that hold clients' sessions and answer their queries.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || self.minReplicas <= self.maxReplicas",fieldPath=".maxReplicas",message="must be at least minReplicas"
// +kubebuilder:validation:XValidation:rule="!has(self.maxClients) || self.clientsPerWorker < self.maxClients || self.minReplicas == self.maxReplicas",fieldPath=".clientsPerWorker",message="must be less than maxClients, or full workers would refuse the clients that call for another"
type Workers struct {
	Node `json:",inline"`

	// MinReplicas is the fewest workers to run.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	MinReplicas int32 `json:"minReplicas,omitempty"`

	// MaxReplicas is the most workers to run.
	// +kubebuilder:default=8
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	MaxReplicas int32 `json:"maxReplicas,omitempty"`

	// ClientsPerWorker is the number of connected clients that one worker should serve.
	// +kubebuilder:default=500
	// +kubebuilder:validation:Minimum=1
	// +optional
	ClientsPerWorker int32 `json:"clientsPerWorker,omitempty"`

	// MaxClients is the most clients that one worker accepts.
	// +kubebuilder:default=2000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	// +optional
	MaxClients int32 `json:"maxClients,omitempty"`

	// ScaleDownDelay is how long fewer workers must have been enough before any is removed, from 10s to 24h.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self) >= duration('10s') && duration(self) <= duration('24h')",message="must be a duration from 10s to 24h"
	// +optional
	ScaleDownDelay metav1.Duration `json:"scaleDownDelay,omitzero"`
}
