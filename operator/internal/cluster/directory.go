package cluster

import (
	"context"
	"crypto/rand"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"pingpong.dev/operator/internal/apply"
	"pingpong.dev/operator/internal/health"
	"pingpong.dev/operator/internal/names"
)

// tendDirectory never fails the pass, so that messaging is still upgraded and scaled. The status has its failure.
func (p *pass) tendDirectory(ctx context.Context) error {
	err := apply.Steps(ctx, p.makeReceiptKey, p.applyDirectory, p.replaceOutdatedDirectory)
	if p.DirectoryFailure = health.AsProblem(err); err != nil {
		log.FromContext(ctx).Info("cannot bring the directory up to date; will try again", "error", err)
	}
	return nil
}

// makeReceiptKey does not replace a Secret that is deleted later: the copies would differ in their key,
// and no receipt would win a name back.
func (p *pass) makeReceiptKey(ctx context.Context) error {
	status := &p.Cluster.Status
	if status.ReceiptKeySecret != "" || !p.Cluster.Spec.Directory.Enabled {
		return nil
	}
	secret := p.desired.ReceiptKeySecret(rand.Text() + rand.Text())
	_, err := apply.Secret(ctx, p.Client, secret)
	if err == nil {
		status.ReceiptKeySecret = secret.Name
	}
	return err
}

func (p *pass) applyDirectory(ctx context.Context) error {
	return p.applyAll(ctx, p.desired.Directory())
}

func (p *pass) replaceOutdatedDirectory(ctx context.Context) error {
	if !p.Cluster.Spec.Directory.Enabled {
		return nil
	}
	return p.replaceOutdated(ctx, p.copiesOf(names.Directory))
}
