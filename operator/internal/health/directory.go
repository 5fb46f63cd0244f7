package health

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
	"pingpong.dev/operator/internal/scaling"
)

// reportDirectory needs an Observed with the directory's workloads alone.
func (o Observed) reportDirectory(failure *Problem, status *v1alpha1.ClusterStatus, conditions conditionList) {
	spec := o.Cluster.Spec
	if !spec.Directory.Enabled {
		status.Directory = nil
		conditions.remove(v1alpha1.ConditionDirectoryReady)
		return
	}
	status.Directory = &v1alpha1.DirectoryStatus{ReadyCopies: o.countReady(names.Directory)}
	if status.Layout != nil {
		if load := o.Directory.Load(scaling.DirectoryLayout(*status.Layout)); load != nil {
			status.Directory.Accounts = accounts(load[0])
		}
	}
	if spec.Suspend && failure == nil {
		conditions.set(v1alpha1.ConditionDirectoryReady, metav1.ConditionUnknown, v1alpha1.ReasonSuspended, "spec.suspend is set")
		return
	}

	var sgx *Problem
	if spec.RunsOn(v1alpha1.PlatformSGX) {
		sgx = cmp.Or(o.noMachineFor(names.Directory, spec.Directory.NodeSelector, spec.Directory.EnclaveSize), o.enclaveFailure())
	}
	attestation := o.attestation()
	// Causes come before their effects.
	problem := cmp.Or(failure, o.DirectoryFailure, sgx, refusal(attestation), o.strandedDirectory(), o.failingPod(),
		o.awaitedGate(attestation), o.rollout(), o.unreadyPod(), o.oldIssuers(), o.awaitedDirectoryLayout(status))
	conditions.report(v1alpha1.ConditionDirectoryReady, problem, v1alpha1.ReasonAvailable,
		fmt.Sprintf("every copy holds the directory, which takes %d accounts", spec.Directory.Capacity))
}

func (o Observed) strandedDirectory() *Problem {
	if o.Directory.Stranded() == nil {
		return nil
	}
	return notApproved("the directory", "copy", "its pods to give up the names and requests")
}

func (o Observed) oldIssuers() *Problem {
	if pod := o.find(pods.IssuersChanged); pod != nil {
		return waiting(v1alpha1.ReasonProgressing, "the Secret %s has changed, and pod %s has yet to be replaced", o.Cluster.Spec.Directory.IssuersSecret, pod.Name)
	}
	return nil
}

func (o Observed) awaitedDirectoryLayout(status *v1alpha1.ClusterStatus) *Problem {
	wanted := o.Cluster.Spec.Directory.Copies
	if status.Layout != nil && status.Layout.DirectoryCopies == wanted && status.Directory.ReadyCopies == wanted {
		return nil
	}
	return waiting(v1alpha1.ReasonProgressing, "the directory is on its way to spec.directory.copies, which is %d", wanted)
}
