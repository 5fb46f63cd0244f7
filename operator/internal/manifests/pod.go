package manifests

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/envoy"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
)

const (
	user = 65532
	// annotationEnvoy restarts pods for a new bootstrap file, which Envoy reads only once.
	annotationEnvoy = "pingpong.dev/envoy-config"

	volumeEnvoy    = "envoy"
	volumeIdentity = "identity"
	volumeTrust    = "trust"
	volumePublic   = "public"
)

var (
	trustMount    = corev1.VolumeMount{Name: volumeTrust, MountPath: names.DirTrust, ReadOnly: true}
	identityMount = corev1.VolumeMount{Name: volumeIdentity, MountPath: names.DirIdentity}
)

// restrictedPod meets the Pod Security level "restricted", and has no credentials for the API server.
func restrictedPod(settings v1alpha1.Pods) corev1.PodSpec {
	return corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(user)), RunAsGroup: new(int64(user)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		ImagePullSecrets:  settings.ImagePullSecrets,
		NodeSelector:      settings.NodeSelector,
		Tolerations:       settings.Tolerations,
		PriorityClassName: settings.PriorityClassName,
	}
}

// pod is what the pods of all roles share: everything but containers.
func (s Set) pod(role names.Role, settings v1alpha1.Pods, selector *metav1.LabelSelector) corev1.PodTemplateSpec {
	spec := restrictedPod(settings)
	spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: pods.Attested}}
	spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector},
		{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector},
	}
	spec.Volumes = []corev1.Volume{
		configMapVolume(volumeEnvoy, s.envoyConfigName(role)),
		configMapVolume(volumeTrust, names.Trust(s.Cluster)),
		{Name: volumeIdentity, VolumeSource: corev1.VolumeSource{
			EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory, SizeLimit: new(resource.MustParse("1Mi"))},
		}},
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      s.labels(selector.MatchLabels, s.Cluster.Spec.PodLabels, settings.PodLabels),
			Annotations: map[string]string{annotationEnvoy: formats.Digest([]byte(s.envoyFiles(role)[envoy.FileBootstrap]))},
		},
		Spec: spec,
	}
}

func (s Set) gatewayPod(selector *metav1.LabelSelector) corev1.PodTemplateSpec {
	settings := s.Cluster.Spec.Gateway.Pods

	proxy := envoyContainer(cmp.Or(settings.Image, s.EnvoyImage), settings, settings.Resources)
	proxy.Env = withUserEnv(nil, settings.Env)
	proxy.Ports = append(proxy.Ports, port("public", names.PortPublic))
	proxy.VolumeMounts = append(proxy.VolumeMounts, corev1.VolumeMount{Name: volumePublic, MountPath: names.DirPublicTLS, ReadOnly: true})
	// Time for load balancers to stop sending clients here.
	proxy.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 5}}}

	pod := s.pod(names.Gateway, settings, selector)
	pod.Spec.Containers = []corev1.Container{proxy, s.agent(settings)}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volumePublic, VolumeSource: corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: names.GatewayTLS(s.Cluster)},
	}})
	return pod
}

// agent gets a pod that has no enclave its mesh certificate.
func (s Set) agent(settings v1alpha1.Pods) corev1.Container {
	agent := container("agent", s.AgentImage, settings)
	agent.Args = []string{"agent", "--operator=" + names.OperatorHost(s.Cluster)}
	agent.Ports = []corev1.ContainerPort{port("control", names.PortControl)}
	agent.VolumeMounts = []corev1.VolumeMount{trustMount, identityMount}
	agent.Resources = requests("5m", "32Mi")
	return agent
}

// sidecar is the Envoy beside a node.
func (s Set) sidecar(settings v1alpha1.Pods) corev1.Container {
	mesh := s.Cluster.Spec.Mesh
	sidecar := envoyContainer(cmp.Or(mesh.SidecarImage, s.EnvoyImage), settings, mesh.SidecarResources)
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	sidecar.Ports = append(sidecar.Ports, port("mesh", names.PortMesh))
	return sidecar
}

// envoyContainer has no startup probe: as a sidecar it would hold back the node, which makes its key.
func envoyContainer(image string, settings v1alpha1.Pods, resources *corev1.ResourceRequirements) corev1.Container {
	proxy := container("envoy", image, settings)
	proxy.Command = []string{"envoy"}
	proxy.Args = []string{
		"--config-path", path.Join(names.DirEnvoy, envoy.FileBootstrap),
		"--concurrency", "2", "--disable-hot-restart", "--log-level", "warn",
	}
	proxy.Ports = []corev1.ContainerPort{port("envoy-stats", names.PortEnvoyStats)}
	proxy.ReadinessProbe = probe("/ready", names.PortEnvoyStats, 2, 5)
	proxy.Resources = *cmp.Or(resources.DeepCopy(), new(requests("50m", "128Mi")))
	proxy.VolumeMounts = []corev1.VolumeMount{
		{Name: volumeEnvoy, MountPath: names.DirEnvoy, ReadOnly: true},
		{Name: volumeIdentity, MountPath: names.DirIdentity, ReadOnly: true},
		trustMount,
	}
	return proxy
}

func container(name, image string, settings v1alpha1.Pods) corev1.Container {
	return corev1.Container{
		Name:                     name,
		Image:                    image,
		ImagePullPolicy:          cmp.Or(settings.ImagePullPolicy, corev1.PullIfNotPresent),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// mainContainer runs any of the Rust programs, which all serve their probes on the metrics port.
func mainContainer(image string, settings v1alpha1.Pods, usual corev1.ResourceRequirements) corev1.Container {
	main := container(names.ContainerNode, cmp.Or(settings.Image, image), settings)
	main.Ports = []corev1.ContainerPort{port("metrics", names.PortMetrics)}
	main.Resources = *cmp.Or(settings.Resources.DeepCopy(), &usual)
	// A large enclave takes minutes to load. A restart wipes it, so liveness is patient too.
	main.StartupProbe = probe("/healthz", names.PortMetrics, 2, 300)
	main.LivenessProbe = probe("/healthz", names.PortMetrics, 10, 6)
	main.ReadinessProbe = probe("/readyz", names.PortMetrics, 2, 5)
	return main
}

// program is the main container of a pod without an enclave.
func program(image, command string, settings v1alpha1.Pods, usual corev1.ResourceRequirements, variables []corev1.EnvVar) corev1.Container {
	main := mainContainer(image, settings, usual)
	main.Args, main.Env = []string{command}, withUserEnv(variables, settings.Env)
	return main
}

// publicKey reports the public key of a Secret, which the operator may not read.
func (i Installation) publicKey(secret string, settings v1alpha1.Pods, flags ...string) corev1.Container {
	reporter := container(names.ContainerPublicKey, i.AgentImage, settings)
	reporter.Args = append([]string{"public-key"}, flags...)
	reporter.Env = []corev1.EnvVar{secretEnv(names.EnvServerKey, secret, names.FileServerKey)}
	reporter.Resources = requests("5m", "32Mi")
	return reporter
}

// withUserEnv never lets a user's variable replace the operator's, such as the loopback address.
func withUserEnv(own []corev1.EnvVar, extra []v1alpha1.EnvVar) []corev1.EnvVar {
	for _, variable := range extra {
		if !slices.ContainsFunc(own, func(set corev1.EnvVar) bool { return set.Name == variable.Name }) {
			own = append(own, env(variable.Name, variable.Value))
		}
	}
	return own
}

// env doubles each dollar sign, or the kubelet would expand it.
func env(name string, value any) corev1.EnvVar {
	return corev1.EnvVar{Name: name, Value: strings.ReplaceAll(fmt.Sprint(value), "$", "$$")}
}

// secretEnv has the kubelet read a Secret, which the operator never does.
func secretEnv(name, secret, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key},
	}}
}

func anyAddress(port int32) string { return fmt.Sprintf("0.0.0.0:%d", port) }

func loopback(port int32) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func port(name string, number int32) corev1.ContainerPort {
	return corev1.ContainerPort{Name: name, ContainerPort: number, Protocol: corev1.ProtocolTCP}
}

func probe(path string, port, periodSeconds, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(port)}},
		PeriodSeconds:    periodSeconds,
		TimeoutSeconds:   5,
		FailureThreshold: failures,
	}
}

func requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory),
	}}
}

func configMapVolume(name, configMap string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}},
	}}
}
