package cluster

import (
	"context"
	"time"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manifests"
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
	p.Stranded, p.Directory = p.fleet.Stranded(), p.fleet.OfDirectory()
	if layout := p.Cluster.Status.Layout; layout != nil {
		p.Load = p.fleet.Load(*layout)
	}
}

// sizeBackends decides how many shards are wanted, and which pods the recorded layout needs.
func (p *pass) sizeBackends(context.Context) error {
	status, spec := &p.Cluster.Status, p.Cluster.Spec.Backend
	demand := scaling.Follow(spec, scaling.Demand{Shards: status.WantedShards, Lull: status.Lull}, p.Count, p.Load, time.Now())
	status.WantedShards, status.Lull = demand.Shards, demand.Lull
	if status.Layout == nil {
		first := scaling.Shape{Shards: demand.Shards, Copies: spec.Copies, DirectoryCopies: p.Cluster.Spec.Directory.WantedCopies()}
		status.Layout = new(scaling.First(first, p.fleet))
	}

	p.desired.Shards, p.desired.Copies, p.desired.DirectoryCopies = status.Layout.AllShards(), status.Layout.Copies, status.Layout.DirectoryCopies
	if !p.layoutHasSpread() {
		_, running := p.fleet.Extent()
		p.desired.Copies = max(p.desired.Copies, running)
		_, running = p.Directory.Extent()
		p.desired.DirectoryCopies = max(p.desired.DirectoryCopies, running)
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
	status, spec := &p.Cluster.Status, p.Cluster.Spec
	wanted := scaling.Shape{
		Shards: status.WantedShards, Copies: scaling.CopiesFor(spec.Backend.Copies, p.fleet),
		DirectoryCopies: scaling.DirectoryCopiesFor(spec.Directory.WantedCopies(), p.fleet),
	}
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
	case p.Plan.Reason != v1alpha1.ReasonAsWanted && p.Plan.Reason != v1alpha1.ReasonStorageNeedsShards, !p.fleet.Steady(), !p.Directory.Steady(), !p.fresh:
		return 2 * surveyInterval
	case p.Cluster.Spec.Backend.Autoscaling != nil:
		return 5 * surveyInterval
	}
	return resync
}
