package gate

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/attestor"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/pods"
)

// podState is what a verdict depends on, besides how the visit went.
type podState struct {
	// admitted is true if the pod has ever held a certificate, and certified if one is live.
	admitted, certified bool
	// oldPolicy is true if it has not passed the current policy, which has stood for policyAge.
	oldPolicy bool
	policyAge time.Duration
}

// verdict is what becomes of a pod after a visit.
type verdict struct {
	open            bool
	evict           bool
	reason, message string
	next            time.Duration
}

// judge decides on a pod. An open connection outlives its certificate, so a pod that must be cut
// off is evicted. That wipes a backend's memory, so no mere outage leads to it.
func judge(pod podState, obstacle error) verdict {
	if obstacle == nil {
		return verdict{open: true, reason: v1alpha1.ReasonAdmitted, message: "holds a certificate", next: pollInterval}
	}
	if refusal, ok := errors.AsType[*attestor.Refusal](obstacle); ok {
		return verdict{evict: pod.admitted, reason: refusal.Reason, message: refusal.Message, next: refusedInterval}
	}

	if errors.Is(obstacle, errShutOut) {
		return verdict{evict: pod.admitted, reason: v1alpha1.ReasonAttestationPending, message: obstacle.Error(), next: pollInterval}
	}

	result := verdict{reason: v1alpha1.ReasonAttestationPending, message: obstacle.Error(), next: retryInterval}
	if errors.Is(obstacle, attestor.ErrNoVerdict) {
		result.reason, result.next = v1alpha1.ReasonAttestorUnavailable, pollInterval/2
	}
	overdue := pod.admitted && pod.oldPolicy && pod.policyAge > policyTimeout
	switch {
	case overdue && (errors.Is(obstacle, errSilent) || !pod.certified):
		result.evict, result.message = true, "has not passed the new policy in time: "+result.message
	case pod.certified && errors.Is(obstacle, errWaiting):
		result.open, result.reason, result.message = true, v1alpha1.ReasonAdmitted, "holds a certificate"
	case pod.certified:
		result.open = true
	case pod.admitted:
		result.reason = v1alpha1.ReasonCertificateExpired
	}
	return result
}

// conclude carries out the verdict, and returns the time until the next visit.
func (v *visit) conclude(ctx context.Context, obstacle error) (time.Duration, error) {
	result := judge(podState{
		admitted:  pods.WasAdmitted(v.pod),
		certified: pods.Certified(v.pod, time.Now()),
		oldPolicy: v.pod.Annotations[pods.AnnotationPolicy] != formats.Digest(v.ca.Policy),
		policyAge: time.Since(v.ca.Created),
	}, obstacle)
	if obstacle == nil {
		result.next = max(min(result.next, time.Until(v.renewal())), time.Second)
	}
	if err := v.setGate(ctx, result); err != nil || !result.evict {
		return result.next, err
	}
	if spared, err := v.spare(ctx, result.message); spared {
		return pollInterval / 2, err
	}
	v.Events.Eventf(v.cluster, v.pod, corev1.EventTypeWarning, "PodEvicted", "Delete", "deleting pod %s: %.800s", v.pod.Name, result.message)
	return result.next, v.Client.Delete(ctx, v.pod, client.GracePeriodSeconds(1), client.Preconditions{UID: &v.pod.UID})
}

func (v *visit) setGate(ctx context.Context, result verdict) error {
	old := pods.Condition(v.pod, pods.Attested)
	condition := corev1.PodCondition{
		Type: pods.Attested, Status: corev1.ConditionFalse,
		Reason: result.reason, Message: result.message, LastTransitionTime: metav1.Now(),
	}
	if result.open {
		condition.Status = corev1.ConditionTrue
	}
	if condition.Status == old.Status {
		// Each write brings another visit, so a message that differs each time must not cause one.
		if condition.Reason == old.Reason && (condition.Message == old.Message || time.Since(v.reported) < pollInterval) {
			return nil
		}
		condition.LastTransitionTime = old.LastTransitionTime
	}
	if condition.Reason != old.Reason {
		log.FromContext(ctx).Info("gate", "open", result.open, "reason", result.reason, "message", result.message)
	}
	v.reported = time.Now()
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"uid": v.pod.UID},
		"status":   map[string]any{"conditions": []corev1.PodCondition{condition}},
	})
	if err != nil {
		return err
	}
	return v.Client.Status().Patch(ctx, v.pod, client.RawPatch(types.StrategicMergePatchType, patch))
}

// annotate names the pod's UID in the patch, since a backend's successor has the same name.
func (v *visit) annotate(ctx context.Context, annotations map[string]string) error {
	maps.DeleteFunc(annotations, func(key, value string) bool { return v.pod.Annotations[key] == value })
	if len(annotations) == 0 {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": v.pod.UID, "annotations": annotations}})
	if err != nil {
		return err
	}
	return v.Client.Patch(ctx, v.pod, client.RawPatch(types.MergePatchType, patch))
}
