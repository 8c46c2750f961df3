// For each alert: two hours of samples, a minute apart, that make it fire and that nearly do, for `promtool test rules`.

const steady = (value) => `${value}x120`;
const rising = (step) => `0+${step}x120`;
const roles = ["frontend", "metadata", "scheduler", "compiler", "extent-node"];
const upExcept = (role) =>
  Object.fromEntries(roles.filter((each) => each !== role).map((each) => [`up{role="${each}"}`, [steady(1)]]));
const steadily = (firing, quiet) => [steady(firing), steady(quiet)];

/** The alert, its summary, its own labels, and each series' samples: those that fire, and the others if they differ. */
const cases = [
  [
    "OrreryServiceDown",
    "No metadata of INSTALLATION can be reached.",
    { role: "metadata" },
    {
      ...upExcept("metadata"),
      'up{role="metadata",instance="a"}': [steady(0)],
      'up{role="metadata",instance="b"}': steadily(0, 1),
    },
  ],
  ...roles.map((role) => [
    "OrreryServiceDown",
    `No ${role} of INSTALLATION can be reached.`,
    { role },
    { ...upExcept(role), [`up{role="${role}"}`]: ["1x60", steady(1)] },
  ]),
  ["OrreryProcessDown", "a cannot be reached.", { instance: "a" }, { 'up{instance="a"}': [steady(0), "1x115 0x5"] }],
  [
    "OrreryProcessRestarting",
    "a has started 3 times in 30 minutes.",
    { instance: "a" },
    { 'process_start_time_seconds{instance="a"}': ["1x100 2 3 4x20", "1x100 2x22"] },
  ],
  [
    "OrreryRequestsFailing",
    "10% of requests fail by a fault of the system.",
    {},
    {
      'orrery_http_errors_total{role="frontend",fault="system"}': [rising(60), rising(6)],
      'orrery_http_errors_total{role="frontend",fault="user"}': [rising(300)],
      'orrery_http_request_seconds_count{role="frontend",route="GET /v1/jobs"}': [rising(600)],
    },
  ],
  [
    "OrreryMetadataNotServing",
    "No metadata replica has been able to open its log.",
    {},
    { 'orrery_metadata_serving{instance="a"}': [steady(0)], 'orrery_metadata_serving{instance="b"}': steadily(0, 1) },
  ],
  [
    "OrreryMetadataSlow",
    "One write in twenty to the metadata's log takes 975ms or more.",
    {},
    {
      'orrery_metadata_write_seconds_bucket{le="0.5"}': [steady(0), rising(59)],
      'orrery_metadata_write_seconds_bucket{le="1"}': [rising(60)],
      'orrery_metadata_write_seconds_bucket{le="+Inf"}': [rising(60)],
    },
  ],
  [
    "OrreryMetadataBackupStale",
    "The metadata's log is not being copied to the extent nodes.",
    {},
    {
      'orrery_metadata_backup_timestamp_seconds{instance="a"}': [steady(0)],
      'orrery_metadata_backup_timestamp_seconds{instance="b"}': [steady(60), rising(60)],
    },
  ],
  [
    "OrreryExtentNodeMissing",
    "The store lacks 1 of its extent nodes.",
    {},
    { "orrery_store_nodes_expected{}": [steady(3)], 'orrery_members{component="extent-node"}': steadily(2, 3) },
  ],
  [
    "OrreryExtentsUnreadable",
    "7 extents have no sound copy on a live node.",
    {},
    { 'orrery_store_short_extents{copies="0"}': steadily(7, 0), 'orrery_store_short_extents{copies="1"}': [steady(9)] },
  ],
  [
    "OrreryExtentsShortOfCopies",
    "7 extents lack a copy, and repair has not caught up in 30 minutes.",
    {},
    {
      'orrery_store_short_extents{copies="2",instance="a"}': [steady(7), "0x100 7x20"],
      'orrery_store_short_extents{copies="2",instance="b"}': [steady(7), "0x100 7x20"],
    },
  ],
  [
    "OrreryReplicasDamaged",
    "Damaged or missing replicas were found in the last hour.",
    {},
    { 'orrery_metadata_changes_total{command="markUnsound"}': ["0x100 1x20", "0x10 1x110"] },
  ],
  [
    "OrreryExtentNodeFilling",
    "a is 95% full.",
    { instance: "a" },
    { 'orrery_node_used_bytes{instance="a"}': [steady(95)], 'orrery_node_free_bytes{instance="a"}': steadily(5, 15) },
  ],
  [
    "OrreryStoreFull",
    "Writes are being refused for lack of space.",
    {},
    { 'orrery_http_errors_total{code="STORE_FULL"}': ["0x115 1x5", "0x100 1x20"] },
  ],
  [
    "OrreryCollectionHeld",
    "Garbage collection is held, so deleting frees no space.",
    {},
    { "orrery_store_collection_held{}": [steady(1), "0x100 1x20"] },
  ],
  [
    "OrreryStorageQuotaFilling",
    "ads has used 95% of its storage quota.",
    { vc: "ads" },
    { 'orrery_vc_stored_bytes{vc="ads"}': steadily(95, 85), 'orrery_vc_storage_quota_bytes{vc="ads"}': [steady(100)] },
  ],
  [
    "OrrerySchedulerHasNoLeader",
    "No scheduler leads, so no job leaves the queue.",
    {},
    { 'orrery_scheduler_leader{instance="a"}': [steady(0)], 'orrery_scheduler_leader{instance="b"}': steadily(0, 1) },
  ],
  [
    "OrreryReconcilesFailing",
    "Most of the operator's work on jobs fails.",
    { queue: "jobs" },
    {
      'orrery_reconciles_total{queue="jobs",outcome="error"}': [rising(6), rising(1)],
      'orrery_reconciles_total{queue="jobs",outcome="ok"}': [rising(3)],
    },
  ],
  [
    "OrreryPodsNotStarting",
    "No vertex pod of ads becomes ready.",
    { vc: "ads", component: "vertex" },
    {
      'orrery_crew_pods{vc="ads",component="vertex",state="starting"}': [steady(2)],
      'orrery_crew_pods{vc="ads",component="vertex",state="ready"}': steadily(0, 1),
    },
  ],
  [
    "OrreryJobsWaiting",
    "A job of ads has waited for 2h 0m 0s.",
    { vc: "ads" },
    { 'orrery_vc_oldest_wait_seconds{vc="ads"}': [rising(60), rising(29)] },
  ],
  [
    "OrreryJobsFailing",
    "75% of the recent jobs of ads have failed.",
    { vc: "ads" },
    {
      'orrery_jobs_finished_total{vc="ads",kind="job",state="Failed"}': [rising(3), "0x100 4x20"],
      'orrery_jobs_finished_total{vc="ads",kind="job",state="Succeeded"}': [rising(1), steady(0)],
    },
  ],
];

/** `firingQuery` must count the alerts that fire. */
export function alertTests(rules, job: string, firingQuery: string) {
  return cases.flatMap(([alertname, summary, labels, samples]) => {
    const seriesOf = (pick) =>
      Object.entries(samples).map(([series, both]) => ({
        series: series.replace("{", `{job="${job}",`),
        values: pick(both),
      }));
    const expecting = (exp_alerts) => [{ eval_time: "2h", alertname, exp_alerts }];
    const alert = {
      exp_labels: { job, ...labels, ...rules.find(({ alert }) => alert === alertname).labels },
      exp_annotations: { summary: summary.replace("INSTALLATION", job) },
    };
    return [
      {
        name: `${alertname} fires`,
        input_series: seriesOf(([firing]) => firing),
        alert_rule_test: expecting([alert]),
        promql_expr_test: [{ expr: `sgn(${firingQuery})`, eval_time: "2h", exp_samples: [{ labels: "{}", value: 1 }] }],
      },
      {
        name: `${alertname} is quiet`,
        input_series: seriesOf((both) => both.at(-1)),
        alert_rule_test: expecting([]),
      },
    ];
  });
}
