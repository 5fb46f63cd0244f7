package manifests

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
)

// ServerKeySecret holds the key that profiles pin.
func (s Set) ServerKeySecret(key string) *corev1.Secret {
	return keySecret(s.meta(names.ServerKey(s.Cluster), nil), key)
}

// keySecret has no owner: others pin the key, so like a volume it outlives the resource.
func keySecret(meta metav1.ObjectMeta, key string) *corev1.Secret {
	meta.OwnerReferences = nil
	return &corev1.Secret{ObjectMeta: meta, Immutable: new(true), StringData: map[string]string{names.FileServerKey: key + "\n"}}
}

func (s Set) store() *appsv1.StatefulSet {
	settings := s.Cluster.Spec.PIR.Store
	pod := s.pirPod(names.Backend, "store", settings.Pods, requests("100m", "256Mi"), []corev1.EnvVar{
		env("PINGPONG_DIR", names.DirStore),
		env("PINGPONG_MAX_ACCOUNTS", s.Cluster.Spec.PIR.MaxAccounts),
	})
	meta := s.meta(names.Store(s.Cluster), RoleLabels(s.Cluster, names.Backend))
	return podWithVolume(meta, s.selector(names.Backend), names.Object(s.Cluster, names.Backend), pod, settings.Volume)
}

func (s Set) workers() *appsv1.Deployment {
	spec, settings := s.Cluster.Spec, s.Cluster.Spec.PIR.Workers
	variables := append([]corev1.EnvVar{
		env("PINGPONG_CLUSTER", formats.ClusterID(s.Cluster)),
		env("PINGPONG_ROUND", milliseconds(spec.RoundInterval.Duration)),
		env("PINGPONG_FRIENDS", spec.Protocol.Friends),
		env("PINGPONG_WRITES", spec.Protocol.Writes),
		env("PINGPONG_READS", spec.Protocol.Reads),
		env("PINGPONG_MAX_CLIENTS", settings.MaxClients),
		env("PINGPONG_THREADS", settings.Threads),
		env("PINGPONG_STORE", names.CopyAddress(s.Cluster, names.Backend, names.Store(s.Cluster)+"-0", s.ClusterDomain)),
		env("PINGPONG_EGRESS", loopback(names.PortEgress)),
		secretEnv(names.EnvServerKey, names.ServerKey(s.Cluster), names.FileServerKey),
	}, s.signUpEnv()...)
	if accounts := spec.PIR.BroadcastAccounts; accounts != nil {
		variables = append(variables, env("PINGPONG_BROADCAST_ACCOUNTS", *accounts))
	}

	deployment := s.deployment(names.Entries(s.Cluster), names.Entry, s.Cluster.Status.WantedWorkers)
	deployment.Spec.Template = s.pirPod(names.Entry, "worker", settings.Pods, requests("250m", "512Mi"), variables)
	pod := &deployment.Spec.Template.Spec
	pod.InitContainers = append(pod.InitContainers, s.publicKey(names.ServerKey(s.Cluster), settings.Pods))
	return deployment
}

// pirPod runs one command of pingpong-pir, with the settings that the store and the workers share.
func (s Set) pirPod(role names.Role, command string, settings v1alpha1.Pods, usual corev1.ResourceRequirements, variables []corev1.EnvVar) corev1.PodTemplateSpec {
	spec := s.Cluster.Spec
	main := program(s.PIRImage, command, settings, usual, append([]corev1.EnvVar{
		env("PINGPONG_LISTEN", loopback(names.PortNode)),
		env("PINGPONG_METRICS_LISTEN", anyAddress(names.PortMetrics)),
		env("PINGPONG_RETENTION", milliseconds(spec.Retention.Duration)),
		env("PINGPONG_CELL_BYTES", spec.Protocol.CellBytes),
		env("PINGPONG_RING_CELLS", spec.PIR.RingCells),
	}, variables...))

	agent := s.agent(settings)
	agent.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)

	pod := s.pod(role, settings, s.selector(role))
	pod.Spec.InitContainers = []corev1.Container{agent, s.sidecar(settings)}
	pod.Spec.Containers = []corev1.Container{main}
	return pod
}
