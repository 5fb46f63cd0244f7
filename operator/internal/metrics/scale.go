package metrics

import (
	"strconv"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
)

var (
	condition  = describe("condition", "1 for each condition in the cluster's status.", "condition", "status", "reason")
	podsWanted = describe("pods_wanted", "Pods that the spec, or for backends the layout, asks for.", labelRole)
	podsReady  = describe("pods_ready", "Pods that are attested and serving.", labelRole)

	clients    = describe("clients", "Connected clients. Absent while an entry does not answer.")
	clientsMin = describe("clients_min", "The fewest clients that make a crowd to hide in.")

	accounts      = describe("accounts", "Accounts, online or not. Absent while they move, or a shard does not answer.")
	accountsLimit = describe("accounts_limit", "The accounts that all shards together can hold.")

	shards       = describe("shards", "Shards that have a ready copy.")
	shardsWanted = describe("shards_wanted", "Shards that the spec or the autoscaler asks for.")
	shardsMax    = describe("shards_max", "The most shards that the spec allows.")

	layoutEpoch   = describe("layout_epoch", "The epoch of the layout that nodes are given.")
	movingShards  = describe("moving_shards", "Shards on their way into the layout or out of it.", "stage")
	copiesWanted  = describe("copies_wanted", "Copies in the layout, for each shard that rounds need.", labelShard)
	copiesServing = describe("copies_serving", "Those of them that are attested and serving.", labelShard)
)

func (r report) status() {
	spec, status := r.cluster.Spec, r.cluster.Status
	for _, c := range status.Conditions {
		r.gauge(condition, 1, c.Type, string(c.Status), c.Reason)
	}
	if status.Clients != nil {
		r.gauge(clients, int64(*status.Clients))
	}
	if status.Accounts != nil {
		r.gauge(accounts, status.Accounts.Used)
		r.gauge(accountsLimit, status.Accounts.Limit)
	}
	if minimum := spec.Monitoring.MinClients; minimum != nil {
		r.gauge(clientsMin, int64(*minimum))
	}
	if spec.IsPIR() {
		return
	}
	most := spec.Backend.Shards
	if spec.Backend.Autoscaling != nil {
		most = spec.Backend.Autoscaling.MaxShards
	}
	r.gauge(shards, int64(status.Shards))
	r.gauge(shardsWanted, int64(status.WantedShards))
	r.gauge(shardsMax, int64(most))
}

func (r report) roles() {
	spec := r.cluster.Spec
	wanted := map[names.Role]int32{names.Gateway: spec.Gateway.Replicas, names.Entry: spec.Entry.Replicas}
	if spec.IsPIR() {
		wanted[names.Entry], wanted[names.Backend] = r.cluster.Status.WantedWorkers, 1
	} else if layout := r.cluster.Status.Layout; layout != nil {
		wanted[names.Backend] = layout.AllShards() * layout.Copies
	}
	wanted[names.Directory] = spec.Directory.WantedCopies()
	ready := map[names.Role]int64{}
	for i := range r.pods {
		if pods.Ready(&r.pods[i]) {
			ready[pods.Role(&r.pods[i])]++
		}
	}
	for _, role := range names.PodRoles {
		if role == names.Directory && !spec.Directory.Enabled {
			continue // No ready copy would look like an outage.
		}
		r.gauge(podsWanted, int64(wanted[role]), string(role))
		r.gauge(podsReady, ready[role], string(role))
	}
}

// layout counts copies from the layout's side, so that one without a pod is missed.
func (r report) layout(layout v1alpha1.Layout) {
	r.gauge(layoutEpoch, layout.Epoch)
	moving := map[v1alpha1.Stage]int32{v1alpha1.StageJoining: 0, v1alpha1.StageFilling: 0, v1alpha1.StageDraining: 0}
	if layout.Move != nil {
		moving[layout.Move.Stage] = layout.Move.Shards
	}
	for stage, count := range moving {
		r.gauge(movingShards, int64(count), stage.Lower())
	}

	serving := map[int32]int64{}
	for i := range r.pods {
		if place, placed := pods.Place(&r.pods[i], names.Backend); placed && place.Copy < layout.Copies && pods.Ready(&r.pods[i]) {
			serving[place.Shard]++
		}
	}
	for shard := range layout.AllShards() - moving[v1alpha1.StageJoining] {
		r.gauge(copiesWanted, int64(layout.Copies), strconv.Itoa(int(shard)))
		r.gauge(copiesServing, serving[shard], strconv.Itoa(int(shard)))
	}
}
