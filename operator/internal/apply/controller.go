package apply

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
)

// longestBackoff keeps the rest of a resource current, such as a trust bundle, while one object keeps failing.
const longestBackoff = 15 * time.Second

// Controller watches a kind of resource, and the objects that it owns.
func Controller(manager ctrl.Manager, name string, kind client.Object, owned []client.Object) *builder.Builder {
	watching := ctrl.NewControllerManagedBy(manager).Named(name).For(kind).WithOptions(controller.Options{
		MaxConcurrentReconciles: 4,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](50*time.Millisecond, longestBackoff),
	})
	for _, object := range owned {
		watching = watching.Owns(object)
	}
	return watching
}

// Step is one part of a pass over a resource.
type Step func(context.Context) error

// Steps takes them in order, up to the first that fails.
func Steps(ctx context.Context, steps ...Step) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Secret makes a Secret unless one has its name. The operator can neither read nor change that one.
func Secret(ctx context.Context, writer client.Writer, secret *corev1.Secret) (made bool, err error) {
	err = writer.Create(ctx, secret)
	if client.IgnoreAlreadyExists(err) != nil {
		return false, fmt.Errorf("making the Secret %s: %w", secret.Name, err)
	}
	return err == nil, nil
}
