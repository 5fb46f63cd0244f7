# Prometheus rules for every cluster and server. Each alert has a section of its name in docs/operations/runbook.md.
# They use only labels that PodMonitors and the usual annotation jobs both give.
groups:
  - name: pingpong.service
    rules:
      - alert: PingPongUnreachable
        expr: max by (namespace, pingpong_dev_cluster, pingpong_dev_role) (pingpong_operator_pods_ready{pingpong_dev_role=~"gateway|entry"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }} has no ready {{ $labels.pingpong_dev_role }}, so no client can connect."

      - alert: PingPongShardDown
        expr: max by (namespace, pingpong_dev_cluster, pingpong_dev_shard) (pingpong_operator_copies_serving) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: no copy of shard {{ $labels.pingpong_dev_shard }} serves, so rounds fail."

      - alert: PingPongCopyMissing
        expr: |-
          max by (namespace, pingpong_dev_cluster, pingpong_dev_shard) (
            pingpong_operator_copies_wanted - (pingpong_operator_copies_serving > 0)
          ) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: shard {{ $labels.pingpong_dev_shard }} lacks {{ $value }} of its copies."

      - alert: PingPongRoundsFailing
        expr: |-
          sum by (namespace, pingpong_dev_cluster) (rate(pingpong_rounds_failed_total[5m]))
          / sum by (namespace, pingpong_dev_cluster) (rate(pingpong_rounds_failed_total[5m]) + rate(pingpong_rounds_served_total[5m]))
          > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: {{ $value | humanizePercentage }} of rounds fail."

      - alert: PingPongRoundsLate
        expr: max by (namespace, pingpong_dev_cluster) (rate(pingpong_rounds_late_total[5m]) * pingpong_round_interval_seconds) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: {{ $value | humanizePercentage }} of an entry's rounds are late."

      - alert: PingPongRoutingOverflow
        expr: sum by (namespace, pingpong_dev_cluster) (increase(pingpong_routing_overflows_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: a padded round had more requests for one shard than its batch holds, and was broadcast."

      # With nobody online, nobody is exposed.
      - alert: PingPongTooFewClients
        expr: max by (namespace, pingpong_dev_cluster) ((pingpong_operator_clients > 0) < pingpong_operator_clients_min)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }} has only {{ $value }} clients for each to hide among."

  - name: pingpong.capacity
    rules:
      - alert: PingPongAutoscalerAtMaximum
        expr: max by (namespace, pingpong_dev_cluster) (pingpong_operator_condition{condition="Autoscaling", reason="AtMaximum"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }} needs more shards or workers than its maximum allows."

      - alert: PingPongEntriesNearlyFull
        expr: |-
          sum by (namespace, pingpong_dev_cluster) (pingpong_connected_clients)
          / sum by (namespace, pingpong_dev_cluster) (pingpong_connected_clients_limit)
          > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: the entries hold {{ $value | humanizePercentage }} of the clients that they can."

      # The autoscaler keeps every shard at or below this share.
      - alert: PingPongMailboxesNearlyFull
        expr: max by (namespace, pingpong_dev_cluster, pingpong_dev_shard) (pingpong_mailboxes / pingpong_mailboxes_limit) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: shard {{ $labels.pingpong_dev_shard }} holds {{ $value | humanizePercentage }} of the accounts that it can."

      - alert: PingPongNewAccountsRefused
        expr: sum by (namespace, pingpong_dev_cluster) (increase(pingpong_sessions_refused_total{reason="NoRoomForAccount"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }} has a full shard, and refuses new accounts."

      # The transfer is tried again and again, so the counter rises for as long as there is no room.
      - alert: PingPongAccountsLeftOut
        expr: sum by (namespace, pingpong_dev_cluster, pingpong_dev_shard) (increase(pingpong_mailboxes_left_out_total[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: a backend of shard {{ $labels.pingpong_dev_shard }} has no room for the accounts that it must take."

      - alert: PingPongUrgentRebuilds
        expr: sum by (namespace, pingpong_dev_cluster, pingpong_dev_shard) (increase(pingpong_store_urgent_rebuilds_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: rounds keep waiting for shard {{ $labels.pingpong_dev_shard }} to rebuild its tables."

      - alert: PingPongMoveStuck
        expr: max by (namespace, pingpong_dev_cluster, stage) (pingpong_operator_moving_shards) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }} has had shards {{ $labels.stage }} for an hour."

  - name: pingpong.directory
    rules:
      # Copies can be ready and yet out of the entries' reach.
      - alert: PingPongDirectoryDown
        expr: |-
          max by (namespace, pingpong_dev_cluster) (pingpong_operator_pods_ready{pingpong_dev_role="directory"}) == 0
          or sum by (namespace, pingpong_dev_cluster) (rate(pingpong_entry_directory_turns_total{outcome="unavailable"}[2m]))
          / sum by (namespace, pingpong_dev_cluster) (rate(pingpong_entry_directory_turns_total[2m]))
          > 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: the directory does not answer, so nobody can be found by name. Messaging goes on."

      # Neither Ready nor Stalled covers the directory.
      - alert: PingPongDirectoryDegraded
        expr: |-
          max by (namespace, pingpong_dev_cluster) (pingpong_operator_condition{condition="DirectoryReady", status="False"})
          and max by (namespace, pingpong_dev_cluster) (pingpong_operator_pods_ready{pingpong_dev_role="directory"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: the directory lacks a copy, or cannot finish a rollout."

      # A week reaches back past the outage in which it was lost.
      - alert: PingPongDirectoryLost
        expr: |-
          max by (namespace, pingpong_dev_cluster) (max_over_time(pingpong_directory_founded_timestamp_seconds[1h]))
          > (max by (namespace, pingpong_dev_cluster) (max_over_time(pingpong_directory_founded_timestamp_seconds[7d] offset 1h)) > 0)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: the directory has lost names, and each is missing until its owner is next online."

      - alert: PingPongDirectoryNearlyFull
        expr: max by (namespace, pingpong_dev_cluster) (pingpong_directory_accounts / (pingpong_directory_accounts_limit > 0)) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: the directory holds {{ $value | humanizePercentage }} of the accounts that it can."

      - alert: PingPongDirectorySlow
        expr: |-
          sum by (namespace, pingpong_dev_cluster) (rate(pingpong_entry_directory_turns_total{outcome="late"}[5m]))
          / sum by (namespace, pingpong_dev_cluster) (rate(pingpong_entry_directory_turns_total[5m]))
          > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: the directory is too slow for {{ $value | humanizePercentage }} of its clients' turns."

  - name: pingpong.pir
    rules:
      - alert: PingPongStoreDown
        expr: max by (namespace, pingpong_dev_cluster) (pingpong_pir_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: no worker reaches the store, so no message moves."

      # Sessions stay on their worker, so one can be overloaded while the others idle.
      - alert: PingPongRepliesLate
        expr: max by (namespace, pingpong_dev_cluster) (rate(pingpong_pir_late_replies_total[5m]) / (rate(pingpong_pir_requests_total[5m]) > 0)) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: {{ $value | humanizePercentage }} of a worker's replies are late."

      - alert: PingPongStoreNearlyFull
        expr: max by (namespace, pingpong_dev_cluster) (pingpong_pir_accounts / pingpong_pir_max_accounts) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: the store holds {{ $value | humanizePercentage }} of the accounts that it may."

  - name: pingpong.servers
    rules:
      # A missing link has its own alerts, and a server that waits to be told of the others is being set up.
      - alert: PingPongServerNotReady
        expr: |-
          max by (namespace, pingpong_dev_server, pingpong_dev_role) (
            pingpong_operator_server_condition{condition="Ready", status="False", reason!~"Awaiting.+|NotLinked"}
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.pingpong_dev_role }} server {{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} does not run as its spec says."

      - alert: PingPongServersColocated
        expr: max by (namespace, pingpong_dev_server, reason) (pingpong_operator_server_condition{condition="Colocated", status="True"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} gives no privacy from whoever runs this Kubernetes: {{ $labels.reason }}."

  - name: pingpong.drop
    rules:
      - alert: PingPongDropPeerDown
        expr: max by (namespace, pingpong_dev_server) (pingpong_drop_peer_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} has lost the other side, so no tip is taken."

      - alert: PingPongDropEpochOverdue
        expr: |-
          max by (namespace, pingpong_dev_server) (pingpong_drop_epoch_overdue_seconds) > 300
          and max by (namespace, pingpong_dev_server) (pingpong_drop_peer_up) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }}: the epoch is {{ $value | humanizeDuration }} overdue, so its tips cannot be collected."

      - alert: PingPongDropAuditsFailing
        expr: |-
          sum by (namespace, pingpong_dev_server) (rate(pingpong_drop_writes_total{outcome="audit"}[10m]))
          / sum by (namespace, pingpong_dev_server) (rate(pingpong_drop_writes_total[10m]))
          > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }}: {{ $value | humanizePercentage }} of writes fail the audit. A client cheats, or the other side thins the crowd."

      - alert: PingPongDropOverloaded
        expr: |-
          sum by (namespace, pingpong_dev_server) (rate(pingpong_drop_writes_total{outcome="busy"}[5m]))
          / sum by (namespace, pingpong_dev_server) (rate(pingpong_drop_writes_total[5m]))
          > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} is too busy for {{ $value | humanizePercentage }} of writes."

      # With no write, nobody is exposed.
      - alert: PingPongDropSmallCrowd
        expr: max by (namespace, pingpong_dev_server) ((pingpong_drop_last_epoch_writes > 0) < 100)
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }}: the last epoch had only {{ $value }} writes for a tip to hide among."

      - alert: PingPongDropJammed
        expr: max by (namespace, pingpong_dev_server) (pingpong_drop_jammed) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }}: somebody overwrites the mailboxes, so tips are destroyed."

      # The figure is 0 until a first collection, so this remembers it across restarts, and gives a new desk some hours.
      - alert: PingPongDropNotCollected
        expr: |-
          time() - max by (namespace, pingpong_dev_server) (max_over_time(pingpong_drop_last_collection_timestamp_seconds[3d])) > 3 * 86400
          and max by (namespace, pingpong_dev_server) (pingpong_drop_desks) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }}: no journalist collects, and tips expire with the retention."

      - alert: PingPongDropCardExpiring
        expr: min by (namespace, pingpong_dev_server) (pingpong_drop_card_expiry_timestamp_seconds > 0) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }}: a desk's card expires in {{ $value | humanizeDuration }}, and sources can then leave it no tip."

      # A reset comes right after a start, so the series may begin at 1.
      - alert: PingPongDropEpochDiscarded
        expr: |-
          sum by (namespace, pingpong_dev_server) (
            (pingpong_drop_resets_total unless pingpong_drop_resets_total offset 10m)
            or increase(pingpong_drop_resets_total[10m])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }}: one side lost its state, and the open epoch's tips with it."

  - name: pingpong.relay
    rules:
      - alert: PingPongRelayGuardMissing
        expr: max by (namespace, pingpong_dev_server) (pingpong_relay_guards - pingpong_relay_guards_up) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} cannot reach {{ $value }} of its guards, so nothing is relayed."

      - alert: PingPongRelayStalled
        expr: |-
          sum by (namespace, pingpong_dev_server) (rate(pingpong_relay_rounds_total[3m])) == 0
          and max by (namespace, pingpong_dev_server) (pingpong_relay_members) >= 2
          unless max by (namespace, pingpong_dev_server) (pingpong_relay_guards - pingpong_relay_guards_up) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} has members and its guards, and runs no round."

      - alert: PingPongRelayChurn
        expr: |-
          sum by (namespace, pingpong_dev_server) (rate(pingpong_relay_epochs_total[5m])) > 0.2
          or sum by (namespace, pingpong_dev_server) (increase(pingpong_relay_dropped_total[15m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} keeps losing members or guards, and each loss pauses everybody."

      - alert: PingPongRelayJammed
        expr: sum by (namespace, pingpong_dev_server) (increase(pingpong_relay_garbled_cells_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }}: cells arrive damaged, so somebody jams."

      - alert: PingPongRelayMemberExpelled
        expr: max by (namespace, pingpong_dev_server) (pingpong_relay_expelled_members) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} has expelled {{ $value }} of its members for jamming."

      - alert: PingPongRelayGuardExpelled
        expr: max by (namespace, pingpong_dev_server) (pingpong_relay_expelled_guards) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} has expelled {{ $value }} of its guards for jamming."

      - alert: PingPongGuardWithoutRelay
        expr: max by (namespace, pingpong_dev_server) (pingpong_guard_relay_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The guard {{ $labels.namespace }}/{{ $labels.pingpong_dev_server }} does not hear from its relay."

  - name: pingpong.attestation
    rules:
      # A reason's series begins at 1, a step that increase() cannot see.
      - alert: PingPongAttestationRefused
        expr: |-
          sum by (namespace, pingpong_dev_cluster, pingpong_dev_role, reason) (
            (pingpong_operator_attestations_total{result="refused"} unless pingpong_operator_attestations_total offset 10m)
            or increase(pingpong_operator_attestations_total{result="refused"}[10m])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: the gate refused a pod of the role {{ $labels.pingpong_dev_role }}: {{ $labels.reason }}."

      - alert: PingPongPeerRefused
        expr: |-
          sum by (namespace, pingpong_dev_cluster, reason) (
            (pingpong_peer_attestations_total{result="refused"} unless pingpong_peer_attestations_total offset 10m)
            or increase(pingpong_peer_attestations_total{result="refused"}[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: one enclave refused another: {{ $labels.reason }}."

      - alert: PingPongAttestorUnavailable
        expr: sum by (namespace, pingpong_dev_cluster) (pingpong_operator_gate_pods{reason="AttestorUnavailable"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: {{ $value }} of its pods can get no verdict, and so no certificate."

      - alert: PingPongCollateralStale
        expr: min by (fmspc) (pingpong_attestor_collateral_expiry_timestamp_seconds) - time() < 10 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The attestor's collateral for the processor family {{ $labels.fmspc }} expires in {{ $value | humanizeDuration }}."

      - alert: PingPongCollateralExpiring
        expr: min by (namespace, pingpong_dev_cluster) (pingpong_collateral_expiry_timestamp_seconds) - time() < 3 * 86400
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: a node's collateral expires in {{ $value | humanizeDuration }}, and clients will then refuse it."

      # Pods attest again at least every 12 hours, so a day without a refusal means that they are patched.
      - alert: PingPongMachinesBehindIntel
        expr: |-
          (min(pingpong_attestor_evaluation_deadline_timestamp_seconds) - time())
          and sum(increase(pingpong_attestor_newest_evaluation_refusals_total[1d])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Intel's newest TCB evaluation would refuse some SGX machines. Patch them within {{ $value | humanizeDuration }}."

      # Patched machines too need the attestor to move before the old evaluation is withdrawn.
      - alert: PingPongEvaluationDeadline
        expr: min(pingpong_attestor_evaluation_deadline_timestamp_seconds) - time() < 21 * 86400
        labels: {severity: critical}
        annotations:
          summary: "The TCB evaluation that the attestor uses may be withdrawn in {{ $value | humanizeDuration }}."

      # Lifetimes run from a minute to ten years, so "soon" is when half of the time for renewal is gone.
      - alert: PingPongMeshCertificateExpiring
        expr: |-
          min by (namespace, pingpong_dev_cluster) (
            pingpong_operator_certificate_expiry_timestamp_seconds{kind="mesh"} - time()
            < (pingpong_operator_certificate_expiry_timestamp_seconds - pingpong_operator_certificate_renewal_timestamp_seconds) / 2
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: a pod's certificate was not renewed, and expires in {{ $value | humanizeDuration }}."

      - alert: PingPongPublicCertificateExpiring
        expr: |-
          min by (namespace, pingpong_dev_cluster, name) (
            pingpong_operator_certificate_expiry_timestamp_seconds{kind="public"} - time()
            < (pingpong_operator_certificate_expiry_timestamp_seconds - pingpong_operator_certificate_renewal_timestamp_seconds) / 2
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }}: the Certificate {{ $labels.name }} was not renewed, and expires in {{ $value | humanizeDuration }}."

  - name: pingpong.operator
    rules:
      - alert: PingPongOperatorDown
        expr: absent(pingpong_operator_clusters)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No leading PingPong operator is scraped. Certificates may be running out, and most alerts are blind.

      - alert: PingPongClusterStalled
        expr: max by (namespace, pingpong_dev_cluster) (pingpong_operator_condition{condition="Stalled", status="True"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pingpong_dev_cluster }} cannot reach its spec without help."

      - alert: PingPongScrapeFailing
        expr: count by (namespace, pingpong_dev_cluster) (up{app_kubernetes_io_name=~"pingpong|pingpong-operator"} == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Prometheus cannot scrape {{ $value }} of PingPong's endpoints in {{ $labels.namespace }}."
