// Package metrics tells Prometheus what the operator knows of each cluster. It knows no account and no
// message, so every figure is one that Kubernetes or the host could count for itself.
package metrics

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	registry "sigs.k8s.io/controller-runtime/pkg/metrics"

	"pingpong.dev/operator/internal/manifests"
)

// A cluster goes by the labels that Prometheus gives its pods, so that one selector finds both.
const (
	labelNamespace = "namespace"
	labelCluster   = "pingpong_dev_cluster"
	labelRole      = "pingpong_dev_role"
	labelShard     = "pingpong_dev_shard"
)

// Register adds the metrics and the pods' scrape annotations to a manager.
func Register(operator ctrl.Manager, scraping manifests.Scraping) error {
	collector := &Collector{Reader: operator.GetClient()}
	// Only the leader runs this, so that a standby repeats nothing.
	publish := manager.RunnableFunc(func(ctx context.Context) error {
		if err := registry.Registry.Register(collector); err != nil {
			return err
		}
		defer registry.Registry.Unregister(collector)
		<-ctx.Done()
		return nil
	})
	return errors.Join(
		operator.Add(publish),
		ctrl.NewControllerManagedBy(operator).Named("announcer").For(&corev1.Pod{}).
			Complete(announcer{client: operator.GetClient(), wanted: scraping.Annotate}),
	)
}
