package harness

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// ProvideVolume stands in for the storage provisioner that the local cluster lacks. The directory is
// among the cluster's own state, and goes with it.
func (n Namespace) ProvideVolume(claim string) {
	n.t.Helper()
	if !isLocal() {
		return
	}
	directory := filepath.Join(filepath.Dir(os.Getenv("E2E_CONTAINERD")), "volumes", n.Name)
	require.NoError(n.t, os.MkdirAll(directory, 0o700)) //nolint:gosec // The path is the local cluster's own.
	n.Apply(fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: %[1]s, name: %[2]s}
  local: {path: %[3]s}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node1]}]}]}}`,
		n.Name, claim, directory))
}
