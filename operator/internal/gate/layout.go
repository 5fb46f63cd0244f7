package gate

import (
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pb"
	"pingpong.dev/operator/internal/pods"
)

// offerLayout hands a node the layout in the status, given the epoch that it holds.
func (v *visit) offerLayout(ctx context.Context, held uint64) error {
	layout := v.cluster.Status.Layout
	if pods.Role(v.pod) == names.Gateway || layout == nil {
		return nil
	}
	if epoch := uint64(layout.Epoch); held < epoch { //nolint:gosec // Epochs are positive.
		if early, err := v.entriesGoFirst(ctx, held); early || err != nil {
			return err
		}
		request := &pb.OfferLayoutRequest{Layout: formats.Layout(v.cluster, *layout, v.ClusterDomain)}
		if _, err := call(ctx, v.control.OfferLayout, request); err != nil {
			return err
		}
		held = epoch
	}
	return v.annotate(ctx, map[string]string{pods.AnnotationEpoch: strconv.FormatUint(held, 10)})
}

// entriesGoFirst reports whether a backend must wait, since it would refuse the rounds of an entry
// whose layout is older than its own. One that has no layout serves no rounds yet, and an entry with
// other parameters sends it none.
func (v *visit) entriesGoFirst(ctx context.Context, held uint64) (bool, error) {
	if pods.Role(v.pod) != names.Backend || held == 0 {
		return false, nil
	}
	members, err := v.members(ctx)
	return slices.ContainsFunc(members, func(pod corev1.Pod) bool {
		canLink := pod.Annotations[pods.AnnotationParameters] == v.pod.Annotations[pods.AnnotationParameters]
		return canLink && pods.ActiveEntry(&pod) && pods.Epoch(&pod) < v.cluster.Status.Layout.Epoch
	}), err
}
