package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

const (
	failedShare = `sum(rate(pingpong_rounds_failed_total{CLUSTER}[RATE])) / ` +
		`sum(rate(pingpong_rounds_failed_total{CLUSTER}[RATE]) + rate(pingpong_rounds_served_total{CLUSTER}[RATE]))`
	lateShare  = `rate(pingpong_rounds_late_total{CLUSTER}[RATE]) * pingpong_round_interval_seconds{CLUSTER}`
	phaseTimes = `sum by (phase, le) (rate(pingpong_round_phase_duration_seconds_bucket{CLUSTER}[RATE]))`
)

func service() board {
	return board{name: "Service", description: "Whether clients are served, and on time.", rows: []row{
		{"Now", []line{{
			figure("Clients", units.Short, "Everyone online: the crowd that each of them hides in.",
				`sum(pingpong_connected_clients{CLUSTER})`, neutral),
			figure("Ready gateways", units.Short, "With none, no client can connect.",
				`max(pingpong_operator_pods_ready{CLUSTER, pingpong_dev_role="gateway"})`, goodFrom(1)),
			figure("Ready entries", units.Short, "An entry is ready while it reaches every shard.",
				`max(pingpong_operator_pods_ready{CLUSTER, pingpong_dev_role="entry"})`, goodFrom(1)),
			figure("Copies missing", units.Short, "Backends that the layout counts on and that do not serve.",
				`sum(pingpong_operator_copies_wanted{CLUSTER} - pingpong_operator_copies_serving{CLUSTER})`, badFrom(1)),
			figure("Rounds failed", units.PercentUnit, "The share of rounds that some shard left unanswered.", failedShare, badFrom(0.05)),
			figure("Rounds late", units.PercentUnit, "On the worst entry.", `max(`+lateShare+`)`, badFrom(0.05)),
		}}},
		{"Rounds", []line{{
			graph("Round time by phase", units.Seconds, "The phases together must fit in the round interval.",
				query{"{{phase}}, median", `histogram_quantile(0.5, ` + phaseTimes + `)`},
				query{"{{phase}}, 99th percentile", `histogram_quantile(0.99, ` + phaseTimes + `)`},
				query{"round interval", `max(pingpong_round_interval_seconds{CLUSTER})`}),
			graph("Late rounds", units.PercentUnit, "The share of ticks that found the last round still running.", query{"{{pod}}", lateShare}),
		}, {
			graph("Rounds a second", units.Short, "Over all entries. An entry without clients counts none.",
				query{"served", `sum(rate(pingpong_rounds_served_total{CLUSTER}[RATE]))`},
				query{"failed", `sum(rate(pingpong_rounds_failed_total{CLUSTER}[RATE]))`}),
			graph("Routing overflows", units.Short, "Padded rounds that went to every shard, because one shard's batch was too small.",
				query{"overflows", `sum(increase(pingpong_routing_overflows_total{CLUSTER}[RATE]))`}),
		}}},
		{"Clients", []line{{
			graph("Connected clients", units.Short, "Below the minimum there are too few to hide among.",
				query{"{{pod}}", `pingpong_connected_clients{CLUSTER}`},
				query{"all", `sum(pingpong_connected_clients{CLUSTER})`},
				query{"minimum", `max(pingpong_operator_clients_min{CLUSTER})`}),
			graph("Sessions refused or ended, a second", units.Short, "By the reason that the client was given.",
				query{"{{reason}}", `sum by (reason) (rate(pingpong_sessions_refused_total{CLUSTER}[RATE]))`}),
			graph("New streams a second", units.Short, "At the gateways. A steady client opens one, so a rise means reconnections.",
				query{"streams", `sum(rate(envoy_http_downstream_rq_total{CLUSTER, envoy_http_conn_manager_prefix="public"}[RATE]))`}),
		}}},
		directory(),
		{"Pods and network", []line{{
			graph("Pods not ready", units.Short, "How many fewer are ready than the resource asks for.",
				query{"{{pingpong_dev_role}}", `max by (pingpong_dev_role) (clamp_min(pingpong_operator_pods_wanted{CLUSTER} - pingpong_operator_pods_ready{CLUSTER}, 0))`}),
			graph("Traffic", units.BytesPerSecondIEC, "As each role's Envoy sees its callers. It follows the number of clients, never what they say.",
				query{"{{pingpong_dev_role}}, in", traffic("rx")},
				query{"{{pingpong_dev_role}}, out", traffic("tx")}),
			graph("Failed connections a second", units.Short, "From each role's Envoy to where it forwards.",
				query{"{{pingpong_dev_role}} to {{envoy_cluster_name}}", `sum by (pingpong_dev_role, envoy_cluster_name) (rate(envoy_cluster_upstream_cx_connect_fail{CLUSTER}[RATE]))`}),
		}}},
	}}
}

// traffic takes rx or tx. An entry's Envoy carries TCP, and the others HTTP.
func traffic(direction string) string {
	return `sum by (pingpong_dev_role) (rate(envoy_http_downstream_cx_` + direction + `_bytes_total{CLUSTER, envoy_http_conn_manager_prefix=~"public|mesh"}[RATE])` +
		` or rate(envoy_tcp_downstream_cx_` + direction + `_bytes_total{CLUSTER}[RATE]))`
}
