// Package apply is what the reconcilers of all kinds share: it writes the objects that a resource owns, and its status.
package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/health"
	"pingpong.dev/operator/internal/names"
)

// Applier writes the objects of one owner.
type Applier struct {
	Client client.Client
	// Uncached also sees objects without the operator's labels.
	Uncached client.Reader
	Owner    metav1.OwnerReference
	// Noun is what messages call the owner.
	Noun string
	// Labels mark the owner's objects.
	Labels labels.Set
	Memory Memory
}

// Memory saves the applies that would change nothing. Losing it costs only time.
type Memory map[string]applied

// Apply makes the object so by server-side apply, and returns it as the server has it.
func (a Applier) Apply(ctx context.Context, object client.Object) (client.Object, error) {
	wanted, err := a.manifest(object)
	if err != nil {
		return nil, err
	}
	id := wanted.GetKind() + " " + wanted.GetName()
	live, err := a.Live(ctx, object)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading %s: %w", id, err)
	}
	if err == nil {
		if err := a.MayAdopt(id, live); err != nil {
			return nil, err
		}
	}

	encoded, err := json.Marshal(wanted)
	if err != nil {
		return nil, err
	}
	digest := formats.Digest(encoded)
	if a.Memory[id] == (applied{digest, live.GetResourceVersion()}) {
		return live, nil
	}
	if err := a.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(wanted), client.FieldOwner(names.Manager), client.ForceOwnership); err != nil {
		return nil, fmt.Errorf("applying %s: %w", id, err)
	}
	a.Memory[id] = applied{digest, wanted.GetResourceVersion()}
	result := blank(object)
	return result, runtime.DefaultUnstructuredConverter.FromUnstructured(wanted.Object, result)
}

func (a Applier) manifest(object client.Object) (*unstructured.Unstructured, error) {
	kind, err := a.Client.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	manifest := &unstructured.Unstructured{Object: content}
	manifest.SetGroupVersionKind(kind)
	return manifest, nil
}

// Live reads the object of that kind and name, past the cache if it lacks the operator's labels.
func (a Applier) Live(ctx context.Context, object client.Object) (client.Object, error) {
	live, key := blank(object), client.ObjectKeyFromObject(object)
	err := a.Client.Get(ctx, key, live)
	if apierrors.IsNotFound(err) {
		err = a.Uncached.Get(ctx, key, live)
	}
	return live, err
}

// MayAdopt refuses to overwrite someone else's object. One that has lost its owner reference but
// kept the labels is the owner's.
func (a Applier) MayAdopt(id string, live client.Object) error {
	owner := metav1.GetControllerOf(live)
	switch {
	case owner != nil && owner.UID == a.Owner.UID:
		return nil
	case owner != nil && owner.Kind == a.Owner.Kind && owner.Name == a.Owner.Name:
		return &health.Problem{Reason: v1alpha1.ReasonProgressing, Message: id + " is left from a deleted " + a.Noun + ", and has yet to go"}
	case owner == nil && a.Labels.AsSelector().Matches(labels.Set(live.GetLabels())) && live.GetLabels()[names.LabelManagedBy] == names.Manager:
		return nil
	}
	return &health.Problem{
		Reason: v1alpha1.ReasonNameConflict, Stalled: true,
		Message: fmt.Sprintf("%s exists and is not this %s's; delete it, or give the %[2]s another name", id, a.Noun),
	}
}

// Status writes a resource's status if it has changed, unless a newer version of the resource is on its way here.
func Status(ctx context.Context, writer client.StatusClient, before, after client.Object) (written bool, err error) {
	if equality.Semantic.DeepEqual(before, after) {
		return false, nil
	}
	err = writer.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

func blank(like client.Object) client.Object {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object) //nolint:forcetypeassert // Same type as like.
}

// applied is what an object was last made to be, and the version that this gave it. While both
// stand, another apply would change nothing.
type applied struct{ digest, resourceVersion string }
