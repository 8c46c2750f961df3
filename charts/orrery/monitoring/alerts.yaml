# The chart puts the release's NAMESPACE/NAME for $installation. docs/monitoring.md says what to do about each alert.
- alert: OrreryServiceDown
  expr: |-
    max by (job, role) (up{job="$installation"}) == 0
    or absent(up{job="$installation",role="frontend"})
    or absent(up{job="$installation",role="metadata"})
    or absent(up{job="$installation",role="scheduler"})
    or absent(up{job="$installation",role="compiler"})
    or absent(up{job="$installation",role="extent-node"})
  for: 3m
  labels: { severity: critical }
  annotations:
    summary: No {{ $labels.role }} of {{ $labels.job }} can be reached.

- alert: OrreryProcessDown
  expr: up{job="$installation"} == 0
  for: 10m
  labels: { severity: warning }
  annotations:
    summary: "{{ $labels.instance }} cannot be reached."

- alert: OrreryProcessRestarting
  expr: changes(process_start_time_seconds{job="$installation"}[30m]) >= 3
  labels: { severity: warning }
  annotations:
    summary: "{{ $labels.instance }} has started {{ $value }} times in 30 minutes."

- alert: OrreryRequestsFailing
  expr: |-
    sum by (job) (rate(orrery_http_errors_total{job="$installation",role="frontend",fault="system"}[5m]))
    / sum by (job) (rate(orrery_http_request_seconds_count{job="$installation",role="frontend",route!="GET /healthz"}[5m]))
    > 0.05
  for: 10m
  labels: { severity: critical }
  annotations:
    summary: "{{ $value | humanizePercentage }} of requests fail by a fault of the system."

- alert: OrreryMetadataNotServing
  expr: max by (job) (orrery_metadata_serving{job="$installation"}) == 0
  for: 3m
  labels: { severity: critical }
  annotations:
    summary: No metadata replica has been able to open its log.

- alert: OrreryMetadataSlow
  expr: histogram_quantile(0.95, sum by (job, le) (rate(orrery_metadata_write_seconds_bucket{job="$installation"}[5m]))) > 0.5
  for: 10m
  labels: { severity: warning }
  annotations:
    summary: One write in twenty to the metadata's log takes {{ $value | humanizeDuration }} or more.

- alert: OrreryMetadataBackupStale
  expr: time() - max by (job) (orrery_metadata_backup_timestamp_seconds{job="$installation"}) > 120
  for: 5m
  labels: { severity: critical }
  annotations:
    summary: The metadata's log is not being copied to the extent nodes.

- alert: OrreryExtentNodeMissing
  expr: |-
    max by (job) (orrery_store_nodes_expected{job="$installation"})
    - max by (job) (orrery_members{job="$installation",component="extent-node"})
    > 0
  for: 10m
  labels: { severity: warning }
  annotations:
    summary: The store lacks {{ $value }} of its extent nodes.

- alert: OrreryExtentsUnreadable
  expr: max by (job) (orrery_store_short_extents{job="$installation",copies="0"}) > 0
  for: 2m
  labels: { severity: critical }
  annotations:
    summary: "{{ $value }} extents have no sound copy on a live node."

- alert: OrreryExtentsShortOfCopies
  expr: sum by (job) (max by (job, copies) (orrery_store_short_extents{job="$installation"})) > 0
  for: 30m
  labels: { severity: warning }
  annotations:
    summary: "{{ $value }} extents lack a copy, and repair has not caught up in 30 minutes."

- alert: OrreryReplicasDamaged
  expr: sum by (job) (increase(orrery_metadata_changes_total{job="$installation",command="markUnsound"}[1h])) > 0
  labels: { severity: warning }
  annotations:
    summary: Damaged or missing replicas were found in the last hour.

- alert: OrreryExtentNodeFilling
  expr: |-
    orrery_node_used_bytes{job="$installation"}
    / (orrery_node_used_bytes{job="$installation"} + orrery_node_free_bytes{job="$installation"})
    > 0.9
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: "{{ $labels.instance }} is {{ $value | humanizePercentage }} full."

- alert: OrreryStoreFull
  expr: sum by (job) (increase(orrery_http_errors_total{job="$installation",code="STORE_FULL"}[10m])) > 0
  labels: { severity: critical }
  annotations:
    summary: Writes are being refused for lack of space.

- alert: OrreryCollectionHeld
  expr: max by (job) (orrery_store_collection_held{job="$installation"}) == 1
  for: 1h
  labels: { severity: warning }
  annotations:
    summary: Garbage collection is held, so deleting frees no space.

- alert: OrreryStorageQuotaFilling
  expr: |-
    max by (job, vc) (orrery_vc_stored_bytes{job="$installation"})
    / max by (job, vc) (orrery_vc_storage_quota_bytes{job="$installation"})
    > 0.9
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: "{{ $labels.vc }} has used {{ $value | humanizePercentage }} of its storage quota."

- alert: OrrerySchedulerHasNoLeader
  expr: max by (job) (orrery_scheduler_leader{job="$installation"}) == 0
  for: 3m
  labels: { severity: critical }
  annotations:
    summary: No scheduler leads, so no job leaves the queue.

- alert: OrreryReconcilesFailing
  expr: |-
    sum by (job, queue) (rate(orrery_reconciles_total{job="$installation",outcome="error"}[10m]))
    / sum by (job, queue) (rate(orrery_reconciles_total{job="$installation"}[10m]))
    > 0.5
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: Most of the operator's work on {{ $labels.queue }} fails.

- alert: OrreryPodsNotStarting
  expr: |-
    max by (job, vc, component) (orrery_crew_pods{job="$installation",state="starting"}) > 0
    unless max by (job, vc, component) (orrery_crew_pods{job="$installation",state="ready"}) > 0
  for: 8m
  labels: { severity: warning }
  annotations:
    summary: No {{ $labels.component }} pod of {{ $labels.vc }} becomes ready.

- alert: OrreryJobsWaiting
  expr: max by (job, vc) (orrery_vc_oldest_wait_seconds{job="$installation"}) > 3600
  for: 5m
  labels: { severity: warning }
  annotations:
    summary: A job of {{ $labels.vc }} has waited for {{ $value | humanizeDuration }}.

- alert: OrreryJobsFailing
  expr: |-
    (sum by (job, vc) (increase(orrery_jobs_finished_total{job="$installation",kind="job",state="Failed"}[30m])) >= 5)
    / sum by (job, vc) (increase(orrery_jobs_finished_total{job="$installation",kind="job"}[30m]))
    > 0.5
  for: 5m
  labels: { severity: warning }
  annotations:
    summary: "{{ $value | humanizePercentage }} of the recent jobs of {{ $labels.vc }} have failed."
