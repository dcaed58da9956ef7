# Example alerts for Prometheus. They expect the jobs "skepd" and "skep-proxy".
groups:
  - name: skep
    rules:
      - alert: SkepDown
        expr: up{job=~"skepd|skep-proxy"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer"
      - alert: SkepZoneNotRunning
        expr: skep_zone_state{state!="running"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Zone {{ $labels.zone }} is {{ $labels.state }}, and takes no replicated writes"
      - alert: SkepZoneSilent
        expr: max by (zone) (skep_member_state{state="silent"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The host of zone {{ $labels.zone }} is dead, hung or cut off from the order"
      - alert: SkepMemberNotRunning
        expr: max by (zone, state) (skep_member_state{state=~"starting|stale|halted"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Zone {{ $labels.zone }} tells the others that it is {{ $labels.state }}"
      - alert: SkepMemberUnknown
        expr: skep_member_state{state="unknown"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot tell whether zone {{ $labels.zone }} is alive"
      - alert: SkepMemberMetastoreUnreachable
        expr: min by (zone) (skep_member_metastore_reachable) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The metastore of zone {{ $labels.zone }} does not answer its host"
      - alert: SkepProxySilent
        expr: min by (zone, proxy) (skep_member_proxy_alive) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Proxy {{ $labels.proxy }} of zone {{ $labels.zone }} is dead, hung, or cut off from its host or metastores"
      - alert: SkepOrderUnreachable
        expr: skep_order_reachable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the order, so its replicated writes fail"
      - alert: SkepMetastoreUnreachable
        expr: skep_metastore_reachable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its metastore"
      - alert: SkepProxyUnlinked
        expr: skep_proxy_host_linked == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The proxy at {{ $labels.instance }} cannot reach its host"
      - alert: SkepDiverged
        expr: max by (zone) (skep_diverged_objects) > 0
        labels: {severity: warning}
        annotations:
          summary: "Zone {{ $labels.zone }} refuses writes to {{ $value }} objects until a repair"
      - alert: SkepTablesIncomplete
        expr: max(skep_incomplete_tables) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} tables lack partitions in some zone"
      - alert: SkepConflicts
        expr: max(skep_conflicted_objects) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} tables or partitions that zones wrote at once may have wrong rows"
      - alert: SkepChangesWaiting
        expr: skep_longest_wait_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "The metastore of {{ $labels.instance }} has refused a change for {{ $value }} s"
      - alert: SkepLagging
        expr: max by (zone) (skep_lag_changes) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Zone {{ $labels.zone }} has {{ $value }} changes to apply"
      - alert: SkepLaggingLong
        expr: max by (zone) (skep_lag_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: "A change has waited {{ $value }} s for zone {{ $labels.zone }}"
      - alert: SkepUnknownOutcomes
        expr: increase(skep_write_duration_seconds_count{outcome="unknown"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Clients of {{ $labels.instance }} were not told whether their writes were made"
      - alert: SkepCheckFoundFault
        expr: min by (rule) (skep_last_check_consistent) == 0
        labels: {severity: warning}
        annotations:
          summary: "The last check {{ $labels.rule }} found a difference, or missed a zone"
      - alert: SkepCheckOverdue
        expr: time() - max by (rule) (skep_last_check_timestamp_seconds) > 8 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The last check {{ $labels.rule }} is over a week old"
      - alert: SkepSinkBehind
        expr: skep_sink_backlog_events > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Sink {{ $labels.sink }} has {{ $value }} notifications to take"
      - alert: SkepPolicyFailed
        expr: skep_policy_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "The last run of policy {{ $labels.policy }} failed"
      - alert: SkepFileCopiesFailing
        expr: skep_failing_file_copies > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The files of {{ $value }} folders may differ in {{ $labels.instance }}"
      - alert: SkepFileScanFailing
        expr: skep_file_scan_failed == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot scan its files"
      - alert: SkepFileCopiesStalled
        expr: skep_waiting_files > 0 and on (instance) rate(skep_copied_bytes_total[10m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} files to fetch, and gets none"
      - alert: SkepFollowerFailing
        expr: skep_follower_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot follow the writes that bypass the proxy"
      - alert: SkepFollowerBehind
        expr: skep_follower_behind_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "A write that bypassed the proxy has waited {{ $value }} s for {{ $labels.instance }}"
      - alert: SkepDifferencesHeld
        expr: skep_follower_held > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds back {{ $value }} differences until they are confirmed or repaired"
      - alert: SkepEventLogGaps
        expr: increase(skep_follower_gaps_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The event log of {{ $labels.instance }} lacked events, so a scan stood in for them"
      - alert: SkepCatalogScanOverdue
        expr: skep_follower_scan_age_seconds > 86400
        labels: {severity: warning}
        annotations:
          summary: "The last scan of the catalog by {{ $labels.instance }} is over a day old"
