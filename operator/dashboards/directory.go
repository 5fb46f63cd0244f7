package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

// directory is empty for a cluster without one.
func directory() row {
	return row{"Directory", []line{{
		figure("Directory copies", units.Short, "Those that hold the directory. Messaging goes on without any.",
			`max(pingpong_operator_pods_ready{CLUSTER, pingpong_dev_role="directory"})`, goodFrom(1)),
		figure("Directory leaders", units.Short, "One copy answers, and the others follow it.", `sum(pingpong_directory_leader{CLUSTER})`, goodFrom(1)),
		figure("Directory full", units.PercentUnit, "Every account that connects takes a place, with a name or without.",
			`max(pingpong_directory_accounts{CLUSTER} / pingpong_directory_accounts_limit{CLUSTER})`, badFrom(0.8)),
		figure("Directory's age", units.Seconds, "Since it last started empty. For 30 days, owners can win their names back.",
			`time() - max(pingpong_directory_founded_timestamp_seconds{CLUSTER} > 0)`, neutral),
	}, {
		graph("Directory turns a second", units.Short, "Each client takes turns at a fixed rate, real or not. Late ones mean that the directory is too slow.",
			query{"{{outcome}}", `sum by (outcome) (rate(pingpong_entry_directory_turns_total{CLUSTER}[RATE]))`}),
		graph("Directory work a second", units.Short, "Every copy does every request. More memory means fewer pages from the volume.",
			query{"{{pod}}, requests", `rate(pingpong_directory_requests_total{CLUSTER}[RATE])`},
			query{"{{pod}}, pages read", `rate(pingpong_directory_page_reads_total{CLUSTER}[RATE])`},
			query{"{{pod}}, pages written", `rate(pingpong_directory_page_writes_total{CLUSTER}[RATE])`}),
		graph("Directory replication", units.Short, "One load at a copy's start is normal. More mean that it keeps falling behind.",
			query{"{{pod}}, loading", `1 - pingpong_directory_level{CLUSTER}`},
			query{"{{pod}}, loads", `increase(pingpong_directory_loads_total{CLUSTER}[RATE])`},
			query{"followers", `max(pingpong_directory_followers{CLUSTER})`}),
	}}}
}
