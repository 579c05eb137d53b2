# Prometheus rules. With the Prometheus Operator, they are the spec of a PrometheusRule.
groups:
- name: ballast
  rules:
  # A failover takes under a minute. A cluster that is being created or started is left to BallastClusterBlocked.
  - alert: BallastComponentDown
    expr: |
      ballast_component_serving == 0
        unless on (cluster_namespace, cluster_name) ballast_cluster_phase{phase=~"Creating|Starting"}
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.component }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} has no primary or no quorum"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  - alert: BallastWritesDiscarded
    expr: ballast_cluster_warning{reason="WritesDiscarded"}
    labels: {severity: critical}
    annotations:
      summary: "A failover of {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} has left writes behind"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  - alert: BallastLastGoodCopy
    expr: ballast_component_members_in_sync == 1 and ballast_component_primary == 1 and ballast_component_members > 1
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: "Only the primary of {{ $labels.component }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} has all of its data"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  - alert: BallastMemberOutOfSync
    expr: ballast_component_members_in_sync < ballast_component_members and ballast_component_serving == 1
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "A member of {{ $labels.component }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} is down, lags, or does not replicate"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  # A generated certificate is renewed with a third of its life left: 30 days, unless tls.lifetime is set.
  - alert: BallastCertificateExpiring
    expr: ballast_component_certificate_expiry_timestamp_seconds - time() < 7 * 86400
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: "A certificate of {{ $labels.component }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }}, or its CA, expires within a week"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  # A backup is due until it has succeeded, so allow for the time that it takes.
  - alert: BallastBackupLate
    expr: time() - ballast_component_backup_due_timestamp_seconds > 6 * 3600
    labels: {severity: critical}
    annotations:
      summary: "The backup of {{ $labels.component }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} is over six hours late"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  - alert: BallastRestoreTestFailed
    expr: ballast_component_restore_test_passed == 0
    labels: {severity: critical}
    annotations:
      summary: "The backups of {{ $labels.component }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} have failed their restore test"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  - alert: BallastArchivingBehind
    expr: ballast_cluster_warning{reason="ArchivingBehind"}
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "The log of {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} does not reach its repository"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  - alert: BallastVolumeFilling
    expr: predict_linear(ballast_component_room_bytes[15m], 4 * 3600) < 0 and on (cluster_namespace, cluster_name) ballast_cluster_warning{reason="ArchivingBehind"}
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "The log that is not archived fills the volume of {{ $labels.component }} of {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} within four hours"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  - alert: BallastClusterBlocked
    expr: ballast_cluster_blocked
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} needs a person: {{ $labels.reason }}"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  - alert: BallastClusterWarning
    expr: ballast_cluster_warning{reason!="WritesDiscarded"}
    for: 30m
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} has the warning {{ $labels.reason }}"
      description: "kubectl ballast why -n {{ $labels.cluster_namespace }} {{ $labels.cluster_name }}"
  # Every other rule is silent while no operator reports.
  - alert: BallastOperatorSilent
    expr: absent(ballast_clusters)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: No operator reports any cluster
