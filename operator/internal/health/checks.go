package health

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/pods"
)

// attestation reports the worst state of any pod at the gate. A refusal is Stalled.
func (o Observed) attestation() *Problem {
	if len(o.Pods) == 0 {
		return waiting(v1alpha1.ReasonAttestationPending, "there is no pod yet")
	}
	policy := formats.PolicyDigest(o.Cluster)
	var outage, pending *Problem
	for i := range o.Pods {
		pod := &o.Pods[i]
		switch gate := pods.Condition(pod, pods.Attested); gate.Reason {
		case v1alpha1.ReasonAdmitted:
			if pod.Annotations[pods.AnnotationPolicy] != policy {
				pending = cmp.Or(pending, waiting(v1alpha1.ReasonAttestationPending, "pod %s has yet to pass the new policy", pod.Name))
			}
		case "", v1alpha1.ReasonAttestationPending:
			pending = cmp.Or(pending, waiting(v1alpha1.ReasonAttestationPending, "pod %s: %s", pod.Name, cmp.Or(gate.Message, "it has not started")))
		case v1alpha1.ReasonAttestorUnavailable, v1alpha1.ReasonCertificateExpired:
			outage = cmp.Or(outage, waiting(gate.Reason, "pod %s: %s", pod.Name, gate.Message))
		default:
			return stalled(gate.Reason, "pod %s: %s", pod.Name, gate.Message)
		}
	}
	return cmp.Or(outage, pending)
}

// awaitedGate lets a renewal fail without unreadying a cluster whose certificates are all good.
func (o Observed) awaitedGate(attestation *Problem) *Problem {
	policy := formats.PolicyDigest(o.Cluster)
	shut := o.find(func(pod *corev1.Pod) bool {
		return !pods.Open(pod) || pod.Annotations[pods.AnnotationPolicy] != policy
	})
	if shut == nil || attestation == nil {
		return nil
	}
	return waiting(v1alpha1.ReasonProgressing, "%s", attestation.Message)
}

// quarantine says what is at stake, and the two ways out.
func (o Observed) quarantine() *Problem {
	pod := o.find(pods.Quarantined)
	if pod == nil {
		return nil
	}
	return stalled(v1alpha1.ReasonAttestationRefused, "pod %s is quarantined, with the messages that it holds, and clients are shut out; "+
		"correct spec.attestation to keep them, or delete the pod to give them up: %s", pod.Name, pods.Condition(pod, pods.Attested).Message)
}

func (o Observed) unapprovedPolicy() *Problem {
	if len(o.Stranded) == 0 {
		return nil
	}
	return notApproved(o.Stranded[0].String(), "backend", "the backends' pods to give up the messages")
}

func notApproved(refuser, kind, loss string) *Problem {
	return stalled(v1alpha1.ReasonPolicyNotApproved, "spec.attestation allows more builds, machines or approvalKeys, and has no approval that %s accepts, so no %s "+
		"is replaced; use a policy that `pingpong attest approve` has signed with one of the running policy's approvalKeys, undo the change, "+
		"or delete %s that they hold", refuser, kind, loss)
}

// rejectedPods finds a workload whose pods the API server refuses, for a quota or Pod Security.
func (o Workloads) rejectedPods() *Problem {
	for _, deployment := range o.Deployments {
		for _, condition := range deployment.Status.Conditions {
			if condition.Type != appsv1.DeploymentReplicaFailure || condition.Status != corev1.ConditionTrue {
				continue
			}
			var fix string
			if strings.Contains(condition.Message, "hostPath") {
				fix = "SGX pods mount the quote helper's socket, so label the namespace pod-security.kubernetes.io/enforce=privileged: "
			}
			return stalled(v1alpha1.ReasonPodsRejected, "%s%s: %s", fix, deployment.Name, condition.Message)
		}
	}
	return nil
}

var containerFailures = []string{
	"CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName",
	"CreateContainerConfigError", "CreateContainerError", "RunContainerError",
}

func (o Workloads) failingPod() *Problem {
	for i := range o.Pods {
		pod := &o.Pods[i]
		if scheduled := pods.Condition(pod, corev1.PodScheduled); scheduled.Reason == corev1.PodReasonUnschedulable {
			return stalled(v1alpha1.ReasonUnschedulable, "pod %s: %s", pod.Name, scheduled.Message)
		}
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if state := container.State.Waiting; state != nil && slices.Contains(containerFailures, state.Reason) {
				return stalled(v1alpha1.ReasonPodFailing, "pod %s, container %s: %s: %s",
					pod.Name, container.Name, state.Reason, cmp.Or(lastWords(container), state.Message))
			}
		}
	}
	return nil
}

// lastWords is the end of a crashed container's log.
func lastWords(container corev1.ContainerStatus) string {
	ended := container.LastTerminationState.Terminated
	if ended == nil {
		return ""
	}
	words := []rune(strings.Join(strings.Fields(ended.Message), " "))
	return string(words[max(0, len(words)-400):])
}

func (o Observed) awaitedCertificate() *Problem {
	if o.AwaitedCertificate == "" {
		return nil
	}
	return waiting(v1alpha1.ReasonCertificatePending, "%s", o.AwaitedCertificate)
}

func (o Workloads) rollout() *Problem {
	check := func(name string, seen bool, wanted, present, updated, ready int32) *Problem {
		if seen && present == wanted && updated == wanted && ready == wanted {
			return nil
		}
		return waiting(v1alpha1.ReasonProgressing, "%s is rolling out: of %d pods wanted, %d are up to date and %d ready", name, wanted, updated, ready)
	}
	var first *Problem
	for _, set := range o.StatefulSets {
		s := set.Status
		first = cmp.Or(first, check(set.Name, s.ObservedGeneration == set.Generation, *set.Spec.Replicas, s.Replicas, s.UpdatedReplicas, s.ReadyReplicas))
	}
	for _, deployment := range o.Deployments {
		s := deployment.Status
		first = cmp.Or(first, check(deployment.Name, s.ObservedGeneration == deployment.Generation, *deployment.Spec.Replicas, s.Replicas, s.UpdatedReplicas, s.ReadyReplicas))
	}
	return first
}

// unreadyPod covers the moments when a workload's status and its pods disagree, since they are read apart.
func (o Workloads) unreadyPod() *Problem {
	if pod := o.find(func(pod *corev1.Pod) bool { return !pods.Ready(pod) }); pod != nil {
		return waiting(v1alpha1.ReasonProgressing, "pod %s is not ready", pod.Name)
	}
	return nil
}
