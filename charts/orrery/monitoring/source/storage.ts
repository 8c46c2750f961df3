import type { Dashboard } from "./grafana.ts";
import {
  bars,
  graph,
  of,
  ofVc,
  once,
  perMinute,
  perSecond,
  quantile,
  spread,
  stacked,
  stat,
  sum,
  total,
} from "./parts.ts";

const stored = ofVc("orrery_vc_stored_bytes");
const [used, free] = [of("orrery_node_used_bytes"), of("orrery_node_free_bytes")];
const liveNodes = once(of("orrery_members", 'component="extent-node"'));
const disk = (direction: string): string =>
  perSecond(of("orrery_node_disk_bytes_total", `direction="${direction}"`), "instance");
const frontend = (direction: string): string =>
  perSecond(of("orrery_http_bytes_total", 'role="frontend"', `direction="${direction}"`));

export const storage: Dashboard = {
  title: "Storage",
  description: "Space, quotas, replication, disks and the metadata's log.",
  lines: [
    [
      stat("Stored", "bytes", "Files, tables and trash, before replication.", total(stored)),
      stat("On disk", "bytes", "All replicas, after compression.", sum(used)),
      stat("Free space", "bytes", "On all extent nodes together. Each byte of data takes three.", sum(free)),
      stat("Extents", "short", "The metadata service keeps each in memory.", once(of("orrery_store_extents"))),
      stat(
        "Nodes missing",
        "none",
        "Extent nodes that should be alive, and are not.",
        `clamp_min(${once(of("orrery_store_nodes_expected"))} - ${liveNodes}, 0)`,
        { alarm: 1 },
      ),
      stat(
        "Unreadable extents",
        "none",
        "No sound copy is on a live node.",
        once(of("orrery_store_short_extents", 'copies="0"')),
        { alarm: 1 },
      ),
    ],
    "Space",
    [
      graph(
        "By virtual cluster",
        "bytes",
        "Files, tables and trash, before replication.",
        { "{{vc}}": once(stored, "vc") },
        stacked,
      ),
      bars(
        "Quota used",
        "percentunit",
        "Of the virtual clusters that have a storage quota.",
        { "{{vc}}": `${once(stored, "vc")} / ${once(ofVc("orrery_vc_storage_quota_bytes"), "vc")}` },
        { alarm: 0.9, max: 1 },
      ),
      bars(
        "Nodes filled",
        "percentunit",
        "Each node's replicas, over those and its free space.",
        { "{{instance}}": once(`${used} / (${used} + ${free})`, "instance") },
        { alarm: 0.9, max: 1 },
      ),
    ],
    "Replication",
    [
      graph(
        "Extents short of copies",
        "none",
        "By the sound copies that they have on live nodes.",
        { "{{copies}} left": once(of("orrery_store_short_extents"), "copies") },
        stacked,
      ),
      graph(
        "Replicas moved a minute",
        "short",
        "Repaired: to restore a copy, or to drain a node. Balanced: to even out the space.",
        { "{{outcome}}": perMinute(of("orrery_store_moves_total"), "outcome") },
        stacked,
      ),
      graph("Replicas by node", "none", "What the metadata expects each node to hold. A draining node goes to 0.", {
        "{{node}}": once(of("orrery_store_replicas"), "node"),
      }),
    ],
    "Erasure",
    [
      graph(
        "Erasures being purged",
        "none",
        "Their rows are deleted, and their old copies wait for running jobs. None should stay past its grace period.",
        { "grace period {{grace}}": once(of("orrery_erasures_purging"), "grace") },
        stacked,
      ),
    ],
    "Traffic",
    [
      graph(
        "Clients and scrubber",
        "Bps",
        "What passes the frontend, and the data whose checksums are verified in the background.",
        {
          received: frontend("received"),
          sent: frontend("sent"),
          scrubbed: perSecond(of("orrery_store_scrubbed_bytes_total")),
        },
      ),
      graph("Disks", "Bps", "Including repairs and the scrubber.", {
        "{{instance}}: read": disk("read"),
        "{{instance}}: written": disk("written"),
      }),
      graph("Disk sync, p99", "s", "A write waits for the slowest of its three disks.", {
        "{{instance}}": quantile(0.99, of("orrery_node_sync_seconds_bucket"), "instance"),
      }),
    ],
    "Keyed tables",
    [
      graph(
        "Longest log",
        "short",
        "The writes to a keyed table since its compaction, which begins at 32. If it keeps rising, look for that job in `orrery job list`.",
        { "{{vc}}": once(ofVc("orrery_table_log_writes"), "vc") },
      ),
      graph("Rows by key", "short", "Rows a second that are read or changed by primary key, without a job.", {
        "{{operation}}": perSecond(of("orrery_keyed_rows_total"), "operation"),
      }),
      graph("Time of a request for rows", "s", "The 99th percentile of those that succeeded.", {
        "{{operation}}": quantile(0.99, of("orrery_keyed_request_seconds_bucket"), "operation"),
      }),
    ],
    "Mirrors",
    [
      graph(
        "Mirror lag",
        "s",
        "The age of the oldest copy that a mirror keeps in each virtual cluster. `orrery mirror list` says why one is behind.",
        { "{{vc}}": once(ofVc("orrery_mirror_lag_seconds"), "vc") },
      ),
      graph("Mirrored", "Bps", "What mirrors bring into this cluster.", {
        received: perSecond(of("orrery_mirror_bytes_total")),
      }),
    ],
    "Metadata",
    [
      graph(
        "Changes",
        "ops",
        "By the command that made them.",
        { "{{command}}": `${perSecond(of("orrery_metadata_changes_total"), "command")} > 0` },
        stacked,
      ),
      graph(
        "Writing the log",
        "s",
        "Every change waits for this. With NATS, so does every read.",
        spread(of("orrery_metadata_write_seconds_bucket")),
      ),
      graph(
        "Records since the snapshot",
        "short",
        "A replica reads these as it starts. They should fall back every few thousand.",
        { records: once(of("orrery_metadata_records_since_snapshot")) },
      ),
    ],
  ],
};
