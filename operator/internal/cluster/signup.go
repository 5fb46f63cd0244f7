package cluster

import (
	"context"
	"crypto/rand"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/internal/apply"
	"pingpong.dev/operator/internal/manifests"
	"pingpong.dev/operator/internal/names"
)

// decideSignUp must come before the first layout is recorded, which marks a cluster that has run.
func (p *pass) decideSignUp(ctx context.Context) error {
	name := names.Entries(p.Cluster)
	live, err := p.objects.Live(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: p.Cluster.Namespace, Name: name}})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading Deployment %s: %w", name, err)
	}
	var entries *appsv1.Deployment
	if err == nil && p.objects.MayAdopt(name, live) == nil {
		entries, _ = live.(*appsv1.Deployment)
	}
	p.Cluster.Status.SignUp = manifests.SignUp(p.Cluster, entries)
	return nil
}

// makeFirstToken does not replace a Secret that is deleted later: at their next start, the entries
// would shut out everybody who holds the old token.
func (p *pass) makeFirstToken(ctx context.Context) error {
	status := &p.Cluster.Status
	if status.SignUpSecret != "" || !p.desired.NeedsSignUpSecret() {
		return nil
	}
	secret := p.desired.SignUpSecret(rand.Text())
	made, err := apply.Secret(ctx, p.Client, secret)
	// One that exists may be a deleted cluster's, and about to go. It has not if an entry has started with it.
	if made || err == nil && status.ReadyEntries > 0 {
		status.SignUpSecret = secret.Name
	}
	return err
}
