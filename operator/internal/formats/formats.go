// Package formats writes the JSON documents that the Rust programs read: policy, layout and profile.
package formats

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
)

const (
	policyVersion  = 1
	layoutVersion  = 1
	profileVersion = 2
	nodeProductID  = 1
	pirScheme      = "sealpir-4096-84"
)

// simulatedSigner is the MRSIGNER that a simulated node states unless told otherwise.
var simulatedSigner = v1alpha1.Measurement(fmt.Sprintf("%x", sha256.Sum256([]byte("pingpong simulated signer"))))

// Policy is the attestation policy, the same for the gate and for clients.
func Policy(c *v1alpha1.PingPongCluster) []byte {
	// No quote is judged, so spec.attestation must not have pods admitted again.
	if c.Spec.IsPIR() {
		return []byte("none")
	}
	attestation := c.Spec.Attestation
	// Clients refuse a profile that pins nothing. The API server lets only a simulated cluster leave it out.
	if c.Spec.Platform == v1alpha1.PlatformSimulated && attestation.MRSigner == "" && attestation.MREnclaves == nil {
		attestation.MRSigner = simulatedSigner
	}
	return policy(c, attestation)
}

// NodePolicy is what a node holds its peers to, and binds in its quote. A node demands its own
// signer and a security version that is compiled in, so a change of those need not restart it.
func NodePolicy(c *v1alpha1.PingPongCluster) []byte {
	attestation := c.Spec.Attestation
	attestation.MRSigner, attestation.MinSVN = "", 0
	return policy(c, attestation)
}

func policy(c *v1alpha1.PingPongCluster, attestation v1alpha1.Attestation) []byte {
	return encode(struct {
		Version   int               `json:"version"`
		Platform  v1alpha1.Platform `json:"platform"`
		ProductID int               `json:"productId"`
		v1alpha1.Attestation
	}{policyVersion, c.Spec.Platform, nodeProductID, attestation})
}

// PolicyDigest tells one policy from another.
func PolicyDigest(c *v1alpha1.PingPongCluster) string { return Digest(Policy(c)) }

// Digest is a short hash, fit for an annotation.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// Layout tells nodes where the backends and the directory are, and what moves between shards.
func Layout(c *v1alpha1.PingPongCluster, layout v1alpha1.Layout, clusterDomain string) []byte {
	type shard struct {
		ID     int32    `json:"id"`
		Copies []string `json:"copies"`
		Stage  string   `json:"stage,omitempty"`
	}
	copies := func(role names.Role, set string, count int32) (addresses []string) {
		for ordinal := range count {
			addresses = append(addresses, names.CopyAddress(c, role, fmt.Sprintf("%s-%d", set, ordinal), clusterDomain))
		}
		return addresses
	}
	var shards []shard
	for id := range layout.AllShards() {
		item := shard{ID: id, Copies: copies(names.Backend, names.Shard(c, id), layout.Copies)}
		if id >= layout.Shards {
			item.Stage = layout.Move.Stage.Lower()
		}
		shards = append(shards, item)
	}
	return encode(struct {
		Version   int      `json:"version"`
		Epoch     int64    `json:"epoch"`
		Shards    []shard  `json:"shards"`
		Directory []string `json:"directory,omitempty"`
	}{layoutVersion, layout.Epoch, shards, copies(names.Directory, names.Object(c, names.Directory), layout.DirectoryCopies)})
}

// Profile is what a client needs to know and trust about a cluster.
type Profile struct {
	Version       int           `json:"version"`
	Mode          v1alpha1.Mode `json:"mode,omitempty"`
	Cluster       string        `json:"cluster"`
	Addresses     []string      `json:"addresses"`
	TLSRoots      string        `json:"tlsRoots,omitempty"`
	TLSServerName string        `json:"tlsServerName,omitempty"`
	CellBytes     int32         `json:"cellBytes"`
	Friends       int32         `json:"friends"`
	// Routing is the weakest that a client accepts.
	Routing v1alpha1.Routing `json:"routing"`
	// These four only let a client state its traffic before it connects. FileCellBytes is zero without the lane.
	RoundMs       int64 `json:"roundMs"`
	Writes        int32 `json:"writes"`
	Reads         int32 `json:"reads"`
	FileCellBytes int32 `json:"fileCellBytes"`

	// A profile has one of these two, by its mode.
	Attestation json.RawMessage `json:"attestation,omitempty"`
	PIR         *PIRProfile     `json:"pir,omitempty"`
}

// PIRProfile is what a client pins of a PIR cluster.
type PIRProfile struct {
	ServerKey         string `json:"serverKey"`
	Scheme            string `json:"scheme"`
	RingCells         int32  `json:"ringCells"`
	BroadcastAccounts *int32 `json:"broadcastAccounts,omitempty"`
}

// NewProfile describes a cluster whose gateway chains to tlsRoots, or to system roots if that is empty.
func NewProfile(c *v1alpha1.PingPongCluster, tlsRoots, clusterDomain string) Profile {
	gateway := c.Spec.Gateway
	host, port := GatewayHost(c, clusterDomain), gateway.Service.Port
	if gateway.Service.Type == corev1.ServiceTypeNodePort && gateway.Service.NodePort != 0 && gateway.Host != "" {
		port = gateway.Service.NodePort
	}
	profile := Profile{
		Version:   profileVersion,
		Cluster:   ClusterID(c),
		Addresses: []string{fmt.Sprintf("https://%s:%d", host, port)},
		TLSRoots:  tlsRoots,
		CellBytes: c.Spec.Protocol.CellBytes,
		Friends:   c.Spec.Protocol.Friends,
		Routing:   c.Spec.Backend.EffectiveRouting(),
		RoundMs:   c.Spec.RoundInterval.Milliseconds(),
		Writes:    c.Spec.Protocol.Writes,
		Reads:     c.Spec.Protocol.Reads,
	}
	if pir := c.Spec.PIR; c.Spec.IsPIR() {
		profile.Mode, profile.Routing = v1alpha1.ModePIR, v1alpha1.RoutingBroadcast
		profile.PIR = &PIRProfile{c.Status.ServerKey, pirScheme, pir.RingCells, pir.BroadcastAccounts}
	} else {
		profile.Attestation = Policy(c)
		if c.Spec.Files.On() {
			profile.FileCellBytes = c.Spec.Files.CellBytes
		}
	}
	if len(gateway.Addresses) > 0 {
		profile.Addresses, profile.TLSServerName = gateway.Addresses, host
	}
	return profile
}

// InCluster is the same profile with the gateway's Service as its only address.
func (p Profile) InCluster(c *v1alpha1.PingPongCluster, clusterDomain string) Profile {
	p.Addresses = []string{fmt.Sprintf("https://%s:%d", names.ServiceHost(c, names.Gateway, clusterDomain), c.Spec.Gateway.Service.Port)}
	p.TLSServerName = GatewayHost(c, clusterDomain)
	return p
}

// JSON is the profile as clients read it.
func (p Profile) JSON() string { return string(encode(p)) + "\n" }

// ClusterID is the name that nodes and clients bind into their handshakes.
func ClusterID(c *v1alpha1.PingPongCluster) string {
	return cmp.Or(c.Spec.ClusterID, c.Name+"."+c.Namespace)
}

// GatewayHost is the name in the gateway's certificate.
func GatewayHost(c *v1alpha1.PingPongCluster, clusterDomain string) string {
	return cmp.Or(c.Spec.Gateway.Host, names.ServiceHost(c, names.Gateway, clusterDomain))
}

func encode(document any) []byte {
	data, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		panic(err) // The documents hold only strings, numbers and lists of them.
	}
	return data
}
