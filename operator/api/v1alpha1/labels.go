package v1alpha1

// Labels are a user's own labels. One that the operator sets keeps the operator's value.
//
// +kubebuilder:validation:MaxProperties=32
// +kubebuilder:validation:XValidation:rule="self.all(key, !key.startsWith('pingpong.dev/'))",message="labels under pingpong.dev/ are the operator's own"
// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))",message="a label's key is an optional DNS name and a slash, and then up to 63 letters, digits, hyphens, underscores and dots"
type Labels map[string]LabelValue

// LabelValue is what Kubernetes allows as the value of a label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string
