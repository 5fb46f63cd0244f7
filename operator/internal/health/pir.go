package health

import (
	"fmt"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/scaling"
	"pingpong.dev/operator/internal/serverkey"
)

func (o Observed) workerAutoscaler() autoscaler {
	rule := o.Cluster.Spec.PIR.Workers
	return autoscaler{
		units: "workers", servers: "worker", demand: "clients", maxField: "spec.pir.workers.maxReplicas",
		needed: scaling.WorkersNeeded(rule, o.Count.Clients), most: rule.MaxReplicas, delay: rule.ScaleDownDelay.Duration,
		rule: fmt.Sprintf("there is a worker for every %d clients", rule.ClientsPerWorker),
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
