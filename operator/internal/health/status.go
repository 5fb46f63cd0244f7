package health

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manifests"
	"pingpong.dev/operator/internal/names"
)

// Problem is a reason why a cluster or a server is not ready.
type Problem struct {
	Reason, Message string
	// Stalled is true if waiting will not help.
	Stalled bool
}

func (p *Problem) Error() string { return p.Message }

// AsProblem says what an error that cut a pass short means for the status. Nil stays nil.
func AsProblem(failure error) *Problem {
	problem, known := errors.AsType[*Problem](failure)
	if failure != nil && !known {
		return waiting(v1alpha1.ReasonApplyFailed, "%s", failure)
	}
	return problem
}

func stalled(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...), Stalled: true}
}

func waiting(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Status is the cluster's new status. failure is what cut this pass short, if anything did.
func (o Observed) Status(failure *Problem) v1alpha1.ClusterStatus {
	c := o.Cluster
	status := *c.Status.DeepCopy()
	status.ObservedGeneration = c.Generation
	status.ReadyEntries, status.ReadyBackends = o.countReady(names.Entry), o.countReady(names.Backend)
	status.Selector = labels.FormatLabels(manifests.RoleLabels(c, names.Backend))
	conditions := conditionList{&status.Conditions, c.Generation}

	conditions.report(v1alpha1.ConditionAttested, o.attestation(), v1alpha1.ReasonAdmitted, "every pod holds a certificate")

	// From here on, o is messaging alone.
	directory := o
	o.Workloads, directory.Workloads = o.Split()
	directory.reportDirectory(failure, &status, conditions)
	attestation := o.attestation()

	var sgx *Problem
	if c.Spec.RunsOn(v1alpha1.PlatformSGX) {
		sgx = o.sgx()
		conditions.report(v1alpha1.ConditionSGXAvailable, sgx, v1alpha1.ReasonAvailable, "machines advertise enough EPC")
	}

	o.reportLoad(&status)
	if c.Spec.IsPIR() {
		status.Platform = string(v1alpha1.ModePIR)
		o.reportAutoscaler(o.workerAutoscaler(), conditions)
	} else {
		status.Platform = string(c.Spec.Platform)
		o.reportScaling(&status, conditions)
	}

	if c.Spec.Suspend && failure == nil {
		conditions.suspend("spec.suspend is set; only the gate is at work")
		return status
	}
	// Causes come before their effects.
	conditions.summarise(cmp.Or(failure, sgx, o.quarantine(), refusal(attestation), o.unapprovedPolicy(), o.rejectedPods(), o.failingPod(), o.noRoom(),
		o.awaitedCertificate(), o.awaitedGate(attestation), o.rollout(), o.unreadyPod(), o.awaitedLayout(), o.serverKey()), readyMessage(c))
	return status
}

func refusal(attestation *Problem) *Problem {
	if attestation == nil || !attestation.Stalled {
		return nil
	}
	return stalled(v1alpha1.ReasonAttestationRefused, "%s", attestation.Message)
}

func readyMessage(c *v1alpha1.PingPongCluster) string {
	message := "the client profile is in the ConfigMap " + names.Profile(c)
	if c.Spec.RunsOn(v1alpha1.PlatformSimulated) {
		message += "; the platform is Simulated, which gives no privacy from the host"
	} else if c.Spec.Entry.SignUp == "" && c.Status.SignUp == v1alpha1.SignUpOpen {
		message += "; anyone may sign up and take memory: give your users the token in the Secret " + names.SignUp(c) +
			", and then set spec.entry.signUp to Token"
	}
	return message
}

type conditionList struct {
	list       *[]metav1.Condition
	generation int64
}

// summarise follows Flux: Reconciling and Stalled exist only while true, and Ready repeats their reason.
func (l conditionList) summarise(problem *Problem, readyMessage string) {
	l.report(v1alpha1.ConditionReady, problem, v1alpha1.ReasonAvailable, readyMessage)
	switch {
	case problem == nil:
		l.remove(v1alpha1.ConditionStalled, v1alpha1.ConditionReconciling)
	case problem.Stalled:
		l.remove(v1alpha1.ConditionReconciling)
		l.set(v1alpha1.ConditionStalled, metav1.ConditionTrue, problem.Reason, problem.Message)
	default:
		l.remove(v1alpha1.ConditionStalled)
		l.set(v1alpha1.ConditionReconciling, metav1.ConditionTrue, problem.Reason, problem.Message)
	}
}

func (l conditionList) suspend(message string) {
	l.remove(v1alpha1.ConditionStalled, v1alpha1.ConditionReconciling)
	l.set(v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonSuspended, message)
}

func (l conditionList) report(kind string, problem *Problem, goodReason, goodMessage string) {
	if problem == nil {
		l.set(kind, metav1.ConditionTrue, goodReason, goodMessage)
	} else {
		l.set(kind, metav1.ConditionFalse, problem.Reason, problem.Message)
	}
}

func (l conditionList) set(kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(l.list, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: fmt.Sprintf("%.900s", message), ObservedGeneration: l.generation,
	})
}

func (l conditionList) remove(kinds ...string) {
	for _, kind := range kinds {
		meta.RemoveStatusCondition(l.list, kind)
	}
}
