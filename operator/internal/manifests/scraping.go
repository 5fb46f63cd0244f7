package manifests

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/internal/names"
)

const (
	labelComponent   = "app.kubernetes.io/component"
	componentMetrics = "metrics"
)

// Scraping is how Prometheus finds and reaches the pods of every cluster.
type Scraping struct {
	// Scrapers may reach the metrics ports. If there are none, no one may.
	Scrapers []networkingv1.NetworkPolicyPeer
	// Annotate announces the ports in prometheus.io annotations, for a Prometheus without PodMonitors.
	Annotate bool
}

// ScrapeAnnotations announce the metrics of a role's main container.
func ScrapeAnnotations(role names.Role) map[string]string {
	if role == names.Gateway {
		return announce(names.PortEnvoyStats)
	}
	return announce(names.PortMetrics)
}

func announce(port int) map[string]string {
	return map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": strconv.Itoa(port)}
}

// scraping is the objects that only Prometheus needs.
func (s Set) scraping() (objects []client.Object) {
	// A rule that names no peer would admit everyone.
	if len(s.Scraping.Scrapers) > 0 {
		objects = append(objects, s.scraperPolicy())
	}
	if s.Scraping.Annotate {
		objects = append(objects, s.sidecarMetrics(names.Entry), s.sidecarMetrics(names.Backend))
	}
	return objects
}

// UnusedScraping reports whether an object is one for Prometheus that the installation no longer asks for.
func (s Set) UnusedScraping(object client.Object) bool {
	// By name, since a user's labels may say anything.
	named := func(other client.Object) bool { return other.GetName() == object.GetName() }
	possible := []client.Object{s.scraperPolicy(), s.sidecarMetrics(names.Entry), s.sidecarMetrics(names.Backend)}
	return slices.ContainsFunc(possible, named) && !slices.ContainsFunc(s.scraping(), named) ||
		!s.Scraping.Annotate && named(s.sidecarMetrics(names.Directory))
}

func (s Set) scraperPolicy() *networkingv1.NetworkPolicy {
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: s.meta(s.Cluster.Name+"-metrics", map[string]string{labelComponent: componentMetrics}),
		Spec: networkingv1.NetworkPolicySpec{
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{{
				From: s.Scraping.Scrapers, Ports: slices.Concat(tcp(names.PortMetrics), tcp(names.PortEnvoyStats)),
			}},
		},
	}
	policy.Spec.PodSelector.MatchLabels = map[string]string{names.LabelCluster: s.Cluster.Name}
	return policy
}

// sidecarMetrics announces the Envoys beside a role's nodes, since a pod's annotations can name only one port.
func (s Set) sidecarMetrics(role names.Role) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: s.meta(names.Object(s.Cluster, role)+"-envoy", RoleLabels(s.Cluster, role)),
		Spec: corev1.ServiceSpec{
			Selector:                 RoleLabels(s.Cluster, role),
			ClusterIP:                corev1.ClusterIPNone,
			PublishNotReadyAddresses: true,
			Ports: []corev1.ServicePort{{
				Name: "envoy-stats", Protocol: corev1.ProtocolTCP, Port: names.PortEnvoyStats, TargetPort: intstr.FromInt32(names.PortEnvoyStats),
			}},
		},
	}
	service.Labels[labelComponent] = componentMetrics
	service.Annotations = announce(names.PortEnvoyStats)
	return service
}
