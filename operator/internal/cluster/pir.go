package cluster

import (
	"context"
	"time"

	"pingpong.dev/operator/internal/apply"
	"pingpong.dev/operator/internal/scaling"
	"pingpong.dev/operator/internal/serverkey"
)

func (p *pass) sizeWorkers(context.Context) error {
	status := &p.Cluster.Status
	last := scaling.Demand{Shards: status.WantedWorkers, Lull: status.Lull}
	demand := scaling.FollowWorkers(p.Cluster.Spec.PIR.Workers, last, p.Count, time.Now())
	status.WantedWorkers, status.Lull = demand.Shards, demand.Lull
	return nil
}

// settleServerKey records the key that the workers agree on. It makes one only for a cluster that has
// never had any: in place of a deleted Secret, a new key would shut out every client.
func (p *pass) settleServerKey(ctx context.Context) error {
	status, reported := &p.Cluster.Status, serverkey.Reported(p.Pods)
	if len(reported) == 1 {
		status.ServerKey = reported[0]
	}
	if status.ServerKey != "" || len(reported) > 0 || p.Cluster.Spec.PIR.ServerKeySecret != "" {
		return nil
	}
	_, err := apply.Secret(ctx, p.Client, p.desired.ServerKeySecret(serverkey.New()))
	return err
}
