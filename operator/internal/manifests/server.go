package manifests

import (
	"cmp"
	"path"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
)

const (
	volumeKey = "key"
	// portServe is a name, so that an idle pod, which has no such port, gets no connections.
	portServe = "serve"
)

var keyFile = path.Join(names.DirKey, names.FileServerKey)

// ServerSet builds the objects of a drop server, a relay or a guard.
type ServerSet struct {
	Installation
	Server v1alpha1.Server
	// Idle has the pod only report its key, for a server that could not start.
	Idle bool
	// Machines are needed only for a relay, whose exit is kept from them.
	Machines []corev1.Node
}

// Owner is the reference that the server's objects carry.
func (s ServerSet) Owner() metav1.OwnerReference {
	return controlledBy(names.KindOf(s.Server).Kind, s.Server)
}

// KeySecret holds a key file.
func (s ServerSet) KeySecret(file string) *corev1.Secret {
	meta := s.meta()
	meta.Name = names.KeySecret(s.Server)
	return keySecret(meta, file)
}

// Service leads to the server's one port.
func (s ServerSet) Service() *corev1.Service {
	kind, settings := names.KindOf(s.Server), s.spec().Service
	usual := corev1.ServiceTypeLoadBalancer
	if kind.Role == names.Drop {
		usual = corev1.ServiceTypeClusterIP
	}
	service := &corev1.Service{
		ObjectMeta: s.meta(),
		Spec: corev1.ServiceSpec{
			Type:     cmp.Or(settings.Type, usual),
			Selector: names.ServerLabels(s.Server),
			Ports: []corev1.ServicePort{{
				Name: portServe, Protocol: corev1.ProtocolTCP, Port: cmp.Or(settings.Port, kind.Port), NodePort: settings.NodePort,
				TargetPort: intstr.FromString(portServe),
			}},
			LoadBalancerSourceRanges: texts(prefixes(settings.SourceRanges)),
		},
	}
	service.Annotations = settings.Annotations
	return service
}

// NetworkPolicy lets anybody reach the server's port, and the server reach only what it must dial.
func (s ServerSet) NetworkPolicy() *networkingv1.NetworkPolicy {
	in := []networkingv1.NetworkPolicyIngressRule{
		{Ports: tcp(names.KindOf(s.Server).Port)},
		{From: append(s.operatorPeer(), s.Scraping.Scrapers...), Ports: tcp(names.PortMetrics)},
	}
	var out []networkingv1.NetworkPolicyEgressRule
	switch server := s.Server.(type) {
	case *v1alpha1.PingPongDropServer:
		out = dropEgress(server.Spec)
	case *v1alpha1.PingPongRelay:
		out = relayEgress(server.Spec, s.Machines)
	}
	return closedPolicy(s.meta(), s.selector(), in, out)
}

// Workload runs the server's one pod, and never a second beside it.
func (s ServerSet) Workload() client.Object {
	if drop, ok := s.Server.(*v1alpha1.PingPongDropServer); ok {
		return podWithVolume(s.meta(), s.selector(), names.ServerObject(drop), s.pod(), v1alpha1.Volume(drop.Spec.Volume))
	}
	return &appsv1.Deployment{
		ObjectMeta: s.meta(),
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)),
			Selector: s.selector(),
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			// Each revision holds a roster.
			RevisionHistoryLimit: new(int32(1)),
			Template:             s.pod(),
		},
	}
}

func (s ServerSet) pod() corev1.PodTemplateSpec {
	settings, kind := s.spec(), names.KindOf(s.Server)
	pod := corev1.PodTemplateSpec{Spec: restrictedPod(settings.Pods)}
	pod.Labels = layLabels(names.ServerLabels(s.Server), settings.CommonLabels, settings.PodLabels)
	pod.Spec.InitContainers = []corev1.Container{s.publicKey(names.KeySecret(s.Server), settings.Pods, "--role="+string(kind.Role))}
	if s.Idle {
		idle := container(names.ContainerIdle, s.AgentImage, settings.Pods)
		idle.Args, idle.Resources = []string{"idle"}, requests("5m", "32Mi")
		pod.Spec.Containers = []corev1.Container{idle}
		return pod
	}

	switch server := s.Server.(type) {
	case *v1alpha1.PingPongDropServer:
		pod.Spec.Containers = []corev1.Container{s.dropProgram(server.Spec)}
	case *v1alpha1.PingPongRelay:
		s.addRelayProgram(&pod, server.Spec.Roster, requests("250m", "256Mi"), relayEnv(server.Spec)...)
	case *v1alpha1.PingPongGuard:
		s.addRelayProgram(&pod, server.Spec.Roster, requests("50m", "32Mi"))
	}
	main := &pod.Spec.Containers[0]
	main.Ports = append(main.Ports, port(portServe, kind.Port))
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: volumeKey, MountPath: names.DirKey, ReadOnly: true})
	pod.Spec.SecurityContext.FSGroup = new(int64(user))
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volumeKey, VolumeSource: corev1.VolumeSource{
		// Optional, so that a missing Secret stops the reporter and is named in the pod's status, not only in events.
		Secret: &corev1.SecretVolumeSource{SecretName: names.KeySecret(s.Server), DefaultMode: new(int32(0o440)), Optional: new(true)},
	}})
	return pod
}

func (s ServerSet) spec() *v1alpha1.ServerSpec {
	spec, _ := s.Server.Common()
	return spec
}

func (s ServerSet) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: names.ServerLabels(s.Server)}
}

func (s ServerSet) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: names.ServerObject(s.Server), Namespace: s.Server.GetNamespace(),
		Labels: layLabels(names.ServerLabels(s.Server), s.spec().CommonLabels), OwnerReferences: []metav1.OwnerReference{s.Owner()},
	}
}

// toServers reaches the servers of a kind in any namespace. Policies judge a connection by where a
// Service has sent it, so the port that the caller dialled does not cover it.
func toServers(kind names.ServerKind) networkingv1.NetworkPolicyEgressRule {
	return networkingv1.NetworkPolicyEgressRule{Ports: tcp(kind.Port), To: []networkingv1.NetworkPolicyPeer{{
		NamespaceSelector: &metav1.LabelSelector{},
		PodSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{names.LabelManagedBy: names.Manager, names.LabelRole: string(kind.Role)}},
	}}}
}

// listEnv leaves an empty list out, since the programs would read it as one empty item.
func listEnv(name string, items []string) []corev1.EnvVar {
	if len(items) == 0 {
		return nil
	}
	return []corev1.EnvVar{env(name, strings.Join(items, ","))}
}
