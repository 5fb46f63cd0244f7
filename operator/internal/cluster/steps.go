package cluster

import (
	"context"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
)

func (p *pass) observe(ctx context.Context) (err error) {
	p.Pods, err = pods.List(ctx, p.Client, p.Cluster.Namespace, p.Cluster.Name)
	if err != nil || !p.Cluster.Spec.RunsOn(v1alpha1.PlatformSGX) {
		return err
	}
	var machines corev1.NodeList
	if err := p.Client.List(ctx, &machines); err != nil {
		return err
	}
	p.Machines = machines.Items

	// A volume that cannot be mounted shows in events only.
	if !slices.ContainsFunc(p.Pods, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != "" }) {
		return nil
	}
	var warnings corev1.EventList
	err = p.Uncached.List(ctx, &warnings, client.InNamespace(p.Cluster.Namespace), client.MatchingFields{"reason": "FailedMount"})
	p.Warnings = warnings.Items
	return err
}

func (p *pass) publishTrust(ctx context.Context) error {
	ca, err := p.Authorities.For(p.Cluster, time.Now())
	if err != nil {
		return err
	}
	var published corev1.ConfigMap
	if err := p.get(ctx, names.Trust(p.Cluster), &published); client.IgnoreNotFound(err) != nil {
		return err
	}
	_, err = p.objects.Apply(ctx, p.desired.Trust(ca.Bundle(published.Data[names.FileTrust], p.Pods, time.Now())))
	return err
}

func (p *pass) applyCore(ctx context.Context) error { return p.applyAll(ctx, p.desired.Core()) }

func (p *pass) applyAll(ctx context.Context, objects []client.Object) error {
	for _, object := range objects {
		if err := p.applyAndNote(ctx, object); err != nil {
			return err
		}
	}
	p.refreshFleet() // The StatefulSets say which copies are outdated.
	return nil
}

func (p *pass) applyAndNote(ctx context.Context, object client.Object) error {
	if certificate, ok := object.(*cmapi.Certificate); ok {
		return p.applyCertificate(ctx, certificate)
	}
	live, err := p.objects.Apply(ctx, object)
	if err == nil {
		p.Note(live)
	}
	return err
}

func (p *pass) get(ctx context.Context, name string, into client.Object) error {
	return p.Client.Get(ctx, client.ObjectKey{Namespace: p.Cluster.Namespace, Name: name}, into)
}
