package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
	"pingpong.dev/operator/internal/scaling"
)

// copies are the backends, or the directory's pods. Each kind is upgraded and restarted apart from the other.
type copies struct {
	role   names.Role
	layout v1alpha1.Layout
	fleet  scaling.Fleet
	sets   []*appsv1.StatefulSet
	pods   []corev1.Pod
	// recovery says how what they have lost comes back.
	recovery string
}

func (p *pass) copiesOf(role names.Role) copies {
	layout := *p.Cluster.Status.Layout
	messaging, directory := p.Split()
	if role == names.Directory {
		return copies{role, scaling.DirectoryLayout(layout), p.Directory, directory.StatefulSets, directory.Pods, "clients will publish their names again"}
	}
	return copies{role, layout, p.fleet, messaging.StatefulSets, messaging.Pods, "senders will resend"}
}

// at takes a place that the fleet has a copy for.
func (c copies) at(place scaling.Place) *corev1.Pod {
	for i := range c.pods {
		if at, placed := pods.Place(&c.pods[i], c.role); placed && at == place {
			return &c.pods[i]
		}
	}
	panic("the fleet has a copy without a pod")
}
