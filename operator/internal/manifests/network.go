package manifests

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
)

const portDNS = 53

func (s Set) service(role names.Role) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: s.meta(names.Object(s.Cluster, role), RoleLabels(s.Cluster, role)),
		Spec:       corev1.ServiceSpec{Selector: RoleLabels(s.Cluster, role)},
	}
	if role == names.Gateway {
		settings := s.Cluster.Spec.Gateway.Service
		service.Annotations = settings.Annotations
		service.Spec.Type = settings.Type
		service.Spec.Ports = []corev1.ServicePort{{
			Name: "public", Protocol: corev1.ProtocolTCP, Port: settings.Port, NodePort: settings.NodePort,
			TargetPort: intstr.FromInt32(names.PortPublic),
		}}
		return service
	}
	service.Spec.ClusterIP = corev1.ClusterIPNone
	// A copy's name resolves as soon as it has an address, so no one caches its absence.
	// Without a certificate it still accepts no connection.
	service.Spec.PublishNotReadyAddresses = role.HasCopies()
	service.Spec.Ports = []corev1.ServicePort{{
		Name: "mesh", Protocol: corev1.ProtocolTCP, Port: names.PortMesh, TargetPort: intstr.FromInt32(names.PortMesh),
	}}
	return service
}

// networkPolicy allows each role its neighbours, the operator and DNS, and nothing else.
func (s Set) networkPolicy(role names.Role) *networkingv1.NetworkPolicy {
	operator := s.operatorPeer()
	peers := func(roles []names.Role) (peers []networkingv1.NetworkPolicyPeer) {
		for _, role := range roles {
			peers = append(peers, networkingv1.NetworkPolicyPeer{PodSelector: s.selector(role)})
		}
		return peers
	}
	served := networkingv1.NetworkPolicyIngressRule{From: peers(names.Callers(s.Cluster, role)), Ports: tcp(names.PortMesh)}
	if role == names.Gateway {
		served = networkingv1.NetworkPolicyIngressRule{Ports: tcp(names.PortPublic)}
	}
	in := []networkingv1.NetworkPolicyIngressRule{{From: operator, Ports: tcp(names.PortControl)}, served}
	out := []networkingv1.NetworkPolicyEgressRule{toDNS(), {To: peers(names.Callees(s.Cluster, role)), Ports: tcp(names.PortMesh)}}
	if role != names.Gateway && s.Cluster.Spec.IsPIR() {
		in = append(in, networkingv1.NetworkPolicyIngressRule{From: operator, Ports: tcp(names.PortMetrics)})
	}
	if role != names.Gateway && s.Cluster.Spec.RunsOn(v1alpha1.PlatformSGX) {
		out = append(out, networkingv1.NetworkPolicyEgressRule{To: operator, Ports: tcp(names.PortAttestor)})
	}

	return closedPolicy(s.meta(names.Object(s.Cluster, role), RoleLabels(s.Cluster, role)), s.selector(role), in, out)
}

// closedPolicy allows what its rules do, and nothing else in either direction.
func closedPolicy(meta metav1.ObjectMeta, selector *metav1.LabelSelector, in []networkingv1.NetworkPolicyIngressRule, out []networkingv1.NetworkPolicyEgressRule) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: meta,
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *selector,
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
			Ingress:     in,
			Egress:      out,
		},
	}
}

func (i Installation) operatorPeer() []networkingv1.NetworkPolicyPeer {
	return []networkingv1.NetworkPolicyPeer{{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: i.Namespace}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{names.LabelName: names.Manager}},
	}}
}

// toDNS names no peer, since a resolver may be a pod, the machine, or outside Kubernetes.
func toDNS() networkingv1.NetworkPolicyEgressRule {
	return networkingv1.NetworkPolicyEgressRule{Ports: append(tcp(portDNS), policyPort(corev1.ProtocolUDP, portDNS))}
}

func tcp(port int32) []networkingv1.NetworkPolicyPort {
	return []networkingv1.NetworkPolicyPort{policyPort(corev1.ProtocolTCP, port)}
}

func policyPort(protocol corev1.Protocol, port int32) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(port))}
}
