package manifests

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
)

// The resources that SGX device plugins advertise.
const (
	ResourceEPC     corev1.ResourceName = "sgx.intel.com/epc"
	ResourceEnclave corev1.ResourceName = "sgx.intel.com/enclave"
)

// VolumeAESM holds the quote helper's socket.
const VolumeAESM = "aesm-socket"

// node is what sets one role of the node apart from the others.
type node struct {
	v1alpha1.Node
	role names.Role
	size v1alpha1.EnclaveSize
	env  []corev1.EnvVar
}

// EPC is the enclave memory that a node of that size needs.
func EPC(size v1alpha1.EnclaveSize) resource.Quantity { return resource.MustParse(string(size)) }

// StoreBytes is each backend's memory for accounts.
func StoreBytes(backend v1alpha1.Backend) int64 {
	return memoryBytes(backend.StoreMiB, backend.EnclaveSize)
}

func memoryBytes(mebibytes int32, size v1alpha1.EnclaveSize) int64 {
	return cmp.Or(int64(mebibytes)<<20, new(EPC(size)).Value()/2)
}

func (s Set) entryNode() node {
	entry := s.Cluster.Spec.Entry
	settings := append([]corev1.EnvVar{env("PINGPONG_MAX_CLIENTS", entry.MaxClients)}, s.signUpEnv()...)
	if s.Cluster.Spec.Directory.Enabled {
		settings = append(settings, env(names.EnvDirectory, true))
	}
	return node{Node: entry.Node, role: names.Entry, size: entry.EnclaveSize, env: settings}
}

func (s Set) backendNode() node {
	backend := s.Cluster.Spec.Backend
	return node{Node: backend.Node, role: names.Backend, size: backend.EnclaveSize, env: s.copyEnv(names.Backend, StoreBytes(backend))}
}

func (s Set) copyEnv(role names.Role, memory int64) []corev1.EnvVar {
	return []corev1.EnvVar{
		env(names.EnvMemory, memory),
		{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
		{Name: "PINGPONG_ADDRESS", Value: names.CopyAddress(s.Cluster, role, "$(POD_NAME)", s.ClusterDomain)},
	}
}

func (s Set) nodePod(n node, selector *metav1.LabelSelector) corev1.PodTemplateSpec {
	main := mainContainer(s.SimulatedImage, n.Pods, requests("100m", "256Mi"))
	main.Env = s.nodeEnv(n)
	main.Ports = slices.Insert(main.Ports, 0, port("control", names.PortControl))
	main.VolumeMounts = []corev1.VolumeMount{trustMount, identityMount}

	pod := s.pod(n.role, n.Pods, selector)
	pod.Annotations[pods.AnnotationParameters] = s.parametersDigest()
	if s.Cluster.Spec.Platform == v1alpha1.PlatformSGX {
		s.onSGX(n, &pod.Spec, &main)
	}
	main.Env = withUserEnv(main.Env, n.Env)
	pod.Spec.InitContainers = []corev1.Container{s.sidecar(n.Pods)}
	pod.Spec.Containers = []corev1.Container{main}
	return pod
}

// nodeEnv holds no layout, so a change of that restarts nothing.
func (s Set) nodeEnv(n node) []corev1.EnvVar {
	return slices.Concat([]corev1.EnvVar{
		env("PINGPONG_ROLE", n.role),
		env("PINGPONG_LISTEN", loopback(names.PortNode)),
		env("PINGPONG_METRICS_LISTEN", anyAddress(names.PortMetrics)),
		env("PINGPONG_GATE_LISTEN", anyAddress(names.PortControl)),
		env("PINGPONG_GATE_OPERATOR", names.OperatorHost(s.Cluster)),
		env("PINGPONG_EGRESS", loopback(names.PortEgress)),
		env("PINGPONG_THREADS", n.Threads),
		env("PINGPONG_ROUND", milliseconds(s.Cluster.Spec.RoundInterval.Duration)),
		env("PINGPONG_RETENTION", milliseconds(s.Cluster.Spec.Retention.Duration)),
		env(names.EnvPolicy, string(formats.NodePolicy(s.Cluster))),
	}, s.parameters(), n.env)
}

// parameters are bound into the nodes' handshakes, so two nodes that differ in one cannot talk.
func (s Set) parameters() []corev1.EnvVar {
	spec := s.Cluster.Spec
	return []corev1.EnvVar{
		env("PINGPONG_CLUSTER", formats.ClusterID(s.Cluster)),
		env("PINGPONG_CELL_BYTES", spec.Protocol.CellBytes),
		env("PINGPONG_FRIENDS", spec.Protocol.Friends),
		env("PINGPONG_WRITES", spec.Protocol.Writes),
		env("PINGPONG_READS", spec.Protocol.Reads),
		env("PINGPONG_RING_CELLS", spec.Protocol.RingCells),
		env("PINGPONG_FILES", spec.Files.On()),
		env("PINGPONG_FILE_CELL_BYTES", spec.Files.CellBytes),
		env("PINGPONG_FILE_RING_CELLS", spec.Files.RingCells),
		env("PINGPONG_ROUTING", spec.Backend.EffectiveRouting()),
	}
}

func (s Set) parametersDigest() string {
	var text []byte
	for _, parameter := range s.parameters() {
		text = fmt.Appendln(text, parameter.Name, parameter.Value)
	}
	return formats.Digest(text)
}

// onSGX requests the device and mounts the socket itself, since the plugins' webhooks differ and fail open.
func (s Set) onSGX(n node, pod *corev1.PodSpec, main *corev1.Container) {
	main.Image = cmp.Or(n.Image, s.SGXImages[n.size])
	main.Env = append(main.Env, env("PINGPONG_ATTESTOR", s.CollateralURL))
	for _, list := range []*corev1.ResourceList{&main.Resources.Requests, &main.Resources.Limits} {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[ResourceEPC] = EPC(n.size)
		(*list)[ResourceEnclave] = resource.MustParse("1")
	}
	if group := s.Cluster.Spec.SGX.DeviceGroup; group != nil {
		pod.SecurityContext.SupplementalGroups = []int64{*group}
	}
	// The directory, since the helper makes a new socket each time it starts.
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: VolumeAESM, MountPath: names.DirAESM, ReadOnly: true})
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: VolumeAESM, VolumeSource: corev1.VolumeSource{
		HostPath: &corev1.HostPathVolumeSource{Path: s.Cluster.Spec.SGX.AESMSocketDirectory, Type: new(corev1.HostPathDirectory)},
	}})
}

// milliseconds avoids the fractions that Go's own notation can have.
func milliseconds(d time.Duration) string { return fmt.Sprintf("%dms", d.Milliseconds()) }
