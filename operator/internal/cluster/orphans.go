package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/scaling"
)

// orphanTimeout lets copies that restart together find each other.
const orphanTimeout = 15 * time.Second

// startOrphans ends the wait of a copy whose other copies have nothing to give it.
func (p *pass) startOrphans(ctx context.Context) error {
	if !p.fresh {
		return nil
	}
	before := p.memory.orphans
	p.memory.orphans = map[types.UID]time.Time{}
	p.startOrphansOf(ctx, p.copiesOf(names.Backend), before)
	p.startOrphansOf(ctx, p.copiesOf(names.Directory), before)
	return nil
}

func (p *pass) startOrphansOf(ctx context.Context, c copies, before map[types.UID]time.Time) {
	for _, place := range scaling.Orphans(c.layout, c.fleet) {
		pod := c.at(place)
		since, known := before[pod.UID]
		if !known {
			since = time.Now()
		}
		p.memory.orphans[pod.UID] = since
		if time.Since(since) < orphanTimeout {
			continue
		}
		if err := p.caller.StartAlone(ctx, pod); err != nil {
			log.FromContext(ctx).Info("cannot tell a copy to start alone; will try again", "pod", pod.Name, "error", err)
			continue
		}
		delete(p.memory.orphans, pod.UID)
		p.Events.Eventf(p.Cluster, pod, corev1.EventTypeWarning, "StartedAlone", "StartAlone",
			"pod %s has no copy to catch up from, and serves what it has; %s", pod.Name, c.recovery)
	}
}
