package manifests

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
)

const volumeStore = "data"

// ServerKeySecret has no owner: profiles pin the key, so like the store's volume it outlives the resource.
func (s Set) ServerKeySecret(key string) *corev1.Secret {
	secret := &corev1.Secret{
		ObjectMeta: s.meta(names.ServerKey(s.Cluster), nil),
		Immutable:  new(true),
		StringData: map[string]string{names.FileServerKey: key + "\n"},
	}
	secret.OwnerReferences = nil
	return secret
}

func (s Set) store() *appsv1.StatefulSet {
	settings := s.Cluster.Spec.PIR.Store
	pod := s.pirPod(names.Backend, "store", settings.Pods, requests("100m", "256Mi"), []corev1.EnvVar{
		env("PINGPONG_DIR", names.DirStore),
		env("PINGPONG_MAX_ACCOUNTS", s.Cluster.Spec.PIR.MaxAccounts),
	})
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: volumeStore, MountPath: names.DirStore}}
	pod.Spec.SecurityContext.FSGroup = new(int64(user))

	return &appsv1.StatefulSet{
		ObjectMeta: s.meta(names.Store(s.Cluster), RoleLabels(s.Cluster, names.Backend)),
		Spec: appsv1.StatefulSetSpec{
			Replicas:    new(int32(1)),
			Selector:    s.selector(names.Backend),
			ServiceName: names.Object(s.Cluster, names.Backend),
			// In order, a pod that never turns ready would block its own replacement.
			PodManagementPolicy: appsv1.ParallelPodManagement,
			Template:            pod,
			// Without the user's labels, since this template can never change.
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
				ObjectMeta: metav1.ObjectMeta{Name: volumeStore},
				Spec: corev1.PersistentVolumeClaimSpec{
					AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
					StorageClassName: settings.Volume.StorageClassName,
					Resources: corev1.VolumeResourceRequirements{
						Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(settings.Volume.Size)},
					},
				},
			}},
		},
	}
}

func (s Set) workers() *appsv1.Deployment {
	spec, settings := s.Cluster.Spec, s.Cluster.Spec.PIR.Workers
	serverKey := secretEnv(names.EnvServerKey, names.ServerKey(s.Cluster), names.FileServerKey)
	variables := append([]corev1.EnvVar{
		env("PINGPONG_CLUSTER", formats.ClusterID(s.Cluster)),
		env("PINGPONG_ROUND", milliseconds(spec.RoundInterval.Duration)),
		env("PINGPONG_FRIENDS", spec.Protocol.Friends),
		env("PINGPONG_WRITES", spec.Protocol.Writes),
		env("PINGPONG_READS", spec.Protocol.Reads),
		env("PINGPONG_MAX_CLIENTS", settings.MaxClients),
		env("PINGPONG_THREADS", settings.Threads),
		env("PINGPONG_STORE", names.BackendAddress(s.Cluster, names.Store(s.Cluster)+"-0", s.ClusterDomain)),
		env("PINGPONG_EGRESS", fmt.Sprintf("127.0.0.1:%d", names.PortEgress)),
		serverKey,
	}, s.signUpEnv()...)
	if accounts := spec.PIR.BroadcastAccounts; accounts != nil {
		variables = append(variables, env("PINGPONG_BROADCAST_ACCOUNTS", *accounts))
	}

	publicKey := container(names.ContainerPublicKey, s.AgentImage, settings.Pods)
	publicKey.Args, publicKey.Env, publicKey.Resources = []string{"public-key"}, []corev1.EnvVar{serverKey}, requests("5m", "32Mi")

	deployment := s.deployment(names.Entries(s.Cluster), names.Entry, s.Cluster.Status.WantedWorkers)
	deployment.Spec.Template = s.pirPod(names.Entry, "worker", settings.Pods, requests("250m", "512Mi"), variables)
	pod := &deployment.Spec.Template.Spec
	pod.InitContainers = append(pod.InitContainers, publicKey)
	return deployment
}

// pirPod runs one command of pingpong-pir, with the settings that the store and the workers share.
func (s Set) pirPod(role names.Role, command string, settings v1alpha1.Pods, usual corev1.ResourceRequirements, variables []corev1.EnvVar) corev1.PodTemplateSpec {
	spec := s.Cluster.Spec
	main := container(names.ContainerNode, cmp.Or(settings.Image, s.PIRImage), settings)
	main.Args = []string{command}
	main.Env = withUserEnv(append([]corev1.EnvVar{
		env("PINGPONG_LISTEN", fmt.Sprintf("127.0.0.1:%d", names.PortNode)),
		env("PINGPONG_METRICS_LISTEN", fmt.Sprintf("0.0.0.0:%d", names.PortMetrics)),
		env("PINGPONG_RETENTION", milliseconds(spec.Retention.Duration)),
		env("PINGPONG_CELL_BYTES", spec.Protocol.CellBytes),
		env("PINGPONG_RING_CELLS", spec.PIR.RingCells),
	}, variables...), settings.Env)
	main.Ports = []corev1.ContainerPort{port("metrics", names.PortMetrics)}
	main.Resources = *cmp.Or(settings.Resources.DeepCopy(), &usual)
	main.StartupProbe = probe("/healthz", names.PortMetrics, 2, 300)
	main.LivenessProbe = probe("/healthz", names.PortMetrics, 10, 6)
	main.ReadinessProbe = probe("/readyz", names.PortMetrics, 2, 5)

	agent := s.agent(settings)
	agent.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)

	pod := s.pod(role, settings, s.selector(role))
	pod.Spec.InitContainers = []corev1.Container{agent, s.sidecar(settings)}
	pod.Spec.Containers = []corev1.Container{main}
	return pod
}
