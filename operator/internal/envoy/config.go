// Package envoy builds the configuration of the gateway and of the nodes' sidecars.
package envoy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	overloadv3 "github.com/envoyproxy/go-control-plane/envoy/config/overload/v3"
	connectionsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/resource_monitors/downstream_connections/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
)

// FileBootstrap is the file that Envoy is started with.
const FileBootstrap = "envoy.json"

// maxConnections bounds a proxy's clients, and so its memory and file descriptors.
const maxConnections = 100_000

// Proxy describes one role's Envoy.
type Proxy struct {
	Cluster *v1alpha1.PingPongCluster
	Role    names.Role

	// Listen is the address of the ports that other pods reach.
	Listen string
	Ports  Ports
	Dirs   Dirs

	// EntryHost resolves to the ready entries.
	EntryHost string
	// CopyHosts has the pattern of the hosts of each role that has copies.
	CopyHosts map[names.Role]string
}

// Ports are a proxy's own ports, the node's, and the mesh port of the pods that it dials.
type Ports struct{ Inbound, Egress, Stats, Admin, Node, Peer uint32 }

// Dirs are where a proxy finds its configuration, its mesh key, the roots and the public key.
type Dirs struct{ Config, Identity, Trust, Public string }

// InPod describes the proxy as it runs in a pod of the cluster.
func InPod(c *v1alpha1.PingPongCluster, role names.Role, clusterDomain string) Proxy {
	inbound := uint32(names.PortMesh)
	if role == names.Gateway {
		inbound = names.PortPublic
	}
	return Proxy{
		Cluster: c,
		Role:    role,
		Listen:  "0.0.0.0",
		Ports: Ports{
			Inbound: inbound, Egress: names.PortEgress, Stats: names.PortEnvoyStats,
			Admin: names.PortEnvoyAdmin, Node: names.PortNode, Peer: names.PortMesh,
		},
		Dirs:      Dirs{Config: names.DirEnvoy, Identity: names.DirIdentity, Trust: names.DirTrust, Public: names.DirPublicTLS},
		EntryHost: names.ServiceHost(c, names.Entry, clusterDomain),
		CopyHosts: map[names.Role]string{
			names.Backend:   names.CopyHost(c, names.Backend, "*", clusterDomain),
			names.Directory: names.CopyHost(c, names.Directory, "*", clusterDomain),
		},
	}
}

// Files returns the contents of Dirs.Config, by file name. Equal proxies give equal bytes.
func (p Proxy) Files() map[string]string {
	files := map[string]string{
		FileBootstrap:              render(p.bootstrap()),
		secretFile(secretIdentity): render(keyPairSecret(secretIdentity, p.Dirs.Identity, names.FileIdentity, names.FileIdentity)),
		secretFile(secretTrust):    render(trustSecret(path.Join(p.Dirs.Trust, names.FileTrust))),
	}
	if p.Role == names.Gateway {
		files[secretFile(secretPublic)] = render(keyPairSecret(secretPublic, p.Dirs.Public, "tls.crt", "tls.key"))
	}
	return files
}

func (p Proxy) bootstrap() *bootstrapv3.Bootstrap {
	listeners := []*listenerv3.Listener{p.statsListener()}
	clusters := []*clusterv3.Cluster{loopbackCluster(clusterAdmin, p.Ports.Admin)}
	switch p.Role {
	case names.Gateway:
		listeners = append(listeners, p.publicListener())
		clusters = append(clusters, p.entriesCluster())
	case names.Entry:
		listeners = append(listeners, p.entryListener(), p.egressListener())
		clusters = append(append(clusters, p.entryNodeCluster()), p.copyClusters()...)
	default:
		listeners = append(listeners, p.copyListener(), p.egressListener())
		clusters = append(append(clusters, p.copyNodeCluster()), p.copyClusters()...)
	}
	return &bootstrapv3.Bootstrap{
		Node:            &corev3.Node{Id: string(p.Role), Cluster: names.TrustDomain(p.Cluster)},
		Admin:           &bootstrapv3.Admin{Address: address(loopback, p.Ports.Admin)},
		StaticResources: &bootstrapv3.Bootstrap_StaticResources{Listeners: listeners, Clusters: clusters},
		OverloadManager: &overloadv3.OverloadManager{ResourceMonitors: []*overloadv3.ResourceMonitor{{
			Name: "envoy.resource_monitors.global_downstream_max_connections",
			ConfigType: &overloadv3.ResourceMonitor_TypedConfig{
				TypedConfig: pack(&connectionsv3.DownstreamConnectionsConfig{MaxActiveDownstreamConnections: maxConnections}),
			},
		}}},
		ApplicationLogConfig: jsonLogs(),
	}
}

const loopback = "127.0.0.1"

func address(host string, port uint32) *corev3.Address {
	return &corev3.Address{Address: &corev3.Address_SocketAddress{SocketAddress: &corev3.SocketAddress{
		Address:       host,
		PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: port},
	}}}
}

func pack(message proto.Message) *anypb.Any {
	packed, err := anypb.New(message)
	if err != nil {
		panic(fmt.Errorf("packing Envoy configuration: %w", err))
	}
	return packed
}

// render indents the JSON itself, because protojson varies its spacing from build to build and a
// changed file restarts pods.
func render(message proto.Message) string {
	var out bytes.Buffer
	data, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
	if err == nil {
		err = json.Indent(&out, data, "", "  ")
	}
	if err != nil {
		panic(fmt.Errorf("rendering Envoy configuration: %w", err))
	}
	return out.String() + "\n"
}
