package survey

import (
	"math"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pb"
	"pingpong.dev/operator/internal/pods"
	"pingpong.dev/operator/internal/scaling"
)

// Count adds up the entries' clients. While no gateway or no entry is ready, a low count says
// nothing of demand.
func (a Answers) Count(members []corev1.Pod) scaling.Count {
	var clients uint64
	answered, open := true, map[names.Role]bool{}
	for i := range members {
		pod := &members[i]
		open[pods.Role(pod)] = open[pods.Role(pod)] || pods.Ready(pod)
		if pods.Role(pod) == names.Entry && pods.Holding(pod) {
			clients += a[pod.UID].GetConnectedClients()
			answered = answered && a[pod.UID] != nil
		}
	}
	return scaling.Count{Clients: int32(min(clients, math.MaxInt32/2)), Complete: answered && open[names.Gateway] && open[names.Entry]}
}

// Fleet joins the answers with what Kubernetes knows. Without its StatefulSet, no backend is outdated.
// storeBytes is the memory that the spec gives a backend.
func (a Answers) Fleet(storeBytes int64, members []corev1.Pod, sets []*appsv1.StatefulSet) scaling.Fleet {
	byName := map[string]*appsv1.StatefulSet{}
	for _, set := range sets {
		byName[set.Name] = set
	}
	f := scaling.Fleet{Backends: map[scaling.Place]scaling.Backend{}, Directory: map[scaling.Place]scaling.Backend{}}
	for i := range members {
		pod := &members[i]
		f.HighestEpoch = max(f.HighestEpoch, pods.Epoch(pod))
		if pods.ActiveEntry(pod) {
			f.EntryEpochs = append(f.EntryEpochs, pods.Epoch(pod))
			if pods.Setting(&pod.Spec, names.EnvDirectory) != "" {
				f.DirectoryEntryEpochs = append(f.DirectoryEntryEpochs, pods.Epoch(pod))
			}
		}
		if place, placed := pods.Place(pod, names.Backend); placed {
			f.Backends[place] = a.copyOf(pod, byName[pods.SetName(pod)], storeBytes)
		} else if place, placed := pods.Place(pod, names.Directory); placed {
			// Its capacity does not follow its memory.
			f.Directory[place] = a.copyOf(pod, byName[pods.SetName(pod)], pods.StoreBytes(pod))
		}
	}
	return f
}

func (a Answers) copyOf(pod *corev1.Pod, set *appsv1.StatefulSet, storeBytes int64) scaling.Backend {
	backend := scaling.Backend{Holding: pods.Holding(pod)}
	if backend.Holding {
		backend.Report = report(a[pod.UID].GetBackend(), pods.StoreBytes(pod), storeBytes)
	}
	if set == nil || set.Status.UpdateRevision == "" {
		return backend
	}
	backend.Outdated = pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision || pods.IssuersChanged(pod)
	backend.Incompatible = pod.Annotations[pods.AnnotationParameters] != set.Spec.Template.Annotations[pods.AnnotationParameters]
	if backend.Holding && !backend.Incompatible && refusesSuccessor(&pod.Spec, &set.Spec.Template.Spec) {
		// One without accounts has nothing to lose, and goes as it would for other parameters.
		backend.Incompatible = backend.Report != nil && backend.Report.Accounts.Used == 0
		backend.Stranded = !backend.Incompatible
	}
	return backend
}

func report(status *pb.BackendStatus, hasBytes, getsBytes int64) *scaling.Report {
	if status == nil {
		return nil
	}
	// Plans must also hold once a successor with less memory has taken this backend's place.
	limit := status.GetMailboxesLimit()
	if getsBytes < hasBytes {
		limit = uint64(float64(limit) * float64(getsBytes) / float64(hasBytes))
	}
	return &scaling.Report{
		Epoch:         int64(status.GetLayoutEpoch()), //nolint:gosec // It is only compared with the operator's own.
		Serving:       status.GetServing(),
		Moved:         status.GetMoveSourcesDone() == status.GetMoveSources(),
		LinkedEntries: int(status.GetLinkedEntries()),
		Accounts:      scaling.Usage{Used: status.GetMailboxes(), Limit: limit},
		LeftOut:       status.GetMailboxesLeftOut() > 0,
	}
}
