package v1alpha1

// Directory configures the enclaves in which people find each other by name.
//
// +kubebuilder:validation:XValidation:rule="!has(self.enabled) || !self.enabled || !oldSelf.enabled || self.capacity >= oldSelf.capacity",fieldPath=".capacity",message="cannot be lowered while the directory is on: its accounts might not fit"
// +kubebuilder:validation:XValidation:rule="!has(self.memoryMiB) || self.memoryMiB <= (self.enclaveSize == '1Gi' ? 768 : self.enclaveSize == '4Gi' ? 3072 : 12288)",fieldPath=".memoryMiB",message="must be at most three quarters of enclaveSize"
// +kubebuilder:validation:XValidation:rule="!has(self.capacity) || self.capacity <= 2048 * ((has(self.memoryMiB) ? self.memoryMiB : self.enclaveSize == '1Gi' ? 512 : self.enclaveSize == '4Gi' ? 2048 : 8192) - 8)",fieldPath=".capacity",message="needs 1 MiB of memory for every 2048 accounts, and 8 MiB more: raise memoryMiB or enclaveSize"
// +kubebuilder:validation:XValidation:rule="!has(self.volumeMiB) || self.volumeMiB * 1024 >= self.capacity * 96 + 65536",fieldPath=".volumeMiB",message="must hold 96 KiB for each account of capacity, and 64 MiB more; leave it out to get just that"
type Directory struct {
	Pods `json:",inline"`

	// Enabled runs the directory. Changing it replaces the entries one by one, and loses no message.
	// Turning it off drops every name and friend request, which clients publish again once it is back.
	// +kubebuilder:default=false
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Capacity is the most accounts that the directory takes. Every account that connects counts,
	// with a name or without. It cannot be lowered while the directory is on.
	// +kubebuilder:default=100000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000000
	// +optional
	Capacity int32 `json:"capacity,omitempty"`

	// Copies is the number of pods that each hold the whole directory. With one, a restart or an
	// eviction empties it; an upgrade borrows a second.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3
	// +optional
	Copies int32 `json:"copies,omitempty"`

	// EnclaveSize picks the signed SGX image, and is the EPC that each copy requests.
	// +kubebuilder:default="1Gi"
	// +optional
	EnclaveSize EnclaveSize `json:"enclaveSize,omitempty"`

	// MemoryMiB is each copy's memory for its table of accounts and its cache of the volume's pages.
	// The default is half of enclaveSize.
	// +kubebuilder:validation:Minimum=16
	// +optional
	MemoryMiB int32 `json:"memoryMiB,omitempty"`

	// VolumeMiB is the ephemeral storage that each copy requests for its encrypted pages. The default
	// is the least that capacity needs: 96 KiB for each account, and 64 MiB more.
	// +optional
	VolumeMiB int32 `json:"volumeMiB,omitempty"`

	// IssuersSecret names your own Secret, whose value "keys" holds the stamp keys of up to 16 issuers
	// of vouchers, separated by white space. When it changes, the copies are replaced one by one.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	IssuersSecret string `json:"issuersSecret,omitempty"`

	// LookupsPerDay is the most names that an account may look up in a day. A change applies from the next day.
	// +kubebuilder:default=1000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	LookupsPerDay int32 `json:"lookupsPerDay,omitempty"`

	// LettersPerDay is the most friend requests that an account may leave in a day. A change applies from the next day.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	LettersPerDay int32 `json:"lettersPerDay,omitempty"`
}

// WantedCopies is zero while the directory is off.
func (d Directory) WantedCopies() int32 {
	if !d.Enabled {
		return 0
	}
	return d.Copies
}

// DirectoryStatus is what the operator last saw of the directory.
type DirectoryStatus struct {
	// ReadyCopies is the number of copies that are attested and hold the directory.
	ReadyCopies int32 `json:"readyCopies"`

	// Accounts says how full it is. It is absent while no such copy answers.
	// +optional
	Accounts *Accounts `json:"accounts,omitempty"`
}
