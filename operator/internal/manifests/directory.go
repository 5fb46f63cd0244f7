package manifests

import (
	"cmp"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
)

const (
	volumePages   = "pages"
	volumeIssuers = "issuers"

	// directoryThreads is enough, since a copy serves one request at a time.
	directoryThreads = 2
)

// Directory is the objects that exist only while the directory has copies. Each has the role's label.
func (s Set) Directory() []client.Object {
	if s.DirectoryCopies == 0 {
		return nil
	}
	objects := s.network(names.Directory)
	if s.Scraping.Annotate {
		objects = append(objects, s.sidecarMetrics(names.Directory))
	}
	return append(objects, s.withBudget(s.directory())...)
}

// ReceiptKeySecret holds the key by which owners win their names back after the directory has been emptied.
func (s Set) ReceiptKeySecret(key string) *corev1.Secret {
	return keySecret(s.meta(names.ReceiptKey(s.Cluster), nil), key)
}

func (s Set) directory() *appsv1.StatefulSet {
	set := s.copies(names.Object(s.Cluster, names.Directory), s.directoryNode(), s.selector(names.Directory), s.DirectoryCopies)
	s.addPages(&set.Spec.Template.Spec)
	if s.Cluster.Spec.Directory.IssuersSecret != "" {
		s.watchIssuers(&set.Spec.Template.Spec)
	}
	return set
}

func (s Set) directoryNode() node {
	spec := s.Cluster.Spec.Directory
	variables := append(s.copyEnv(names.Directory, memoryBytes(spec.MemoryMiB, spec.EnclaveSize)),
		env("PINGPONG_DIRECTORY_CAPACITY", spec.Capacity),
		env("PINGPONG_DIRECTORY_VOLUME", names.DirPages),
		env("PINGPONG_DIRECTORY_LOOKUPS_PER_DAY", spec.LookupsPerDay),
		env("PINGPONG_DIRECTORY_LETTERS_PER_DAY", spec.LettersPerDay),
		secretEnv("PINGPONG_DIRECTORY_RECEIPT_KEY", names.ReceiptKey(s.Cluster), names.FileServerKey),
	)
	if spec.IssuersSecret != "" {
		variables = append(variables, secretEnv("PINGPONG_DIRECTORY_ISSUERS", spec.IssuersSecret, names.FileIssuers))
	}
	return node{Node: v1alpha1.Node{Pods: spec.Pods, Threads: directoryThreads}, role: names.Directory, size: spec.EnclaveSize, env: variables}
}

// addPages gives a copy the machine's disk, since the pages' key dies with the process. It requests
// all of the room: requests go to random pages, so the file fills up however few accounts there are.
func (s Set) addPages(pod *corev1.PodSpec) {
	spec, main := s.Cluster.Spec.Directory, &pod.Containers[0]
	mebibytes := cmp.Or(int64(spec.VolumeMiB), 64+(int64(spec.Capacity)*96+1023)/1024)
	size := resource.NewQuantity(mebibytes<<20, resource.BinarySI)

	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volumePages, VolumeSource: corev1.VolumeSource{
		EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: size},
	}})
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: volumePages, MountPath: names.DirPages})
	if main.Resources.Requests == nil {
		main.Resources.Requests = corev1.ResourceList{}
	}
	if main.Resources.Requests.StorageEphemeral().Cmp(*size) < 0 {
		main.Resources.Requests[corev1.ResourceEphemeralStorage] = *size
	}
}

// watchIssuers shows a change of the Secret, which the operator may not read, as a restart in the pod's status.
func (s Set) watchIssuers(pod *corev1.PodSpec) {
	spec := s.Cluster.Spec.Directory
	watcher := container(names.ContainerIssuers, s.AgentImage, spec.Pods)
	watcher.Args = []string{"watch", "--file=" + path.Join(names.DirIssuers, names.FileIssuers)}
	watcher.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	watcher.Resources = requests("5m", "32Mi")
	watcher.VolumeMounts = []corev1.VolumeMount{{Name: volumeIssuers, MountPath: names.DirIssuers, ReadOnly: true}}
	pod.InitContainers = append(pod.InitContainers, watcher)
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volumeIssuers, VolumeSource: corev1.VolumeSource{
		// Optional, so that a missing Secret stops the node and is named in the pod's status, not only in events.
		Secret: &corev1.SecretVolumeSource{SecretName: spec.IssuersSecret, Optional: new(true)},
	}})
}
