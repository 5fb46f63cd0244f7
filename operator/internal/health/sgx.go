package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manifests"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
)

const quoteHelperFix = "on AKS, run `az aks addon update --addon confcom --enable-sgxquotehelper`; " +
	"elsewhere, run Intel's aesmd on each SGX machine, and check spec.sgx.aesmSocketDirectory"

// sgx explains why enclaves cannot run, if they cannot.
func (o Observed) sgx() *Problem {
	spec := o.Cluster.Spec
	return cmp.Or(
		o.noMachineFor(names.Entry, spec.Entry.NodeSelector, spec.Entry.EnclaveSize),
		o.noMachineFor(names.Backend, spec.Backend.NodeSelector, spec.Backend.EnclaveSize),
		o.enclaveFailure(),
	)
}

func (o Observed) enclaveFailure() *Problem {
	return cmp.Or(o.epcTaken(), o.noDevice(), o.noQuoteHelper())
}

func (o Observed) noMachineFor(role names.Role, selector map[string]string, size v1alpha1.EnclaveSize) *Problem {
	var anySGX bool
	var largest resource.Quantity
	for i := range o.Machines {
		machine := &o.Machines[i]
		epc, enclaves := machine.Status.Allocatable[manifests.ResourceEPC], machine.Status.Allocatable[manifests.ResourceEnclave]
		if epc.IsZero() || enclaves.IsZero() {
			continue
		}
		anySGX = true
		if labels.SelectorFromSet(selector).Matches(labels.Set(machine.Labels)) && epc.Cmp(largest) > 0 {
			largest = epc
		}
	}
	switch {
	case !anySGX:
		return stalled(v1alpha1.ReasonNoSGXNodes, "no node advertises %s and %s; add SGX machines, and enable the confcom add-on on AKS "+
			"or install Intel's SGX device plugin elsewhere", manifests.ResourceEPC, manifests.ResourceEnclave)
	case largest.IsZero():
		return stalled(v1alpha1.ReasonNoSGXNodes, "no SGX node matches spec.%s.nodeSelector; change the selector or label the nodes", role)
	case largest.Cmp(manifests.EPC(size)) < 0:
		return stalled(v1alpha1.ReasonInsufficientEPC, "each %s needs %s of EPC, and the largest node has %dMi; add larger machines or lower spec.%s.enclaveSize",
			role, size, largest.Value()>>20, role)
	}
	return nil
}

func (o Observed) epcTaken() *Problem {
	pod := o.find(func(pod *corev1.Pod) bool {
		scheduled := pods.Condition(pod, corev1.PodScheduled)
		return scheduled.Reason == corev1.PodReasonUnschedulable && strings.Contains(scheduled.Message, "Insufficient "+string(manifests.ResourceEPC))
	})
	if pod == nil {
		return nil
	}
	return stalled(v1alpha1.ReasonInsufficientEPC, "no node that pod %s may use has enough EPC free; add SGX machines, or lower spec.%s.enclaveSize "+
		"or the number of pods. The scheduler says: %s", pod.Name, pods.Role(pod), pods.Condition(pod, corev1.PodScheduled).Message)
}

// noDevice reads what Gramine's loader says as it gives up, before any of the node's code has run.
func (o Observed) noDevice() *Problem {
	const failure = "Cannot open /dev/sgx_enclave"
	if pod := o.find(diedSaying(failure, "EACCES")); pod != nil {
		have := "is not set"
		if group := o.Cluster.Spec.SGX.DeviceGroup; group != nil {
			have = fmt.Sprint("is ", *group)
		}
		return stalled(v1alpha1.ReasonSGXDeviceDenied, "pod %s may not open /dev/sgx_enclave on node %s, and spec.sgx.deviceGroup %s; "+
			"set it to the number that `stat -c %%g /dev/sgx_enclave` prints on that machine", pod.Name, pod.Spec.NodeName, have)
	}
	if pod := o.find(diedSaying(failure)); pod != nil {
		return stalled(v1alpha1.ReasonNoSGXDevice, "pod %s is given no usable /dev/sgx_enclave on node %s; check that SGX is on in the firmware, "+
			"that Linux is 5.11 or later, and that the device plugin runs there", pod.Name, pod.Spec.NodeName)
	}
	return nil
}

// diedSaying matches a pod with a container that is not ready, and whose last log has all of the phrases.
func diedSaying(phrases ...string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.ContainerStatuses, func(container corev1.ContainerStatus) bool {
			ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
			return !container.Ready && ended != nil && !slices.ContainsFunc(phrases, func(phrase string) bool {
				return !strings.Contains(strings.ToLower(ended.Message), strings.ToLower(phrase))
			})
		})
	}
}

// noQuoteHelper knows two signs: the socket's directory is missing, or Gramine finds nobody behind it.
func (o Observed) noQuoteHelper() *Problem {
	pod := o.find(func(pod *corev1.Pod) bool {
		unmounted := pod.Status.Phase == corev1.PodPending && slices.ContainsFunc(o.Warnings, func(event corev1.Event) bool {
			return event.InvolvedObject.UID == pod.UID && strings.Contains(event.Message, manifests.VolumeAESM)
		})
		return unmounted || diedSaying("aesm")(pod)
	})
	if pod == nil {
		return nil
	}
	return stalled(v1alpha1.ReasonNoQuoteHelper, "pod %s finds no quote helper at %s on node %s; %s",
		pod.Name, o.Cluster.Spec.SGX.AESMSocketDirectory, pod.Spec.NodeName, quoteHelperFix)
}
