package envoy

import (
	"net/url"
	"strings"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/types/known/structpb"
)

// published matches the statistics that Prometheus is given, out of some hundreds. They are totals over
// all connections. Envoy's histograms of how long a connection or stream lasted are left out: with few
// clients, a sample is one person's time online.
var published = []string{
	`server\.(live|uptime|memory_allocated)`,
	`http\.(public|mesh|egress)\.downstream_(cx_(active|total|rx_bytes_total|tx_bytes_total)|rq_(active|total|[1-5]xx))`,
	`tcp\.mesh\.downstream_cx_(total|rx_bytes_total|tx_bytes_total)`,
	`listener\..*\.ssl\.(handshake|connection_error|fail_verify_(error|no_cert|san))`,
	`listener\..*\.downstream_(cx_active|global_cx_overflow)`,
	`cluster\.(node|entries|backends|directory)\.(membership_total|upstream_(cx_(active|connect_fail)|rq_(active|total|[1-5]xx)))`,
	`sds\..*\.key_rotation_failed`,
}

// adminRoute passes one path, with no query of the caller's, to a page of the admin interface.
func adminRoute(path, page string) *routev3.Route {
	return &routev3.Route{
		Match: onlyPath(path),
		Action: &routev3.Route_Route{Route: &routev3.RouteAction{
			ClusterSpecifier: &routev3.RouteAction_Cluster{Cluster: clusterAdmin},
			PrefixRewrite:    page,
		}},
	}
}

func metricsRoute() *routev3.Route {
	return adminRoute("/metrics", "/stats/prometheus?filter="+url.QueryEscape("^("+strings.Join(published, "|")+")$"))
}

func jsonLogs() *bootstrapv3.Bootstrap_ApplicationLogConfig {
	return &bootstrapv3.Bootstrap_ApplicationLogConfig{LogFormat: &bootstrapv3.Bootstrap_ApplicationLogConfig_LogFormat{
		LogFormat: &bootstrapv3.Bootstrap_ApplicationLogConfig_LogFormat_JsonFormat{JsonFormat: &structpb.Struct{
			Fields: map[string]*structpb.Value{
				"time":   structpb.NewStringValue("%Y-%m-%dT%T.%e%z"),
				"level":  structpb.NewStringValue("%l"),
				"logger": structpb.NewStringValue("%n"),
				"msg":    structpb.NewStringValue("%j"),
			},
		}},
	}}
}
