package server

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/apply"
	"pingpong.dev/operator/internal/health"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
	"pingpong.dev/operator/internal/serverkey"
	"pingpong.dev/operator/internal/survey"
)

// List returns the servers of one kind in every namespace.
func List(ctx context.Context, reader client.Reader, kind names.ServerKind) (servers []v1alpha1.Server, err error) {
	list := kind.NewList()
	if err := reader.List(ctx, list); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if server, ok := item.(v1alpha1.Server); ok && server.GetDeletionTimestamp() == nil {
			servers = append(servers, server)
		}
		return nil
	})
	return servers, err
}

// observe takes the key only from a pod that has the Secret which the spec now names.
func (p *pass) observe(ctx context.Context) (err error) {
	if p.Pods, err = pods.OfServer(ctx, p.Client, p.Server); err != nil {
		return err
	}
	secret := names.KeySecret(p.Server)
	current := slices.DeleteFunc(slices.Clone(p.Pods), func(pod corev1.Pod) bool { return serverkey.SecretOf(&pod) != secret })
	if reported := serverkey.Reported(current); len(reported) == 1 {
		_, status := p.Server.Common()
		status.PublicKey, status.KeySecret = reported[0], secret
	}
	if p.Kind.Role != names.Relay {
		return nil
	}
	var machines corev1.NodeList
	err = p.Client.List(ctx, &machines, client.UnsafeDisableDeepCopy)
	p.desired.Machines = machines.Items
	return err
}

// findOthers lists the servers that must not all have one owner.
func (p *pass) findOthers(ctx context.Context) error {
	kind := names.GuardKind
	if p.Kind.Role == names.Drop {
		kind = names.DropKind
	}
	servers, err := List(ctx, p.Client, kind)
	for _, server := range servers {
		_, status := server.Common()
		p.KeysHere = append(p.KeysHere, status.PublicKey)
	}
	return err
}

// askServer never fails: the status reports silence.
func (p *pass) askServer(ctx context.Context) error {
	for i := range p.Pods {
		var answer health.Answer
		if pod := &p.Pods[i]; pods.RunsServer(pod) && pod.Status.Phase == corev1.PodRunning && survey.StatusPage(ctx, pod, p.StatusPort, &answer) == nil {
			p.Answer = &answer
		}
	}
	return nil
}

// makeKey does so only for a server that has never had any: in place of a deleted Secret, a new key
// would be refused by everybody who knows the server.
func (p *pass) makeKey(ctx context.Context) error {
	if spec, status := p.Server.Common(); spec.KeySecret != "" || status.PublicKey != "" {
		return nil
	}
	_, err := apply.Secret(ctx, p.Client, p.desired.KeySecret(serverkey.NewFor(p.Kind.Role)))
	return err
}

func (p *pass) applyService(ctx context.Context) error {
	live, err := p.objects.Apply(ctx, p.desired.Service())
	if err == nil {
		p.Service, _ = live.(*corev1.Service)
	}
	return err
}

// applyPod applies the policy first, so that no pod runs without it. There is one pod, and the old one
// goes before the new one starts, so a roster that is known to be wrong replaces nothing that works.
func (p *pass) applyPod(ctx context.Context) error {
	wrongRoster := p.WrongRoster() != nil
	p.desired.Idle = wrongRoster || p.Awaited() != nil
	if wrongRoster {
		if _, err := p.objects.Live(ctx, p.desired.Workload()); !apierrors.IsNotFound(err) {
			return err
		}
	}
	for _, object := range []client.Object{p.desired.NetworkPolicy(), p.desired.Workload()} {
		live, err := p.objects.Apply(ctx, object)
		if err != nil {
			return err
		}
		p.Note(live)
	}
	return nil
}
