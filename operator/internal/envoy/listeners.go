package envoy

import (
	"fmt"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	forwardv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/dynamic_forward_proxy/v3"
	routerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tcpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/tcp_proxy/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"pingpong.dev/operator/internal/names"
)

const (
	handshakeTimeout = 30 * time.Second
	// maxHeaderKiB is well within a node's limit, past which it may close the connection that clients share.
	maxHeaderKiB = 8

	sessionPath = "/pingpong.v1.Entry/Session"
	linkPrefix  = "/pingpong.v1.Backend/"
)

func (p Proxy) publicListener() *listenerv3.Listener {
	// Only the exact path: one that is not UTF-8 would have the node close the connection too.
	route := streamRoute(onlyPath(sessionPath), clusterEntries)
	// An entry that has just gone may still be in DNS.
	route.GetRoute().RetryPolicy = &routev3.RetryPolicy{RetryOn: "connect-failure,refused-stream", NumRetries: wrapperspb.UInt32(2)}

	fromClients, _ := p.sessionTraffic()
	manager := streamManager("public", anyHost(route))
	manager.Http2ProtocolOptions = fromClients.http2Probed(clientKeepalive)
	manager.MaxRequestHeadersKb = wrapperspb.UInt32(maxHeaderKiB)
	// A client sends a frame at least every minute, so only strangers reach these limits.
	manager.StreamIdleTimeout = durationpb.New(10 * time.Minute)
	manager.RequestHeadersTimeout = durationpb.New(handshakeTimeout)
	manager.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{IdleTimeout: durationpb.New(2 * time.Minute)}

	public := httpListener(address(p.Listen, p.Ports.Inbound), manager, serverTLS(p.tls13(secretPublic)))
	public.PerConnectionBufferLimitBytes = wrapperspb.UInt32(sessions.window)
	return public
}

// entryListener only ends mutual TLS, so each gateway's connections reach the node whole and apart from the
// others'. Reading their streams would add nothing: only gateways get in, and the node serves only sessions.
func (p Proxy) entryListener() *listenerv3.Listener {
	proxy := networkFilter("envoy.filters.network.tcp_proxy", &tcpv3.TcpProxy{
		StatPrefix:       "mesh",
		ClusterSpecifier: &tcpv3.TcpProxy_Cluster{Cluster: clusterNode},
		// Otherwise a caller with no certificate would take one of the node's sockets.
		UpstreamConnectMode: tcpv3.UpstreamConnectMode_ON_DOWNSTREAM_TLS_HANDSHAKE,
		MaxEarlyDataBytes:   wrapperspb.UInt32(sessions.window),
		// A gateway pings, so one that is silent for this long has vanished.
		IdleTimeout: durationpb.New(3 * meshKeepalive),
	})
	return listener("mesh", address(p.Listen, p.Ports.Inbound), proxy, serverTLS(p.mutualTLS(names.Gateway)))
}

func (p Proxy) copyListener() *listenerv3.Listener {
	manager := streamManager("mesh", anyHost(linkRoute(clusterNode)))
	manager.Http2ProtocolOptions = links.http2Probed(meshKeepalive)
	return httpListener(address(p.Listen, p.Ports.Inbound), manager, serverTLS(p.mutualTLS(names.Callers(p.Cluster, p.Role)...)))
}

// egressListener sends each of a node's links and transfers to the copy in its :authority, so that a new
// layout needs no new configuration.
func (p Proxy) egressListener() *listenerv3.Listener {
	var hosts []*routev3.VirtualHost
	for _, role := range names.Callees(p.Cluster, p.Role) {
		hosts = append(hosts, &routev3.VirtualHost{
			Name: clusterOf[role], Domains: []string{fmt.Sprintf("%s:%d", p.CopyHosts[role], p.Ports.Peer)}, Routes: []*routev3.Route{linkRoute(clusterOf[role])},
		})
	}
	manager := streamManager("egress", hosts...)
	manager.Http2ProtocolOptions = links.http2()
	resolve := httpFilter("envoy.filters.http.dynamic_forward_proxy", &forwardv3.FilterConfig{
		ImplementationSpecifier: &forwardv3.FilterConfig_DnsCacheConfig{DnsCacheConfig: copyDNS()},
	})
	manager.HttpFilters = append([]*hcmv3.HttpFilter{resolve}, manager.HttpFilters...)
	return httpListener(address(loopback, p.Ports.Egress), manager, nil)
}

// statsListener exposes the two harmless paths of the admin interface.
func (p Proxy) statsListener() *listenerv3.Listener {
	routes := []*routev3.Route{adminRoute("/ready", "/ready"), metricsRoute()}
	stats := httpListener(address(p.Listen, p.Ports.Stats), connectionManager("stats", anyHost(routes...)), nil)
	stats.IgnoreGlobalConnLimit = true // A full proxy must still answer its probes.
	return stats
}

func httpListener(at *corev3.Address, manager *hcmv3.HttpConnectionManager, tls *corev3.TransportSocket) *listenerv3.Listener {
	return listener(manager.GetStatPrefix(), at, networkFilter("envoy.filters.network.http_connection_manager", manager), tls)
}

func listener(name string, at *corev3.Address, filter *listenerv3.Filter, tls *corev3.TransportSocket) *listenerv3.Listener {
	chain := &listenerv3.FilterChain{TransportSocket: tls, Filters: []*listenerv3.Filter{filter}}
	if tls != nil {
		chain.TransportSocketConnectTimeout = durationpb.New(handshakeTimeout)
	}
	return &listenerv3.Listener{Name: name, Address: at, FilterChains: []*listenerv3.FilterChain{chain}}
}

func networkFilter(name string, config proto.Message) *listenerv3.Filter {
	return &listenerv3.Filter{Name: name, ConfigType: &listenerv3.Filter_TypedConfig{TypedConfig: pack(config)}}
}

func anyHost(routes ...*routev3.Route) *routev3.VirtualHost {
	return &routev3.VirtualHost{Name: "any", Domains: []string{"*"}, Routes: routes}
}

// connectionManager keeps no access log and gives requests no id.
func connectionManager(name string, hosts ...*routev3.VirtualHost) *hcmv3.HttpConnectionManager {
	return &hcmv3.HttpConnectionManager{
		StatPrefix:        name,
		GenerateRequestId: wrapperspb.Bool(false),
		RouteSpecifier:    &hcmv3.HttpConnectionManager_RouteConfig{RouteConfig: &routev3.RouteConfiguration{VirtualHosts: hosts}},
		HttpFilters:       []*hcmv3.HttpFilter{httpFilter("envoy.filters.http.router", &routerv3.Router{SuppressEnvoyHeaders: true})},
	}
}

func streamManager(name string, hosts ...*routev3.VirtualHost) *hcmv3.HttpConnectionManager {
	manager := connectionManager(name, hosts...)
	manager.CodecType = hcmv3.HttpConnectionManager_HTTP2
	manager.StreamIdleTimeout = durationpb.New(0)
	return manager
}

// onlyPath matches the path with no query.
func onlyPath(path string) *routev3.RouteMatch {
	return &routev3.RouteMatch{
		PathSpecifier: &routev3.RouteMatch_Path{Path: path},
		Headers: []*routev3.HeaderMatcher{{Name: ":path", HeaderMatchSpecifier: &routev3.HeaderMatcher_StringMatch{
			StringMatch: &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: path}},
		}}},
	}
}

func linkRoute(cluster string) *routev3.Route {
	return streamRoute(&routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: linkPrefix}}, cluster)
}

func streamRoute(match *routev3.RouteMatch, cluster string) *routev3.Route {
	return &routev3.Route{
		Match: match,
		Action: &routev3.Route_Route{Route: &routev3.RouteAction{
			ClusterSpecifier: &routev3.RouteAction_Cluster{Cluster: cluster},
			Timeout:          durationpb.New(0),
		}},
	}
}

func httpFilter(name string, config proto.Message) *hcmv3.HttpFilter {
	return &hcmv3.HttpFilter{Name: name, ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: pack(config)}}
}
