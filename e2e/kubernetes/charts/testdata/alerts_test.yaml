# For promtool test rules. Samples are a minute apart. In each test the cluster "ill" has the fault, and
# the others come as close to it as they may.
rule_files: [../../../../charts/pingpong-operator/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a cluster is unreachable once it has had no gateway for two minutes
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_pods_ready{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_role="gateway"}', values: 2 0 0 0 1}
      - {series: 'pingpong_operator_pods_ready{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_role="entry"}', values: 1x4}
      - {series: 'pingpong_operator_pods_ready{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_role="backend"}', values: 0x4}
    alert_rule_test:
      - {alertname: PingPongUnreachable, eval_time: 2m}
      - alertname: PingPongUnreachable
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill, pingpong_dev_role: gateway}
            exp_annotations: {summary: "n/ill has no ready gateway, so no client can connect."}
      - {alertname: PingPongUnreachable, eval_time: 4m}

  - name: a missing copy warns, the loss of the last one pages instead, and a quick replacement does neither
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_copies_wanted{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="0"}', values: 3x6}
      - {series: 'pingpong_operator_copies_serving{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="0"}', values: 3 2 2 2 0 0 3}
      - {series: 'pingpong_operator_copies_wanted{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="1"}', values: 3x6}
      - {series: 'pingpong_operator_copies_serving{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="1"}', values: 3 2 2 3 3 3 3}
    alert_rule_test:
      - {alertname: PingPongCopyMissing, eval_time: 2m}
      - alertname: PingPongCopyMissing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill, pingpong_dev_shard: "0"}
            exp_annotations: {summary: "n/ill: shard 0 lacks 1 of its copies."}
      - {alertname: PingPongShardDown, eval_time: 4m}
      - {alertname: PingPongCopyMissing, eval_time: 5m}
      - alertname: PingPongShardDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill, pingpong_dev_shard: "0"}
            exp_annotations: {summary: "n/ill: no copy of shard 0 serves, so rounds fail."}
      - {alertname: PingPongShardDown, eval_time: 6m}

  - name: a tenth of rounds failing pages, and a thirtieth or an idle cluster does not
    interval: 1m
    input_series:
      - {series: 'pingpong_rounds_failed_total{namespace="n", pingpong_dev_cluster="ill"}', values: 0+6x15}
      - {series: 'pingpong_rounds_served_total{namespace="n", pingpong_dev_cluster="ill"}', values: 0+54x15}
      - {series: 'pingpong_rounds_failed_total{namespace="n", pingpong_dev_cluster="well"}', values: 0+2x15}
      - {series: 'pingpong_rounds_served_total{namespace="n", pingpong_dev_cluster="well"}', values: 0+58x15}
      - {series: 'pingpong_rounds_failed_total{namespace="n", pingpong_dev_cluster="idle"}', values: 9x15}
      - {series: 'pingpong_rounds_served_total{namespace="n", pingpong_dev_cluster="idle"}', values: 9x15}
    alert_rule_test:
      - {alertname: PingPongRoundsFailing, eval_time: 5m}
      - alertname: PingPongRoundsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: 10% of rounds fail."}

  - name: late rounds are judged as a share of the worst entry's ticks
    interval: 1m
    input_series:
      - {series: 'pingpong_rounds_late_total{namespace="n", pingpong_dev_cluster="ill", pod="a"}', values: 0+6x15}
      - {series: 'pingpong_round_interval_seconds{namespace="n", pingpong_dev_cluster="ill", pod="a"}', values: 1x15}
      - {series: 'pingpong_rounds_late_total{namespace="n", pingpong_dev_cluster="ill", pod="b"}', values: 0x15}
      - {series: 'pingpong_round_interval_seconds{namespace="n", pingpong_dev_cluster="ill", pod="b"}', values: 1x15}
      - {series: 'pingpong_rounds_late_total{namespace="n", pingpong_dev_cluster="quick", pod="c"}', values: 0+6x15}
      - {series: 'pingpong_round_interval_seconds{namespace="n", pingpong_dev_cluster="quick", pod="c"}', values: 0.25x15}
    alert_rule_test:
      - {alertname: PingPongRoundsLate, eval_time: 5m}
      - alertname: PingPongRoundsLate
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: 10% of an entry's rounds are late."}

  - name: one overflow is enough, and is forgotten after a quarter of an hour
    interval: 1m
    input_series:
      - {series: 'pingpong_routing_overflows_total{namespace="n", pingpong_dev_cluster="ill"}', values: 0 0 0 1x20}
    alert_rule_test:
      - {alertname: PingPongRoutingOverflow, eval_time: 2m}
      - alertname: PingPongRoutingOverflow
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: a padded round had more requests for one shard than its batch holds, and was broadcast."}
      - {alertname: PingPongRoutingOverflow, eval_time: 19m}

  - name: a small crowd warns, unless it is nobody or the minimum is off
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_clients{namespace="n", pingpong_dev_cluster="ill"}', values: 99x15}
      - {series: 'pingpong_operator_clients_min{namespace="n", pingpong_dev_cluster="ill"}', values: 100x15}
      - {series: 'pingpong_operator_clients{namespace="n", pingpong_dev_cluster="enough"}', values: 100x15}
      - {series: 'pingpong_operator_clients_min{namespace="n", pingpong_dev_cluster="enough"}', values: 100x15}
      - {series: 'pingpong_operator_clients{namespace="n", pingpong_dev_cluster="empty"}', values: 0x15}
      - {series: 'pingpong_operator_clients_min{namespace="n", pingpong_dev_cluster="empty"}', values: 100x15}
      - {series: 'pingpong_operator_clients{namespace="trial", pingpong_dev_cluster="ill"}', values: 2x15}
      - {series: 'pingpong_operator_clients_min{namespace="trial", pingpong_dev_cluster="ill"}', values: 0x15}
    alert_rule_test:
      - {alertname: PingPongTooFewClients, eval_time: 14m}
      - alertname: PingPongTooFewClients
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill has only 99 clients for each to hide among."}

  - name: one newcomer who finds no room pages, and other refusals do not
    interval: 1m
    input_series:
      - {series: 'pingpong_sessions_refused_total{namespace="n", pingpong_dev_cluster="ill", reason="NoRoomForAccount"}', values: 0 0 0 1x20}
      - {series: 'pingpong_sessions_refused_total{namespace="n", pingpong_dev_cluster="well", reason="NoRoomForAccount"}', values: 0x23}
      - {series: 'pingpong_sessions_refused_total{namespace="n", pingpong_dev_cluster="well", reason="Full"}', values: 0+1x23}
    alert_rule_test:
      - {alertname: PingPongNewAccountsRefused, eval_time: 2m}
      - alertname: PingPongNewAccountsRefused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill has a full shard, and refuses new accounts."}
      - {alertname: PingPongNewAccountsRefused, eval_time: 14m}

  - name: accounts that are left out page until the transfer has found room
    interval: 1m
    input_series:
      - {series: 'pingpong_mailboxes_left_out_total{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="0"}', values: 0 0+5x20 100x15}
      - {series: 'pingpong_mailboxes_left_out_total{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="1"}', values: 7x37}
    alert_rule_test:
      - {alertname: PingPongAccountsLeftOut, eval_time: 1m}
      - alertname: PingPongAccountsLeftOut
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill, pingpong_dev_shard: "0"}
            exp_annotations: {summary: "n/ill: a backend of shard 0 has no room for the accounts that it must take."}
      - {alertname: PingPongAccountsLeftOut, eval_time: 32m}

  - name: urgent rebuilds warn if they go on, and one burst does not
    interval: 1m
    input_series:
      - {series: 'pingpong_store_urgent_rebuilds_total{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="0"}', values: 0+1x16}
      - {series: 'pingpong_store_urgent_rebuilds_total{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="1"}', values: 0 9x15}
    alert_rule_test:
      - {alertname: PingPongUrgentRebuilds, eval_time: 15m}
      - alertname: PingPongUrgentRebuilds
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill, pingpong_dev_shard: "0"}
            exp_annotations: {summary: "n/ill: rounds keep waiting for shard 0 to rebuild its tables."}

  - name: the autoscaler's maximum and a stall are read from the conditions, whatever a stall's reason
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_condition{namespace="n", pingpong_dev_cluster="ill", condition="Autoscaling", status="False", reason="AtMaximum"}', values: 1x15}
      - {series: 'pingpong_operator_condition{namespace="n", pingpong_dev_cluster="well", condition="Autoscaling", status="True", reason="FollowingClients"}', values: 1x15}
      - {series: 'pingpong_operator_condition{namespace="n", pingpong_dev_cluster="ill", condition="Stalled", status="True", reason="Unschedulable"}', values: 1x4 stale}
      - {series: 'pingpong_operator_condition{namespace="n", pingpong_dev_cluster="ill", condition="Stalled", status="True", reason="PodFailing"}', values: _x5 1x10}
    alert_rule_test:
      - {alertname: PingPongAutoscalerAtMaximum, eval_time: 14m}
      - alertname: PingPongAutoscalerAtMaximum
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill needs more shards or workers than its maximum allows."}
      - {alertname: PingPongClusterStalled, eval_time: 9m}
      - alertname: PingPongClusterStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill cannot reach its spec without help."}

  - name: entries are full together, and shards one by one
    interval: 1m
    input_series:
      - {series: 'pingpong_connected_clients{namespace="n", pingpong_dev_cluster="ill", pod="a"}', values: 95x10}
      - {series: 'pingpong_connected_clients_limit{namespace="n", pingpong_dev_cluster="ill", pod="a"}', values: 100x10}
      - {series: 'pingpong_connected_clients{namespace="n", pingpong_dev_cluster="well", pod="b"}', values: 100x10}
      - {series: 'pingpong_connected_clients_limit{namespace="n", pingpong_dev_cluster="well", pod="b"}', values: 100x10}
      - {series: 'pingpong_connected_clients{namespace="n", pingpong_dev_cluster="well", pod="c"}', values: 80x10}
      - {series: 'pingpong_connected_clients_limit{namespace="n", pingpong_dev_cluster="well", pod="c"}', values: 100x10}
      - {series: 'pingpong_mailboxes{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="0"}', values: 81x10}
      - {series: 'pingpong_mailboxes_limit{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="0"}', values: 100x10}
      - {series: 'pingpong_mailboxes{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="1"}', values: 80x10}
      - {series: 'pingpong_mailboxes_limit{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_shard="1"}', values: 100x10}
    alert_rule_test:
      - {alertname: PingPongEntriesNearlyFull, eval_time: 9m}
      - alertname: PingPongEntriesNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: the entries hold 95% of the clients that they can."}
      - {alertname: PingPongMailboxesNearlyFull, eval_time: 9m}
      - alertname: PingPongMailboxesNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill, pingpong_dev_shard: "0"}
            exp_annotations: {summary: "n/ill: shard 0 holds 81% of the accounts that it can."}

  - name: a move is stuck when one stage lasts an hour
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_moving_shards{namespace="n", pingpong_dev_cluster="ill", stage="joining"}', values: 1x29 0x60}
      - {series: 'pingpong_operator_moving_shards{namespace="n", pingpong_dev_cluster="ill", stage="filling"}', values: 0x29 1x60}
    alert_rule_test:
      - {alertname: PingPongMoveStuck, eval_time: 89m}
      - alertname: PingPongMoveStuck
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill, stage: filling}
            exp_annotations: {summary: "n/ill has had shards filling for an hour."}

  - name: the first refusal fires although it creates its series, and so does a later one
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_attestations_total{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_role="entry", result="admitted"}', values: 1+1x30}
      - {series: 'pingpong_operator_attestations_total{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_role="entry", result="undecided"}', values: 1+1x30}
      - {series: 'pingpong_operator_attestations_total{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_role="entry", result="refused", reason="OldSvn"}', values: _x5 1x24 2}
      - {series: 'pingpong_peer_attestations_total{namespace="n", pingpong_dev_cluster="ill", result="admitted"}', values: 1+1x30}
      - {series: 'pingpong_peer_attestations_total{namespace="n", pingpong_dev_cluster="ill", result="refused", reason="Revoked"}', values: 0x30}
      - {series: 'pingpong_peer_attestations_total{namespace="n", pingpong_dev_cluster="ill", result="refused", reason="TcbStatus"}', values: _x5 1x24 2}
    alert_rule_test:
      - {alertname: PingPongAttestationRefused, eval_time: 4m}
      - alertname: PingPongAttestationRefused
        eval_time: 5m
        exp_alerts: &refusedAtTheGate
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill, pingpong_dev_role: entry, reason: OldSvn}
            exp_annotations: {summary: "n/ill: the gate refused a pod of the role entry: OldSvn."}
      - {alertname: PingPongAttestationRefused, eval_time: 20m}
      - {alertname: PingPongAttestationRefused, eval_time: 30m, exp_alerts: *refusedAtTheGate}
      - {alertname: PingPongPeerRefused, eval_time: 4m}
      - alertname: PingPongPeerRefused
        eval_time: 5m
        exp_alerts: &refusedByAPeer
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill, reason: TcbStatus}
            exp_annotations: {summary: "n/ill: one enclave refused another: TcbStatus."}
      - {alertname: PingPongPeerRefused, eval_time: 20m}
      - {alertname: PingPongPeerRefused, eval_time: 30m, exp_alerts: *refusedByAPeer}

  - name: pods that get no verdict page, and pods that merely wait do not
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_gate_pods{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_role="entry", reason="AttestorUnavailable"}', values: 2x5}
      - {series: 'pingpong_operator_gate_pods{namespace="n", pingpong_dev_cluster="well", pingpong_dev_role="entry", reason="AttestationPending"}', values: 2x5}
    alert_rule_test:
      - {alertname: PingPongAttestorUnavailable, eval_time: 4m}
      - alertname: PingPongAttestorUnavailable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: 2 of its pods can get no verdict, and so no certificate."}

  - name: collateral warns at the attestor ten days ahead, and pages at a node three days ahead
    interval: 1m
    input_series:
      - {series: 'pingpong_attestor_collateral_expiry_timestamp_seconds{fmspc="00606A000000"}', values: 864000x61}
      - {series: 'pingpong_attestor_collateral_expiry_timestamp_seconds{fmspc="00906ED50000"}', values: 950400x61}
      - {series: 'pingpong_collateral_expiry_timestamp_seconds{namespace="n", pingpong_dev_cluster="ill", pod="a"}', values: 259200x61}
      - {series: 'pingpong_collateral_expiry_timestamp_seconds{namespace="n", pingpong_dev_cluster="ill", pod="b"}', values: 2592000x61}
      - {series: 'pingpong_collateral_expiry_timestamp_seconds{namespace="n", pingpong_dev_cluster="well", pod="c"}', values: 345600x61}
    alert_rule_test:
      - {alertname: PingPongCollateralStale, eval_time: 60m}
      - alertname: PingPongCollateralStale
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, fmspc: 00606A000000}
            exp_annotations: {summary: "The attestor's collateral for the processor family 00606A000000 expires in 9d 22h 59m 0s."}
      - {alertname: PingPongCollateralExpiring, eval_time: 30m}
      - alertname: PingPongCollateralExpiring
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: a node's collateral expires in 2d 22h 59m 0s, and clients will then refuse it."}

  - name: a newer evaluation warns with its deadline once it would refuse a machine, and is critical three weeks before
    interval: 1m
    input_series:
      - {series: 'pingpong_attestor_evaluation_deadline_timestamp_seconds{fmspc="00606A000000", ca="platform"}', values: 1816200x60}
      - {series: pingpong_attestor_newest_evaluation_refusals_total, values: 0x10 2x49}
    alert_rule_test:
      - {alertname: PingPongMachinesBehindIntel, eval_time: 10m}
      - alertname: PingPongMachinesBehindIntel
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Intel's newest TCB evaluation would refuse some SGX machines. Patch them within 21d 0h 10m 0s."}
      - {alertname: PingPongEvaluationDeadline, eval_time: 30m}
      - alertname: PingPongEvaluationDeadline
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The TCB evaluation that the attestor uses may be withdrawn in 20d 23h 59m 0s."}

  - name: a certificate is expiring once half of its time for renewal is gone
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_certificate_renewal_timestamp_seconds{namespace="n", pingpong_dev_cluster="ill", kind="mesh", name="a"}', values: 1800x60}
      - {series: 'pingpong_operator_certificate_expiry_timestamp_seconds{namespace="n", pingpong_dev_cluster="ill", kind="mesh", name="a"}', values: 3600x60}
      - {series: 'pingpong_operator_certificate_renewal_timestamp_seconds{namespace="n", pingpong_dev_cluster="well", kind="mesh", name="b"}', values: 1800x30 3600x29}
      - {series: 'pingpong_operator_certificate_expiry_timestamp_seconds{namespace="n", pingpong_dev_cluster="well", kind="mesh", name="b"}', values: 3600x30 5400x29}
      - {series: 'pingpong_operator_certificate_renewal_timestamp_seconds{namespace="n", pingpong_dev_cluster="ill", kind="public", name="ill-gateway-tls"}', values: 0x60}
      - {series: 'pingpong_operator_certificate_expiry_timestamp_seconds{namespace="n", pingpong_dev_cluster="ill", kind="public", name="ill-gateway-tls"}', values: 6000x60}
    alert_rule_test:
      - {alertname: PingPongMeshCertificateExpiring, eval_time: 46m}
      - alertname: PingPongMeshCertificateExpiring
        eval_time: 47m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: a pod's certificate was not renewed, and expires in 13m 0s."}
      - {alertname: PingPongPublicCertificateExpiring, eval_time: 55m}
      - alertname: PingPongPublicCertificateExpiring
        eval_time: 56m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill, name: ill-gateway-tls}
            exp_annotations: {summary: "n/ill: the Certificate ill-gateway-tls was not renewed, and expires in 44m 0s."}

  - name: an operator without clusters is not down, and one that is gone is
    interval: 1m
    input_series:
      - {series: pingpong_operator_clusters, values: 0x9 stale}
    alert_rule_test:
      - {alertname: PingPongOperatorDown, eval_time: 14m}
      - alertname: PingPongOperatorDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No leading PingPong operator is scraped. Certificates may be running out, and most alerts are blind."}

  - name: only PingPong's own targets count as failing
    interval: 1m
    input_series:
      - {series: 'up{app_kubernetes_io_name="pingpong", namespace="n", pingpong_dev_cluster="ill", instance="a"}', values: 0x15}
      - {series: 'up{app_kubernetes_io_name="pingpong", namespace="n", pingpong_dev_cluster="ill", instance="b"}', values: 1x15}
      - {series: 'up{app_kubernetes_io_name="pingpong-operator", namespace="system", instance="c"}', values: 0x15}
      - {series: 'up{app_kubernetes_io_name="other", namespace="n", instance="d"}', values: 0x15}
    alert_rule_test:
      - {alertname: PingPongScrapeFailing, eval_time: 14m}
      - alertname: PingPongScrapeFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "Prometheus cannot scrape 1 of PingPong's endpoints in n."}
          - exp_labels: {severity: warning, namespace: system}
            exp_annotations: {summary: "Prometheus cannot scrape 1 of PingPong's endpoints in system."}

  - name: a store is down once no worker has reached it for two minutes
    interval: 1m
    input_series:
      - {series: 'pingpong_pir_store_up{namespace="n", pingpong_dev_cluster="ill", pod="a"}', values: 1 0 0 0}
      - {series: 'pingpong_pir_store_up{namespace="n", pingpong_dev_cluster="well", pod="a"}', values: 0x3}
      - {series: 'pingpong_pir_store_up{namespace="n", pingpong_dev_cluster="well", pod="b"}', values: 1x3}
    alert_rule_test:
      - {alertname: PingPongStoreDown, eval_time: 2m}
      - alertname: PingPongStoreDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: no worker reaches the store, so no message moves."}

  - name: a tenth of one worker's replies being late warns, and a thirtieth or an idle worker does not
    interval: 1m
    input_series:
      - {series: 'pingpong_pir_late_replies_total{namespace="n", pingpong_dev_cluster="ill", pod="a"}', values: 0+6x15}
      - {series: 'pingpong_pir_requests_total{namespace="n", pingpong_dev_cluster="ill", pod="a"}', values: 0+60x15}
      - {series: 'pingpong_pir_late_replies_total{namespace="n", pingpong_dev_cluster="ill", pod="b"}', values: 0x15}
      - {series: 'pingpong_pir_requests_total{namespace="n", pingpong_dev_cluster="ill", pod="b"}', values: 0+600x15}
      - {series: 'pingpong_pir_late_replies_total{namespace="n", pingpong_dev_cluster="well"}', values: 0+2x15}
      - {series: 'pingpong_pir_requests_total{namespace="n", pingpong_dev_cluster="well"}', values: 0+60x15}
      - {series: 'pingpong_pir_late_replies_total{namespace="n", pingpong_dev_cluster="idle"}', values: 9x15}
      - {series: 'pingpong_pir_requests_total{namespace="n", pingpong_dev_cluster="idle"}', values: 9x15}
    alert_rule_test:
      - {alertname: PingPongRepliesLate, eval_time: 5m}
      - alertname: PingPongRepliesLate
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: 10% of a worker's replies are late."}

  - name: a store is nearly full beyond four fifths of its accounts
    interval: 1m
    input_series:
      - {series: 'pingpong_pir_accounts{namespace="n", pingpong_dev_cluster="ill"}', values: 450x10}
      - {series: 'pingpong_pir_max_accounts{namespace="n", pingpong_dev_cluster="ill"}', values: 500x10}
      - {series: 'pingpong_pir_accounts{namespace="n", pingpong_dev_cluster="well"}', values: 400x10}
      - {series: 'pingpong_pir_max_accounts{namespace="n", pingpong_dev_cluster="well"}', values: 500x10}
    alert_rule_test:
      - {alertname: PingPongStoreNearlyFull, eval_time: 9m}
      - alertname: PingPongStoreNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: the store holds 90% of the accounts that it may."}

  - name: a directory with no copy, or out of the entries' reach, pages as itself and not as an unreachable cluster
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_pods_ready{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_role="directory"}', values: 0x20}
      - {series: 'pingpong_operator_condition{namespace="n", pingpong_dev_cluster="ill", condition="DirectoryReady", status="False", reason="PodFailing"}', values: 1x20}
      - {series: 'pingpong_operator_pods_ready{namespace="n", pingpong_dev_cluster="cut", pingpong_dev_role="directory"}', values: 2x20}
      - {series: 'pingpong_entry_directory_turns_total{namespace="n", pingpong_dev_cluster="cut", outcome="unavailable"}', values: 0+60x20}
      - {series: 'pingpong_entry_directory_turns_total{namespace="n", pingpong_dev_cluster="cut", outcome="answered"}', values: 9x20}
      - {series: 'pingpong_entry_directory_turns_total{namespace="n", pingpong_dev_cluster="well", outcome="unavailable"}', values: 0+6x20}
      - {series: 'pingpong_entry_directory_turns_total{namespace="n", pingpong_dev_cluster="well", outcome="answered"}', values: 0+54x20}
      - {series: 'pingpong_entry_directory_turns_total{namespace="n", pingpong_dev_cluster="without", outcome="unavailable"}', values: 0x20}
    alert_rule_test:
      - {alertname: PingPongDirectoryDown, eval_time: 4m}
      - alertname: PingPongDirectoryDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: the directory does not answer, so nobody can be found by name. Messaging goes on."}
          - exp_labels: {severity: critical, namespace: "n", pingpong_dev_cluster: cut}
            exp_annotations: {summary: "n/cut: the directory does not answer, so nobody can be found by name. Messaging goes on."}
      - {alertname: PingPongUnreachable, eval_time: 10m}
      - {alertname: PingPongDirectoryDegraded, eval_time: 20m}

  - name: a directory that serves and stays unready warns, whichever the reason, and a rollout does not
    interval: 1m
    input_series:
      - {series: 'pingpong_operator_pods_ready{namespace="n", pingpong_dev_cluster="ill", pingpong_dev_role="directory"}', values: 1x20}
      - {series: 'pingpong_operator_condition{namespace="n", pingpong_dev_cluster="ill", condition="DirectoryReady", status="False", reason="Progressing"}', values: 1x8 stale}
      - {series: 'pingpong_operator_condition{namespace="n", pingpong_dev_cluster="ill", condition="DirectoryReady", status="False", reason="PodFailing"}', values: _x8 1x12}
      - {series: 'pingpong_operator_pods_ready{namespace="n", pingpong_dev_cluster="well", pingpong_dev_role="directory"}', values: 1x20}
      - {series: 'pingpong_operator_condition{namespace="n", pingpong_dev_cluster="well", condition="DirectoryReady", status="False", reason="Progressing"}', values: 1x8 stale}
      - {series: 'pingpong_operator_condition{namespace="n", pingpong_dev_cluster="well", condition="DirectoryReady", status="True", reason="Available"}', values: _x9 1x11}
    alert_rule_test:
      - {alertname: PingPongDirectoryDegraded, eval_time: 14m}
      - alertname: PingPongDirectoryDegraded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: the directory lacks a copy, or cannot finish a rollout."}

  - name: a directory that starts again warns for an hour, even after a long outage, and a first start or a new copy does not
    interval: 1m
    input_series:
      - {series: 'pingpong_directory_founded_timestamp_seconds{namespace="n", pingpong_dev_cluster="ill", pod="a"}', values: 100x10 stale}
      - {series: 'pingpong_directory_founded_timestamp_seconds{namespace="n", pingpong_dev_cluster="ill", pod="b"}', values: _x100 0x9 200x80}
      - {series: 'pingpong_directory_founded_timestamp_seconds{namespace="n", pingpong_dev_cluster="well", pod="a"}', values: 100x190}
      - {series: 'pingpong_directory_founded_timestamp_seconds{namespace="n", pingpong_dev_cluster="well", pod="b"}', values: 100x99 0x9 100x80}
      - {series: 'pingpong_directory_founded_timestamp_seconds{namespace="n", pingpong_dev_cluster="new", pod="a"}', values: 0x109 200x80}
    alert_rule_test:
      - {alertname: PingPongDirectoryLost, eval_time: 109m}
      - alertname: PingPongDirectoryLost
        eval_time: 111m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: the directory has lost names, and each is missing until its owner is next online."}
      - {alertname: PingPongDirectoryLost, eval_time: 172m}

  - name: a directory beyond four fifths of its capacity warns
    interval: 1m
    input_series:
      - {series: 'pingpong_directory_accounts{namespace="n", pingpong_dev_cluster="ill"}', values: 90x10}
      - {series: 'pingpong_directory_accounts_limit{namespace="n", pingpong_dev_cluster="ill"}', values: 100x10}
      - {series: 'pingpong_directory_accounts{namespace="n", pingpong_dev_cluster="well"}', values: 80x10}
      - {series: 'pingpong_directory_accounts_limit{namespace="n", pingpong_dev_cluster="well"}', values: 100x10}
    alert_rule_test:
      - {alertname: PingPongDirectoryNearlyFull, eval_time: 9m}
      - alertname: PingPongDirectoryNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: the directory holds 90% of the accounts that it can."}

  - name: a tenth of turns late warns, and a thirtieth does not
    interval: 1m
    input_series:
      - {series: 'pingpong_entry_directory_turns_total{namespace="n", pingpong_dev_cluster="ill", outcome="late"}', values: 0+6x15}
      - {series: 'pingpong_entry_directory_turns_total{namespace="n", pingpong_dev_cluster="ill", outcome="answered"}', values: 0+54x15}
      - {series: 'pingpong_entry_directory_turns_total{namespace="n", pingpong_dev_cluster="well", outcome="late"}', values: 0+2x15}
      - {series: 'pingpong_entry_directory_turns_total{namespace="n", pingpong_dev_cluster="well", outcome="answered"}', values: 0+58x15}
    alert_rule_test:
      - {alertname: PingPongDirectorySlow, eval_time: 10m}
      - alertname: PingPongDirectorySlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", pingpong_dev_cluster: ill}
            exp_annotations: {summary: "n/ill: the directory is too slow for 10% of its clients' turns."}
