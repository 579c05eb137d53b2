rule_files: [alerts.yaml]
tests:
- name: a failover is no alert, and neither is a start, but an outage is
  interval: 1m
  input_series:
  - {series: 'ballast_component_serving{cluster_namespace="prod", cluster_name="shop", component="db"}', values: 1 0 1 1 0x10}
  - {series: 'ballast_component_serving{cluster_namespace="prod", cluster_name="new", component="db"}', values: 0x14}
  - {series: 'ballast_cluster_phase{cluster_namespace="prod", cluster_name="new", phase="Starting"}', values: 1x14}
  alert_rule_test:
  - {eval_time: 3m, alertname: BallastComponentDown}
  - eval_time: 7m
    alertname: BallastComponentDown
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, component: db, severity: critical}
      exp_annotations: {summary: "db of prod/shop has no primary or no quorum", description: kubectl ballast why -n prod shop}
- name: the replicas fall behind, one after the other
  interval: 1m
  input_series:
  - {series: 'ballast_component_members_in_sync{cluster_namespace="prod", cluster_name="shop", component="db"}', values: 3x4 2x39 1x20}
  - {series: 'ballast_component_members{cluster_namespace="prod", cluster_name="shop", component="db"}', values: 3x65}
  - {series: 'ballast_component_primary{cluster_namespace="prod", cluster_name="shop", component="db"}', values: 1x65}
  - {series: 'ballast_component_serving{cluster_namespace="prod", cluster_name="shop", component="db"}', values: 1x65}
  - {series: 'ballast_component_members_in_sync{cluster_namespace="prod", cluster_name="single", component="db"}', values: 1x65}
  - {series: 'ballast_component_members{cluster_namespace="prod", cluster_name="single", component="db"}', values: 1x65}
  - {series: 'ballast_component_primary{cluster_namespace="prod", cluster_name="single", component="db"}', values: 1x65}
  - {series: 'ballast_component_serving{cluster_namespace="prod", cluster_name="single", component="db"}', values: 1x65}
  alert_rule_test:
  - {eval_time: 30m, alertname: BallastMemberOutOfSync}
  - eval_time: 40m
    alertname: BallastMemberOutOfSync
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, component: db, severity: warning}
      exp_annotations: {summary: "A member of db of prod/shop is down, lags, or does not replicate", description: kubectl ballast why -n prod shop}
  - {eval_time: 50m, alertname: BallastLastGoodCopy}
  - eval_time: 60m
    alertname: BallastLastGoodCopy
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, component: db, severity: critical}
      exp_annotations: {summary: "Only the primary of db of prod/shop has all of its data", description: kubectl ballast why -n prod shop}
- name: blocks and warnings, of which a loss does not wait
  interval: 1m
  input_series:
  - {series: 'ballast_cluster_blocked{cluster_namespace="prod", cluster_name="shop", reason="InvalidSpec"}', values: 1x40}
  - {series: 'ballast_cluster_warning{cluster_namespace="prod", cluster_name="shop", reason="SettingIgnored"}', values: 1x40}
  - {series: 'ballast_cluster_warning{cluster_namespace="prod", cluster_name="shop", reason="WritesDiscarded"}', values: 1x40}
  alert_rule_test:
  - eval_time: 1m
    alertname: BallastWritesDiscarded
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, reason: WritesDiscarded, severity: critical}
      exp_annotations: {summary: "A failover of prod/shop has left writes behind", description: kubectl ballast why -n prod shop}
  - {eval_time: 4m, alertname: BallastClusterBlocked}
  - eval_time: 6m
    alertname: BallastClusterBlocked
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, reason: InvalidSpec, severity: warning}
      exp_annotations: {summary: "prod/shop needs a person: InvalidSpec", description: kubectl ballast why -n prod shop}
  - eval_time: 35m
    alertname: BallastClusterWarning
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, reason: SettingIgnored, severity: info}
      exp_annotations: {summary: "prod/shop has the warning SettingIgnored", description: kubectl ballast why -n prod shop}
- name: a certificate is not renewed, and another is
  interval: 1m
  input_series:
  - {series: 'ballast_component_certificate_expiry_timestamp_seconds{cluster_namespace="prod", cluster_name="shop", component="db"}', values: 605400x30}
  - {series: 'ballast_component_certificate_expiry_timestamp_seconds{cluster_namespace="prod", cluster_name="renewed", component="db"}', values: 605400x14 7776000x15}
  alert_rule_test:
  - {eval_time: 15m, alertname: BallastCertificateExpiring}
  - eval_time: 25m
    alertname: BallastCertificateExpiring
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, component: db, severity: critical}
      exp_annotations: {summary: "A certificate of db of prod/shop, or its CA, expires within a week", description: kubectl ballast why -n prod shop}
- name: a backup is late, a damaged one fails its test, and the archive falls behind
  interval: 1m
  input_series:
  - {series: 'ballast_component_backup_due_timestamp_seconds{cluster_namespace="prod", cluster_name="shop", component="db"}', values: 0x400}
  - {series: 'ballast_component_restore_test_passed{cluster_namespace="prod", cluster_name="shop", component="db"}', values: 1x9 0x9}
  - {series: 'ballast_cluster_warning{cluster_namespace="prod", cluster_name="shop", reason="ArchivingBehind"}', values: 1x60}
  - {series: 'ballast_component_room_bytes{cluster_namespace="prod", cluster_name="shop", component="db"}', values: 1000x29 1000-10x30}
  alert_rule_test:
  - {eval_time: 5h, alertname: BallastBackupLate}
  - eval_time: 6h10m
    alertname: BallastBackupLate
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, component: db, severity: critical}
      exp_annotations: {summary: "The backup of db of prod/shop is over six hours late", description: kubectl ballast why -n prod shop}
  - {eval_time: 9m, alertname: BallastRestoreTestFailed}
  - eval_time: 11m
    alertname: BallastRestoreTestFailed
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, component: db, severity: critical}
      exp_annotations: {summary: "The backups of db of prod/shop have failed their restore test", description: kubectl ballast why -n prod shop}
  - eval_time: 15m
    alertname: BallastArchivingBehind
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, reason: ArchivingBehind, severity: warning}
      exp_annotations: {summary: "The log of prod/shop does not reach its repository", description: kubectl ballast why -n prod shop}
  - {eval_time: 29m, alertname: BallastVolumeFilling}
  - eval_time: 50m
    alertname: BallastVolumeFilling
    exp_alerts:
    - exp_labels: {cluster_namespace: prod, cluster_name: shop, component: db, severity: critical}
      exp_annotations: {summary: "The log that is not archived fills the volume of db of prod/shop within four hours", description: kubectl ballast why -n prod shop}
- name: the operator goes away
  interval: 1m
  input_series:
  - {series: 'ballast_clusters{phase="Running"}', values: 1x4 stale}
  alert_rule_test:
  - {eval_time: 10m, alertname: BallastOperatorSilent}
  - eval_time: 16m
    alertname: BallastOperatorSilent
    exp_alerts:
    - {exp_labels: {severity: warning}, exp_annotations: {summary: No operator reports any cluster}}
