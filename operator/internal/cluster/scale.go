package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manifests"
	"pingpong.dev/operator/internal/pods"
	"pingpong.dev/operator/internal/scaling"
	"pingpong.dev/operator/internal/survey"
)

// surveyInterval is the least time between two surveys. Every change to a pod brings a pass.
const surveyInterval = time.Second

// askNodes has a pass act on what the nodes say now, or said a moment ago.
func (p *pass) askNodes(ctx context.Context) error {
	ca, err := p.Authorities.For(p.Cluster, time.Now())
	if err != nil {
		return err
	}
	p.caller = survey.Caller{Operator: ca.Operator, Port: p.ControlPort}
	if p.Cluster.Spec.IsPIR() {
		p.caller.StatusPort = p.StatusPort
	}
	if p.fresh = time.Since(p.memory.surveyed) >= surveyInterval; p.fresh {
		p.memory.answers = p.caller.Ask(ctx, p.Pods)
		p.memory.surveyed = time.Now()
	}
	p.Count = p.memory.answers.Count(p.Pods)
	p.refreshFleet()
	return nil
}

func (p *pass) refreshFleet() {
	if p.Cluster.Spec.IsPIR() {
		p.Load = p.memory.answers.StoreLoad(p.Pods)
		return
	}
	p.fleet = p.memory.answers.Fleet(manifests.StoreBytes(p.Cluster.Spec.Backend), p.Pods, p.StatefulSets)
	p.Stranded = p.fleet.Stranded()
	if layout := p.Cluster.Status.Layout; layout != nil {
		p.Load = p.fleet.Load(*layout)
	}
}

// backendAt takes a place that the fleet has a backend for.
func (p *pass) backendAt(place scaling.Place) *corev1.Pod {
	for i := range p.Pods {
		if at, isBackend := pods.Place(&p.Pods[i]); isBackend && at == place {
			return &p.Pods[i]
		}
	}
	panic("the fleet has a backend without a pod")
}

// sizeBackends decides how many shards are wanted, and which pods the recorded layout needs.
func (p *pass) sizeBackends(context.Context) error {
	status, spec := &p.Cluster.Status, p.Cluster.Spec.Backend
	demand := scaling.Follow(spec, scaling.Demand{Shards: status.WantedShards, Lull: status.Lull}, p.Count, p.Load, time.Now())
	status.WantedShards, status.Lull = demand.Shards, demand.Lull
	if status.Layout == nil {
		status.Layout = new(scaling.First(scaling.Shape{Shards: demand.Shards, Copies: spec.Copies}, p.fleet))
	}

	p.desired.Shards, p.desired.Copies = status.Layout.AllShards(), status.Layout.Copies
	if !p.layoutHasSpread() {
		_, running := p.fleet.Extent()
		p.desired.Copies = max(p.desired.Copies, running)
	}
	return nil
}

// layoutHasSpread reports whether the pods that the recorded layout does without may go.
func (p *pass) layoutHasSpread() bool {
	epoch := p.Cluster.Status.Layout.Epoch
	return p.fleet.EntriesHave(epoch) && p.fleet.HighestEpoch <= epoch
}

// advanceLayout comes last, and only records the next layout. Nothing acts on one until it has been
// read back from the status, so an operator can be killed at any point.
func (p *pass) advanceLayout(context.Context) error {
	status := &p.Cluster.Status
	wanted := scaling.Shape{Shards: status.WantedShards, Copies: scaling.CopiesFor(p.Cluster.Spec.Backend.Copies, p.fleet)}
	p.Plan = new(scaling.Next(*status.Layout, wanted, p.fleet))
	status.Layout = &p.Plan.Layout
	return nil
}

// nextPass is sooner while the operator waits on nodes, whose progress no watch reports.
func (p *pass) nextPass() time.Duration {
	switch {
	case p.Cluster.Spec.IsPIR():
		return 5 * surveyInterval
	case p.Plan == nil:
		return resync
	case p.Plan.Reason != v1alpha1.ReasonAsWanted && p.Plan.Reason != v1alpha1.ReasonStorageNeedsShards, !p.fleet.Steady(), !p.fresh:
		return 2 * surveyInterval
	case p.Cluster.Spec.Backend.Autoscaling != nil:
		return 5 * surveyInterval
	}
	return resync
}
