// Package names fixes what the parts of clusters and servers are called and where they listen.
package names

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"

	"pingpong.dev/operator/api/v1alpha1"
)

// Role is what a pod does in a cluster.
type Role string

// The roles. Operator names a certificate, never a pod. In PIR mode, workers have the role Entry and
// the store Backend.
const (
	Gateway   Role = "gateway"
	Entry     Role = "entry"
	Backend   Role = "backend"
	Directory Role = "directory"
	Operator  Role = "operator"
)

// PodRoles lists the roles that have pods.
var PodRoles = []Role{Gateway, Entry, Backend, Directory}

// HasCopies reports whether the role's pods hold state in memory, and are dialled one by one by name.
func (r Role) HasCopies() bool { return r == Backend || r == Directory }

// Callees lists the roles that a role may dial in the mesh. Envoy and the NetworkPolicies both follow it.
// An entry may reach the directory whether that is on or not, so that neither changes with it.
func Callees(c *v1alpha1.PingPongCluster, caller Role) []Role {
	switch {
	case caller == Gateway:
		return []Role{Entry}
	case caller == Entry && c.Spec.IsPIR():
		return []Role{Backend}
	case caller == Entry:
		return []Role{Backend, Directory}
	}
	return []Role{caller}
}

// Callers lists the roles that may dial a role in the mesh.
func Callers(c *v1alpha1.PingPongCluster, callee Role) []Role {
	return slices.DeleteFunc(slices.Clone(PodRoles), func(caller Role) bool { return !slices.Contains(Callees(c, caller), callee) })
}

// Manager names the operator as a field manager, in labels and in events.
const Manager = "pingpong-operator"

// ContainerNode runs an entry, a backend, a copy of the directory, a worker, the store or a server.
const ContainerNode = "node"

// ContainerPublicKey ends before a worker or a server starts, with the server's public key as its last message.
const ContainerPublicKey = "public-key"

// ContainerIssuers ends, and is restarted, when the Secret of the directory's issuers changes.
const ContainerIssuers = "watch-issuers"

// EnvDirectory has an entry carry its clients' requests to the directory.
const EnvDirectory = "PINGPONG_DIRECTORY"

// EnvServerKey gives a worker the server's secret key.
const EnvServerKey = "PINGPONG_SERVER_KEY"

// EnvMemory gives a backend, or a copy of the directory, its bytes for accounts.
const EnvMemory = "PINGPONG_MEMORY"

// EnvPolicy gives a node the policy that it holds its peers to.
const EnvPolicy = "PINGPONG_POLICY"

// Labels.
const (
	LabelName      = "app.kubernetes.io/name"
	LabelManagedBy = "app.kubernetes.io/managed-by"
	LabelCluster   = "pingpong.dev/cluster"
	LabelServer    = "pingpong.dev/server"
	LabelRole      = "pingpong.dev/role"
	LabelShard     = "pingpong.dev/shard"
	LabelPodUID    = "pingpong.dev/pod-uid"
)

// Ports.
const (
	PortNode       = 7000
	PortControl    = 7001
	PortEgress     = 7002
	PortAttestor   = 7100
	PortMesh       = 7443
	PortPublic     = 8443
	PortMetrics    = 9090
	PortEnvoyAdmin = 9901
	PortEnvoyStats = 9902
)

// Directories in a pod, and the files in them.
const (
	DirEnvoy     = "/etc/pingpong/envoy"
	DirIdentity  = "/run/pingpong/tls"
	DirTrust     = "/run/pingpong/trust"
	DirPublicTLS = "/run/pingpong/public"
	DirAESM      = "/var/run/aesmd"
	DirStore     = "/var/lib/pingpong"
	DirPages     = "/var/lib/pingpong/directory"
	DirIssuers   = "/run/pingpong/issuers"

	FileIdentity = "identity.pem"
	FileTrust    = "ca.crt"
	FileProfile  = "profile.json"
	// FileInClusterProfile is the profile for clients inside Kubernetes, such as `helm test`.
	FileInClusterProfile = "in-cluster.json"
	FileTokens           = "tokens"
	FileServerKey        = "key"
	FileIssuers          = "keys"
)

// Object names the workload, Service and policies of a role.
func Object(c *v1alpha1.PingPongCluster, role Role) string { return c.Name + "-" + string(role) }

// Entries names the Deployment whose pods hold clients' sessions.
func Entries(c *v1alpha1.PingPongCluster) string {
	if c.Spec.IsPIR() {
		return c.Name + "-worker"
	}
	return Object(c, Entry)
}

// Store names the StatefulSet of a PIR cluster's store.
func Store(c *v1alpha1.PingPongCluster) string { return c.Name + "-store" }

// ServerKey names the Secret of a PIR cluster's key.
func ServerKey(c *v1alpha1.PingPongCluster) string {
	return cmp.Or(c.Spec.PIR.ServerKeySecret, c.Name+"-server-key")
}

// Shard names the StatefulSet of a shard.
func Shard(c *v1alpha1.PingPongCluster, shard int32) string {
	return fmt.Sprintf("%s-%d", Object(c, Backend), shard)
}

// Trust names the ConfigMap of the mesh's roots.
func Trust(c *v1alpha1.PingPongCluster) string { return c.Name + "-trust" }

// Profile names the ConfigMap of the client profile.
func Profile(c *v1alpha1.PingPongCluster) string { return c.Name + "-profile" }

// SignUp names the Secret of sign-up tokens that the operator makes.
func SignUp(c *v1alpha1.PingPongCluster) string { return c.Name + "-sign-up" }

// ReceiptKey names the Secret of the key of the directory's receipts.
func ReceiptKey(c *v1alpha1.PingPongCluster) string { return c.Name + "-receipt-key" }

// GatewayTLS names the gateway's public Certificate and its Secret.
func GatewayTLS(c *v1alpha1.PingPongCluster) string { return c.Name + "-gateway-tls" }

// GatewayCA names the default CA's Certificate, Secret and Issuer.
func GatewayCA(c *v1alpha1.PingPongCluster) string { return c.Name + "-gateway-ca" }

// ServiceHost is the full DNS name of a role's Service.
func ServiceHost(c *v1alpha1.PingPongCluster, role Role, clusterDomain string) string {
	return fmt.Sprintf("%s.%s.svc.%s", Object(c, role), c.Namespace, clusterDomain)
}

// CopyHost is the full DNS name of a pod of a role that has copies.
func CopyHost(c *v1alpha1.PingPongCluster, role Role, pod, clusterDomain string) string {
	return pod + "." + ServiceHost(c, role, clusterDomain)
}

// CopyAddress is how layouts name such a pod, and so how it must name itself.
func CopyAddress(c *v1alpha1.PingPongCluster, role Role, pod, clusterDomain string) string {
	return fmt.Sprintf("%s:%d", CopyHost(c, role, pod, clusterDomain), PortMesh)
}

// TrustDomain is unique to a cluster, since neither a name nor a namespace holds a dot.
func TrustDomain(c *v1alpha1.PingPongCluster) string { return c.Name + "." + c.Namespace + ".pingpong" }

// Identity is the URI in the certificates of a role.
func Identity(c *v1alpha1.PingPongCluster, role Role) *url.URL {
	return &url.URL{Scheme: "spiffe", Host: TrustDomain(c), Path: "/" + string(role)}
}

// OperatorHost is the DNS name that control ports demand in a caller's certificate.
func OperatorHost(c *v1alpha1.PingPongCluster) string { return "operator." + TrustDomain(c) }
