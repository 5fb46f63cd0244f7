// Package manifests computes the objects that a cluster or a server is made of. It reads and writes nothing.
package manifests

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/envoy"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
)

// Installation is what the operator's chart decides for all clusters and servers.
type Installation struct {
	// Namespace is the operator's own.
	Namespace     string
	ClusterDomain string
	// CollateralURL is the attestor's, as nodes reach it.
	CollateralURL string
	Scraping      Scraping

	EnvoyImage     string
	AgentImage     string
	SimulatedImage string
	PIRImage       string
	DropImage      string
	RelayImage     string
	SGXImages      map[v1alpha1.EnclaveSize]string
}

// Set builds one cluster's objects.
type Set struct {
	Installation
	Cluster *v1alpha1.PingPongCluster
	// Shards, Copies and DirectoryCopies are the pods to run, which follow the layout and not the spec.
	Shards, Copies, DirectoryCopies int32
}

// Core is everything but the directory, and the trust bundle, the profile and the gateway's Deployment,
// which depend on certificates. What a pod needs comes before the pod.
func (s Set) Core() []client.Object {
	objects := append(s.publicCertificates(), s.scraping()...)
	for _, role := range []names.Role{names.Gateway, names.Entry, names.Backend} {
		objects = append(objects, s.network(role)...)
	}
	objects = append(objects,
		s.disruptionBudget(names.Entries(s.Cluster), s.selector(names.Entry), policyv1.AlwaysAllow),
		s.disruptionBudget(names.Object(s.Cluster, names.Gateway), s.selector(names.Gateway), policyv1.AlwaysAllow))
	if s.Cluster.Spec.IsPIR() {
		return append(objects, s.store(), s.workers())
	}
	return append(append(objects, s.allBackends()...), s.entries())
}

// network is what puts a role's pods in the mesh.
func (s Set) network(role names.Role) []client.Object {
	envoyConfig := s.configMap(s.envoyConfigName(role), s.envoyFiles(role))
	envoyConfig.Labels[names.LabelRole] = string(role)
	return []client.Object{s.networkPolicy(role), s.service(role), envoyConfig}
}

// Trust publishes the mesh's roots to the pods.
func (s Set) Trust(bundle string) *corev1.ConfigMap {
	return s.configMap(names.Trust(s.Cluster), map[string]string{names.FileTrust: bundle})
}

// Profile publishes the client profile.
func (s Set) Profile(profile formats.Profile) *corev1.ConfigMap {
	return s.configMap(names.Profile(s.Cluster), map[string]string{
		names.FileProfile:          profile.JSON(),
		names.FileInClusterProfile: profile.InCluster(s.Cluster, s.ClusterDomain).JSON(),
	})
}

// RoleLabels select the pods of a role.
func RoleLabels(c *v1alpha1.PingPongCluster, role names.Role) map[string]string {
	return map[string]string{names.LabelCluster: c.Name, names.LabelRole: string(role)}
}

func (s Set) selector(role names.Role) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: RoleLabels(s.Cluster, role)}
}

// layLabels puts the operator's own over the user's, since caches, selectors and policies go by them.
func layLabels(own map[string]string, users ...v1alpha1.Labels) map[string]string {
	labels := map[string]string{}
	for _, layer := range users {
		for key, value := range layer {
			labels[key] = string(value)
		}
	}
	labels[names.LabelName], labels[names.LabelManagedBy] = "pingpong", names.Manager
	maps.Copy(labels, own)
	return labels
}

func (s Set) labels(extra map[string]string, users ...v1alpha1.Labels) map[string]string {
	labels := layLabels(extra, append([]v1alpha1.Labels{s.Cluster.Spec.CommonLabels}, users...)...)
	labels[names.LabelCluster] = s.Cluster.Name
	return labels
}

func controlledBy(kind string, owner metav1.Object) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true),
	}
}

// Owner is the reference that the cluster's objects carry.
func (s Set) Owner() metav1.OwnerReference { return controlledBy(v1alpha1.Kind, s.Cluster) }

func (s Set) meta(name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: s.Cluster.Namespace, Labels: s.labels(labels), OwnerReferences: []metav1.OwnerReference{s.Owner()},
	}
}

func (s Set) configMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: s.meta(name, nil), Data: data}
}

func (s Set) envoyConfigName(role names.Role) string { return names.Object(s.Cluster, role) + "-envoy" }

func (s Set) envoyFiles(role names.Role) map[string]string {
	return envoy.InPod(s.Cluster, role, s.ClusterDomain).Files()
}
