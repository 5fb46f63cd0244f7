package manifests

import (
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"pingpong.dev/operator/internal/names"
)

// Gateways is the public Envoy's Deployment.
func (s Set) Gateways() *appsv1.Deployment {
	deployment := s.deployment(names.Object(s.Cluster, names.Gateway), names.Gateway, s.Cluster.Spec.Gateway.Replicas)
	deployment.Spec.Template = s.gatewayPod(deployment.Spec.Selector)
	return deployment
}

func (s Set) entries() *appsv1.Deployment {
	deployment := s.deployment(names.Entries(s.Cluster), names.Entry, s.Cluster.Spec.Entry.Replicas)
	deployment.Spec.Template = s.nodePod(s.entryNode(), deployment.Spec.Selector)
	return deployment
}

func (s Set) deployment(name string, role names.Role, replicas int32) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: s.meta(name, RoleLabels(s.Cluster, role)),
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: s.selector(role),
			// A successor that fails the gate must not cost a working pod.
			Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromInt32(1))},
			},
		},
	}
}

func (s Set) disruptionBudget(name string, selector *metav1.LabelSelector, unready policyv1.UnhealthyPodEvictionPolicyType) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: s.meta(name, selector.MatchLabels),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   selector,
			MaxUnavailable:             new(intstr.FromInt32(1)),
			UnhealthyPodEvictionPolicy: &unready,
		},
	}
}
