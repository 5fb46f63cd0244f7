package envoy

import (
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	familyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/clusters/common/dns/v3"
	dnsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/clusters/dns/v3"
	forwardv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/clusters/dynamic_forward_proxy/v3"
	cachev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/dynamic_forward_proxy/v3"
	caresv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/network/dns_resolver/cares/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"pingpong.dev/operator/internal/names"
)

const (
	clusterAdmin    = "admin"
	clusterNode     = "node"
	clusterEntries  = "entries"
	clusterBackends = "backends"

	connectTimeout = 5 * time.Second
	dnsRefresh     = 2 * time.Second
	// maxStreams lifts Envoy's circuit breakers, which open at 1,024. Entries cap their own clients.
	maxStreams = 1_000_000
)

func loopbackCluster(name string, port uint32) *clusterv3.Cluster {
	return &clusterv3.Cluster{
		Name:           name,
		ConnectTimeout: durationpb.New(connectTimeout),
		LoadAssignment: assignment(name, address(loopback, port)),
	}
}

func (p Proxy) entryNodeCluster() *clusterv3.Cluster {
	return withoutCircuitBreakers(loopbackCluster(clusterNode, p.Ports.Node))
}

func (p Proxy) copyNodeCluster() *clusterv3.Cluster {
	return forStreams(loopbackCluster(clusterNode, p.Ports.Node), streamOptions(links.http2()))
}

func (p Proxy) entriesCluster() *clusterv3.Cluster {
	_, fromEntries := p.sessionTraffic()
	return forStreams(&clusterv3.Cluster{
		Name:            clusterEntries,
		LbPolicy:        clusterv3.Cluster_LEAST_REQUEST,
		LoadAssignment:  assignment(clusterEntries, address(p.EntryHost, p.Ports.Peer)),
		TransportSocket: clientTLS(p.mutualTLS(names.Entry)),
		ClusterDiscoveryType: customCluster("envoy.clusters.dns", &dnsv3.DnsCluster{
			DnsRefreshRate:         durationpb.New(dnsRefresh),
			DnsLookupFamily:        familyv3.DnsLookupFamily_V4_ONLY,
			TypedDnsResolverConfig: fullNameResolver(),
		}),
	}, streamOptions(withoutFloodGuards(fromEntries.http2Probed(meshKeepalive))))
}

// clusterOf names the cluster of each role that has copies.
var clusterOf = map[names.Role]string{names.Backend: clusterBackends, names.Directory: "directory"}

// copyClusters has one for each role that the node dials, so that no role can answer for another.
func (p Proxy) copyClusters() (clusters []*clusterv3.Cluster) {
	for _, role := range names.Callees(p.Cluster, p.Role) {
		clusters = append(clusters, p.copyCluster(role))
	}
	return clusters
}

func (p Proxy) copyCluster(role names.Role) *clusterv3.Cluster {
	options := streamOptions(links.http2Probed(meshKeepalive))
	// Besides the role, the certificate must name the very copy that was dialled.
	options.UpstreamHttpProtocolOptions = &corev3.UpstreamHttpProtocolOptions{AutoSni: true, AutoSanValidation: true}
	return forStreams(&clusterv3.Cluster{
		Name:            clusterOf[role],
		LbPolicy:        clusterv3.Cluster_CLUSTER_PROVIDED,
		TransportSocket: clientTLS(p.mutualTLS(role)),
		ClusterDiscoveryType: customCluster("envoy.clusters.dynamic_forward_proxy", &forwardv3.ClusterConfig{
			ClusterImplementationSpecifier: &forwardv3.ClusterConfig_DnsCacheConfig{DnsCacheConfig: copyDNS()},
		}),
	}, options)
}

func copyDNS() *cachev3.DnsCacheConfig {
	return &cachev3.DnsCacheConfig{
		Name:                   clusterBackends,
		DnsLookupFamily:        clusterv3.Cluster_V4_ONLY,
		DnsRefreshRate:         durationpb.New(dnsRefresh),
		DnsMinRefreshRate:      durationpb.New(dnsRefresh),
		TypedDnsResolverConfig: fullNameResolver(),
	}
}

// fullNameResolver skips the pod's search domains, which would cost several queries a name.
func fullNameResolver() *corev3.TypedExtensionConfig {
	return &corev3.TypedExtensionConfig{
		Name: "envoy.network.dns_resolver.cares",
		TypedConfig: pack(&caresv3.CaresDnsResolverConfig{
			DnsResolverOptions: &corev3.DnsResolverOptions{NoDefaultSearchDomain: true},
		}),
	}
}

func streamOptions(http2 *corev3.Http2ProtocolOptions) *httpv3.HttpProtocolOptions {
	return &httpv3.HttpProtocolOptions{UpstreamProtocolOptions: &httpv3.HttpProtocolOptions_ExplicitHttpConfig_{
		ExplicitHttpConfig: &httpv3.HttpProtocolOptions_ExplicitHttpConfig{
			ProtocolConfig: &httpv3.HttpProtocolOptions_ExplicitHttpConfig_Http2ProtocolOptions{Http2ProtocolOptions: http2},
		},
	}}
}

func forStreams(cluster *clusterv3.Cluster, options *httpv3.HttpProtocolOptions) *clusterv3.Cluster {
	cluster.ConnectTimeout = durationpb.New(connectTimeout)
	cluster.TypedExtensionProtocolOptions = map[string]*anypb.Any{
		"envoy.extensions.upstreams.http.v3.HttpProtocolOptions": pack(options),
	}
	return withoutCircuitBreakers(cluster)
}

func withoutCircuitBreakers(cluster *clusterv3.Cluster) *clusterv3.Cluster {
	limit := wrapperspb.UInt32(maxStreams)
	cluster.CircuitBreakers = &clusterv3.CircuitBreakers{Thresholds: []*clusterv3.CircuitBreakers_Thresholds{
		{MaxConnections: limit, MaxPendingRequests: limit, MaxRequests: limit, MaxRetries: limit},
	}}
	return cluster
}

func customCluster(name string, config proto.Message) *clusterv3.Cluster_ClusterType {
	return &clusterv3.Cluster_ClusterType{ClusterType: &clusterv3.Cluster_CustomClusterType{Name: name, TypedConfig: pack(config)}}
}

func assignment(cluster string, to *corev3.Address) *endpointv3.ClusterLoadAssignment {
	return &endpointv3.ClusterLoadAssignment{ClusterName: cluster, Endpoints: []*endpointv3.LocalityLbEndpoints{{
		LbEndpoints: []*endpointv3.LbEndpoint{{
			HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: &endpointv3.Endpoint{Address: to}},
		}},
	}}}
}
