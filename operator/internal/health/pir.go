package health

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/scaling"
	"pingpong.dev/operator/internal/serverkey"
)

func (o Observed) workerScaling(lull *v1alpha1.Lull) (active metav1.ConditionStatus, reason, message string) {
	switch rule := o.Cluster.Spec.PIR.Workers; {
	case o.Cluster.Spec.Suspend:
		return metav1.ConditionFalse, v1alpha1.ReasonSuspended, "spec.suspend is set"
	case scaling.WorkersNeeded(rule, o.Count.Clients) > rule.MaxReplicas:
		return metav1.ConditionFalse, v1alpha1.ReasonAtMaximum, fmt.Sprintf(
			"the clients call for more than %d workers; raise spec.pir.workers.maxReplicas", rule.MaxReplicas)
	case !o.Count.Complete:
		return metav1.ConditionFalse, v1alpha1.ReasonClientsUnknown,
			"a worker does not answer, or no gateway or worker is ready; the wanted workers can only rise"
	case lull != nil:
		return metav1.ConditionTrue, v1alpha1.ReasonFollowingClients, fmt.Sprintf("the wanted workers fall to %d at %s, unless clients come",
			lull.Shards, lull.Since.Add(rule.ScaleDownDelay.Duration).UTC().Format(time.RFC3339))
	default:
		return metav1.ConditionTrue, v1alpha1.ReasonFollowingClients, fmt.Sprintf("there is a worker for every %d clients", rule.ClientsPerWorker)
	}
}

// serverKey comes after the rollout's check, since keys differ while workers move to another Secret.
func (o Observed) serverKey() *Problem {
	switch c := o.Cluster; {
	case !c.Spec.IsPIR():
		return nil
	case len(serverkey.Reported(o.Pods)) > 1:
		return stalled(v1alpha1.ReasonServerKeysDiffer, "the Secret %s has changed since some workers started, and clients refuse those with another "+
			"key than their profile's; put the old key back or keep the new one, and then run `kubectl rollout restart deployment/%s`",
			names.ServerKey(c), names.Entries(c))
	case c.Status.ServerKey == "":
		return waiting(v1alpha1.ReasonProgressing, "no worker has reported the server's key for the profile")
	}
	return nil
}
