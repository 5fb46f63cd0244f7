package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
	"pingpong.dev/operator/internal/scaling"
)

// evictionTimeout cuts short the client's own retries, which would act on an old survey.
const evictionTimeout = 5 * time.Second

func (p *pass) replaceOutdatedBackends(ctx context.Context) error {
	return p.replaceOutdated(ctx, p.copiesOf(names.Backend))
}

// replaceOutdated is the copies' rolling update.
func (p *pass) replaceOutdated(ctx context.Context, c copies) error {
	for _, set := range c.sets {
		if set.Status.ObservedGeneration != set.Generation {
			return nil // A pod's successor might be of the old revision again.
		}
	}
	if !p.fresh {
		return nil
	}
	for _, place := range scaling.Replaceable(c.layout, c.fleet) {
		pod, lossy := c.at(place), c.fleet.Backends[place].Incompatible && c.fleet.Backends[place].Holding
		switch err := p.remove(ctx, pod, pods.Ready(pod) && !lossy); {
		case err == nil && lossy:
			p.Events.Eventf(p.Cluster, pod, corev1.EventTypeWarning, "CopyReplaced", "Delete",
				"replacing pod %s; what it holds cannot pass to a copy with other parameters, so %s", pod.Name, c.recovery)
		case err == nil:
			p.Events.Eventf(p.Cluster, pod, corev1.EventTypeNormal, "CopyReplaced", "Delete", "replacing pod %s with the new revision", pod.Name)
		case !apierrors.IsTooManyRequests(err) && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
			return fmt.Errorf("replacing pod %s: %w", pod.Name, err)
		}
	}
	return nil
}

// remove can go through the copies' disruption budget, so that an upgrade and a drain of a machine
// do not each take a copy.
func (p *pass) remove(ctx context.Context, pod *corev1.Pod, withinBudget bool) error {
	if !withinBudget {
		return p.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID})
	}
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	err := p.Client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	})
	if err != nil && ctx.Err() != nil {
		return apierrors.NewTooManyRequests("the disruption budget is not ready", 0)
	}
	return err
}
