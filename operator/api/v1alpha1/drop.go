package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PingPongDropServer is one of the two servers of a drop box. Another organisation runs the other:
// whoever controls both can tell which reader wrote a tip.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=ppdrop
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Side",type=string,JSONPath=`.spec.side`
// +kubebuilder:printcolumn:name="Desks",type=integer,JSONPath=`.status.desks`
// +kubebuilder:printcolumn:name="Colocated",type=string,JSONPath=`.status.conditions[?(@.type=="Colocated")].status`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Address",type=string,priority=1,JSONPath=`.status.address`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')",message="metadata.name must be at most 40 lower-case letters, digits and hyphens, starting with a letter: Services and pods are named after it"
// +kubebuilder:validation:XValidation:rule="has(oldSelf.spec.peer) || !has(self.spec.peer) || !has(oldSelf.status.publicKey) || self.spec.peer.key.lowerAscii() != oldSelf.status.publicKey",fieldPath=".spec.peer.key",message="is this server's own key: give the other side's"
type PingPongDropServer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the drop server that should exist.
	Spec DropServerSpec `json:"spec"`

	// Status is what the operator last saw.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status DropServerStatus `json:"status,omitempty"`
}

// Common implements Server.
func (s *PingPongDropServer) Common() (*ServerSpec, *ServerStatus) {
	return &s.Spec.ServerSpec, &s.Status.ServerStatus
}

// PingPongDropServerList is a list of drop servers.
//
// +kubebuilder:object:root=true
type PingPongDropServerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PingPongDropServer `json:"items"`
}

// Side is which of a drop box's two servers one is.
//
// +kubebuilder:validation:Enum=A;B
type Side string

// The sides.
const (
	SideA Side = "A"
	SideB Side = "B"
)

// DropServerSpec is the drop server that should exist.
//
// +kubebuilder:validation:XValidation:rule="self.side != 'A' || !has(self.peer) || has(self.peer.url)",fieldPath=".peer.url",reason=FieldValueRequired,message="side A calls side B, and needs its URL"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.peer) || has(self.peer)",fieldPath=".peer",message="cannot be removed: the volume holds shares of what the two sides were sent"
// +kubebuilder:validation:XValidation:rule="self.mailboxes * self.mailboxBytes <= 4294967296",fieldPath=".mailboxes",message="times mailboxBytes must be at most 4 GiB"
// +kubebuilder:validation:XValidation:rule="duration(self.writeInterval) + duration(self.writeInterval) <= duration(self.epoch)",fieldPath=".writeInterval",message="must be at most half of epoch, or writes would be stale when sent"
// +kubebuilder:validation:XValidation:rule="duration(self.retention) >= duration(self.epoch)",fieldPath=".retention",message="must be at least epoch"
// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || 2 * self.mailboxes * self.mailboxBytes * (duration(self.retention).getSeconds() / duration(self.epoch).getSeconds() + 1) <= quantity(self.volume.size).asInteger()",optionalOldSelf=true,fieldPath=".volume.size",message="must be at least 2 x mailboxes x mailboxBytes for each epoch of the retention"
type DropServerSpec struct {
	ServerSpec `json:",inline"`

	// Side is A, to which sources write, or B, which side A calls. Journalists call both. Immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: desks' cards pin it"
	Side Side `json:"side"`

	// Peer names the other side. Until it is set, the server only publishes its own key, as status.publicKey.
	// +optional
	Peer *DropPeer `json:"peer,omitempty"`

	// NewsroomKeys says who may open desks, each as `pingpong drop key` prints it. Both sides need the same list.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Pattern=`^[0-9a-fA-F]{64}$`
	// +listType=set
	// +optional
	NewsroomKeys []string `json:"newsroomKeys,omitempty"`

	// Mailboxes is the number of mailboxes that each write is spread over. The same on both sides. Immutable.
	// +kubebuilder:default=10240
	// +kubebuilder:validation:Minimum=320
	// +kubebuilder:validation:Maximum=1048576
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: desks' cards pin it"
	// +optional
	Mailboxes int32 `json:"mailboxes,omitempty"`

	// MailboxBytes is the size of a mailbox, and so of one write. The same on both sides. Immutable.
	// +kubebuilder:default=1024
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=32768
	// +kubebuilder:validation:MultipleOf=1024
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: desks' cards pin it"
	// +optional
	MailboxBytes int32 `json:"mailboxBytes,omitempty"`

	// BoardCells is the size of the board of replies that every reader downloads. The same on both sides. Immutable.
	// +kubebuilder:default=768
	// +kubebuilder:validation:Minimum=128
	// +kubebuilder:validation:Maximum=4096
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: desks' cards pin it"
	// +optional
	BoardCells int32 `json:"boardCells,omitempty"`

	// Epoch is how long writes are gathered before journalists may read them, from 1s to 24h. A tip
	// hides among the writes of its epoch. The same on both sides. Immutable.
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}(s|m|h))+$') && duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be a duration from 1s to 24h"
	// +kubebuilder:validation:XValidation:rule="duration(self) == duration(oldSelf)",message="is immutable: desks' cards pin it"
	// +optional
	Epoch metav1.Duration `json:"epoch,omitzero"`

	// WriteInterval is the time between two writes of a client, from 50ms to 10m. Side A tells it to clients.
	// +kubebuilder:default="10s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}(ms|s|m|h))+$') && duration(self) >= duration('50ms') && duration(self) <= duration('10m')",message="must be a duration from 50ms to 10m"
	// +optional
	WriteInterval metav1.Duration `json:"writeInterval,omitzero"`

	// WorkBits is the proof of work that each write must carry. The same on both sides.
	// +kubebuilder:default=14
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=18
	// +optional
	WorkBits *int32 `json:"workBits,omitempty"`

	// Retention is how long a closed epoch waits to be collected, from 1m to 8760h. Before you
	// lengthen it, enlarge the volume.
	// +kubebuilder:default="336h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}(s|m|h))+$') && duration(self) >= duration('1m') && duration(self) <= duration('8760h')",message="must be a duration from 1m to 8760h; write days as hours"
	// +optional
	Retention metav1.Duration `json:"retention,omitzero"`

	// Volume describes the server's PersistentVolumeClaim, which outlives the resource. Immutable.
	// +kubebuilder:default={}
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable: to enlarge the volume, edit its PersistentVolumeClaim"
	// +optional
	Volume DropVolume `json:"volume,omitzero"`
}

// DropPeer names the other side of a drop box.
type DropPeer struct {
	// Key is the other side's public key, its status.publicKey. Immutable.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{128}$`
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.lowerAscii() == oldSelf.lowerAscii()",message="is immutable: the volume holds shares of what the two sides were sent"
	Key string `json:"key"`

	// URL is where side A reaches side B. Side B ignores it.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^https?://([-A-Za-z0-9.]+|\[[0-9A-Fa-f:]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/[-A-Za-z0-9._~/]*)?$`
	// +optional
	URL string `json:"url,omitempty"`
}

// DropVolume is a Volume with a larger default.
type DropVolume struct {
	// Size is the storage to request, in Mi, Gi or Ti.
	// +kubebuilder:default="8Gi"
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]{0,5}[MGT]i$`
	// +kubebuilder:validation:MaxLength=8
	// +optional
	Size string `json:"size,omitempty"`

	// StorageClassName is the claim's class. If absent, it is the Kubernetes cluster's default.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	StorageClassName *string `json:"storageClassName,omitempty"`
}

// DropServerStatus is what the operator last saw of a drop server.
type DropServerStatus struct {
	ServerStatus `json:",inline"`

	// Desks is the number of open desks. It is absent while the server does not answer.
	// +optional
	Desks *int32 `json:"desks,omitempty"`
}
